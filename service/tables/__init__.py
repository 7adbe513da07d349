"""Bytes to named, typed columns, and predictions back to bytes."""
