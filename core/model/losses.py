"""Losses, each with its link, and the target that they judge logits against.

Logits have the shape (rows, outputs). They are a model's scores times its `scale`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ints, sum_by
from core.model.links import Identity, Link, Log, Logistic, Softmax
from core.model.predictor import LossName

_POWERS: dict[LossName, float] = {"poisson": 1.0, "tweedie": 1.5, "gamma": 2.0}


@dataclass(frozen=True)
class Target:
    """What is to be predicted: positions among the classes, or amounts with any `exposure`."""

    values: NDArray[Any]
    weights: Floats
    loss: "Loss"
    exposure: Floats | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints | slice) -> "Target":
        exposure = None if self.exposure is None else self.exposure[rows]
        return Target(self.values[rows], self.weights[rows], self.loss, exposure)

    def under(self, loss: "Loss") -> "Target":
        return replace(self, loss=loss)

    def mean(self, per_row: NDArray[Any]) -> float:
        return float((per_row * self.weights).sum() / self.weights.sum())

    def standard_error(self, per_row: Floats) -> float:
        """Of the mean D of the numbers d: √(n / (n - 1) × Σ w² (d - D)²) / Σ w."""
        deviations = self.weights / self.weights.sum() * (per_row - self.mean(per_row))
        largest = np.abs(deviations).max() or 1.0
        squares = np.square(deviations / largest).sum() * len(self) / max(len(self) - 1, 1)
        return float(largest * np.sqrt(squares))

    def class_mass(self) -> Floats:
        return sum_by(self.values, self.weights, self.loss.n_classes)

    def prior(self) -> Floats:
        """The logits that fit best when no feature is known."""
        return self.loss.prior(self)

    def predictions(self, logits: Floats) -> Floats:
        """Probabilities (rows, classes), or amounts (rows, 1)."""
        predicted = self.loss.link.inverse(logits)
        return predicted if self.exposure is None else predicted * self.exposure[:, None]

    def observed(self) -> NDArray[Any]:
        """What each output predicts, (rows, outputs): being of its class, or the amount."""
        if not self.loss.n_classes:
            return self.values[:, None]
        classes = np.arange(self.loss.n_classes)[-self.loss.n_outputs :]
        return np.asarray(self.values[:, None] == classes)

    def mean_loss(self, logits: Floats) -> float:
        return self.loss.figure(self.mean(self.loss.by_row(self, logits)))


class Loss(ABC):
    name: LossName
    link: Link
    # What the mean loss is called among the metrics.
    metric: str
    n_classes = 0
    n_outputs = 1

    @abstractmethod
    def prior(self, target: Target) -> Floats: ...

    @abstractmethod
    def by_row(self, target: Target, logits: Floats) -> Floats: ...

    @abstractmethod
    def derivatives(self, target: Target, logits: Floats) -> tuple[Floats, Floats]:
        """The negative gradient and the expected curvature by each logit, without weights."""

    def figure(self, mean: float) -> float:
        """The mean loss as it is reported."""
        return mean


class LogLoss(Loss):
    """-ln of the probability of the true class. Two classes have one logit, that of the last."""

    name, metric = "log_loss", "log_loss"

    def __init__(self, n_classes: int) -> None:
        self.n_classes, self.n_outputs = n_classes, n_classes if n_classes > 2 else 1
        self.link = Softmax() if n_classes > 2 else Logistic()

    def prior(self, target: Target) -> Floats:
        mass = target.class_mass()
        logs: Floats = np.log(np.maximum(mass / mass.sum(), 1e-12))
        return logs - float(logs.mean()) if self.n_classes > 2 else np.diff(logs)

    def by_row(self, target: Target, logits: Floats) -> Floats:
        if self.n_classes == 2:
            against = logits[:, 0] * (1.0 - 2.0 * target.values)
            return np.asarray(np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against))))
        shifted = logits - logits.max(axis=1, keepdims=True)
        own = shifted[np.arange(len(shifted)), target.values]
        return np.asarray(np.log(np.exp(shifted).sum(axis=1)) - own)

    def derivatives(self, target: Target, logits: Floats) -> tuple[Floats, Floats]:
        probabilities = target.predictions(logits)[:, -self.n_outputs :]
        return target.observed() - probabilities, probabilities * (1 - probabilities)


class SquaredLoss(Loss):
    """(y - m)², for the amount y and its prediction m. It is reported as the root of its mean."""

    name, metric = "squared", "rmse"

    def __init__(self, non_negative: bool = False) -> None:
        self.link = Identity(non_negative)

    def prior(self, target: Target) -> Floats:
        return np.array([target.mean(target.values)])

    def by_row(self, target: Target, logits: Floats) -> Floats:
        return np.asarray((target.predictions(logits)[:, 0] - target.values) ** 2)

    def derivatives(self, target: Target, logits: Floats) -> tuple[Floats, Floats]:
        return target.observed() - logits, np.ones_like(logits)

    def figure(self, mean: float) -> float:
        return float(np.sqrt(mean))


class Deviance(Loss):
    """2 ∫ (y - t) / t^p dt from m to y: the loss for amounts whose variance grows as m^p.

    The power p is 1 for Poisson, 2 for Gamma, and 1.5 for Tweedie.
    """

    metric = "deviance"

    def __init__(self, name: LossName) -> None:
        self.name, self.power, self.link = name, _POWERS[name], Log()

    def prior(self, target: Target) -> Floats:
        """Solves Σ w (y - m) m^(1 - p) = 0 for m = exposure × exp(prior)."""
        exposure = np.ones(1) if target.exposure is None else target.exposure
        total = target.mean(target.values * exposure ** (1 - self.power))
        return np.log([max(total / target.mean(exposure ** (2 - self.power)), 1e-100)])

    def by_row(self, target: Target, logits: Floats) -> Floats:
        y, m = target.values, target.predictions(logits)[:, 0]
        if self.name == "tweedie":
            halves = 2 * np.square(np.sqrt(y) - np.sqrt(m)) / np.sqrt(m)
        else:
            log_ratio = np.log(np.maximum(y / m, 1e-300))
            halves = y * log_ratio - y + m if self.name == "poisson" else y / m - 1 - log_ratio
        return np.asarray(2 * halves)

    def derivatives(self, target: Target, logits: Floats) -> tuple[Floats, Floats]:
        m = target.predictions(logits)
        factor = m ** (1 - self.power)
        return (target.observed() - m) * factor, m * factor


def loss_named(name: LossName, n_classes: int, non_negative: bool) -> Loss:
    if name == "log_loss":
        return LogLoss(n_classes)
    return SquaredLoss(non_negative) if name == "squared" else Deviance(name)
