"""Older import path."""

from core.fit.train import Progress, TraceRound

__all__ = ["Progress", "TraceRound"]
