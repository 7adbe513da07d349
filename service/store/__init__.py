"""Models, versions, aliases and jobs, in SQLite or PostgreSQL through the same code."""
