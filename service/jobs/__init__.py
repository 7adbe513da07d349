"""Durable training jobs: the queue, and the worker that empties it."""
