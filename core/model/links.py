"""Links: from a sum of terms to what it predicts. Sums have the shape (rows, outputs)."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from core.arrays import Floats

# Constants are arrays, since converting a Python float takes as long as one row's arithmetic.
_SIDES, _ZERO, _ONE = np.array([[1.0, -1.0]]), np.array(0.0), np.array(1.0)
# exp() of more than this overflows.
_MAX_LOGIT = np.array(700.0)
# An amount stays within exp(±this), which leaves room for an exposure and for squaring.
MAX_LOG_AMOUNT = 300.0


class Link(Protocol):
    def inverse(self, sums: Floats) -> Floats:
        """Probabilities (rows, classes), or amounts (rows, 1)."""


class Logistic:
    """Two classes: the last has the probability 1 / (1 + exp(-sum))."""

    def inverse(self, sums: Floats) -> Floats:
        against: Floats = sums.dot(_SIDES)
        np.minimum(against, _MAX_LOGIT, out=against)
        np.exp(against, out=against)
        against += _ONE
        return np.reciprocal(against, out=against)


class Softmax:
    """More classes: probabilities in proportion to exp(sum)."""

    def inverse(self, sums: Floats) -> Floats:
        odds: Floats = np.exp(sums - sums.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds


@dataclass(frozen=True)
class Identity:
    """Terms add up to the amount."""

    non_negative: bool = False

    def inverse(self, sums: Floats) -> Floats:
        return np.maximum(sums, _ZERO) if self.non_negative else sums


class Log:
    """Terms multiply: the amount is exp(sum)."""

    def inverse(self, sums: Floats) -> Floats:
        return np.exp(np.clip(sums, -MAX_LOG_AMOUNT, MAX_LOG_AMOUNT))
