"""A fitted model: its document, and the terms that score it."""
