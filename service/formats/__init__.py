"""Bytes to a grid of cells, a file for each format."""
