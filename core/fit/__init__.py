"""From a typed table to a model document."""
