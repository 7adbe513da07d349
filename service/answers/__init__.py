"""Predictions to bytes."""
