"""Cells to typed columns, in training and by a model's types."""
