"""From logits to probabilities and losses. Logits have the shape (rows, outputs)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ints, sum_by

# Constants are arrays, since converting a Python float takes as long as one row's arithmetic.
_SIDES, _ONE = np.array([[1.0, -1.0]]), np.array(1.0)
# exp() of more than this overflows.
_MAX_LOGIT = np.array(700.0)


def probabilities(logits: Floats) -> Floats:
    """The shape is (rows, classes); one output stands for two classes."""
    if logits.shape[1] == 1:
        against: Floats = logits.dot(_SIDES)
        np.minimum(against, _MAX_LOGIT, out=against)
        np.exp(against, out=against)
        against += _ONE
        return np.reciprocal(against, out=against)
    odds: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


@dataclass(frozen=True)
class Target:
    """What is to be predicted, with row weights. `n_classes` is 0 for regression."""

    values: NDArray[Any]
    weights: Floats
    n_classes: int

    @property
    def n_outputs(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    def take(self, rows: Ints) -> "Target":
        return Target(self.values[rows], self.weights[rows], self.n_classes)

    def mean(self, per_row: NDArray[Any]) -> float:
        return float((per_row * self.weights).sum() / self.weights.sum())

    def class_mass(self) -> Floats:
        return sum_by(self.values, self.weights, self.n_classes)

    def prior(self) -> Floats:
        """The logits, or the value, that fit best when no feature is known."""
        if not self.n_classes:
            return np.array([self.mean(self.values)])
        mass = self.class_mass()
        logs: Floats = np.log(np.maximum(mass / mass.sum(), 1e-12))
        return logs - float(logs.mean()) if self.n_classes > 2 else np.diff(logs)

    def loss(self, logits: Floats) -> float:
        """Log loss, or for regression the root mean squared error."""
        if not self.n_classes:
            return float(np.sqrt(self.mean((logits[:, 0] - self.values) ** 2)))
        if self.n_classes == 2:
            against = logits[:, 0] * (1.0 - 2.0 * self.values)
            return self.mean(np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against))))
        shifted = logits - logits.max(axis=1, keepdims=True)
        own = shifted[np.arange(len(shifted)), self.values]
        return self.mean(np.log(np.exp(shifted).sum(axis=1)) - own)

    def temperature(self, priors: Floats, scores: Floats, start: float = 1.0) -> float:
        """The t for which `priors + t * scores` has the least log loss, held near 1 on few rows."""
        by_class = scores if self.n_classes > 2 else scores * (0.0, 1.0)
        own = by_class[np.arange(len(scores)), self.values]
        t, pull = start, 2 / len(scores)
        for _ in range(12):
            weighted = probabilities(priors + t * scores) * by_class
            expected = weighted.sum(axis=1)
            slope = self.mean(expected - own) + pull * (t - 1)
            bend = self.mean((weighted * by_class).sum(axis=1) - expected**2) + pull
            t, before = float(np.clip(t - slope / bend, max(t / 1.5, 0.1), t * 1.5)), t
            if abs(t - before) < 0.01:
                break
        return t
