"""What one cell says: a number, a date or a category."""
