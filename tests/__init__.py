"""Tests, and the server and client helpers that the benchmarks share."""
