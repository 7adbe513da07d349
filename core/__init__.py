"""Boosted decision stumps in NumPy: training, scoring and explanation, with no I/O."""
