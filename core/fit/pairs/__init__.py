"""Pairs of features: which to learn together, and over which levels."""
