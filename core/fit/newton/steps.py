"""Fits stumps to one feature's histogram by damped Newton steps.

Arrays have the shape (fits, outputs, bins). With a bin's negative gradient G and curvature H, its
Newton step is G / H. The evidence for a step is its squared z-score, G² / Var(G), which is about 1
for noise. Steps are shrunk by their evidence, so strong features are learnt first.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Floats

_TINY = 1e-300
# Residuals start near 1, so less than this is rounding. It keeps a perfect fit's evidence finite.
_LEAST_NOISE = 1e-40
# Evidence from which a single bin may stand out from its neighbours.
_SPIKE = 12.0


@dataclass(frozen=True)
class Damping:
    """`row` is the curvature added to every split and `category` to every category. `tail` adds
    a share of all the curvature, which favours central splits. A step is halved at the
    z² `evidence`, and a pair's at `pair_evidence`.
    A `sharp` step on a pair keeps to fewer atoms."""

    row: float
    category: float
    tail: float
    evidence: float
    pair_evidence: float
    pair_rate: float = 1.0
    sharp: bool = True


CLASSES = Damping(row=1.0, category=8.0, tail=0.0, evidence=3.0, pair_evidence=10.0)
# Each of many classes has little evidence by itself, and is better served by smooth steps.
MANY_CLASSES = replace(CLASSES, pair_evidence=4.0, sharp=False)
# Squared errors have heavy tails, and a split near the end of a range would chase them.
AMOUNTS = Damping(row=4.0, category=20.0, tail=0.2, evidence=1.0, pair_evidence=7.0, pair_rate=0.55)


@dataclass
class Histogram:
    """Sums by bin. `spread`, the variance of `gradient`, is None where it equals `curvature`."""

    gradient: Floats
    curvature: Floats
    spread: Floats | None

    def noise(self) -> Floats | float:
        """Variance for each unit of curvature."""
        if self.spread is None:
            return 1.0
        return _sum(self.spread) / (_sum(self.curvature) + _TINY) + _LEAST_NOISE

    def bins(self, which: slice) -> "Histogram":
        spread = None if self.spread is None else self.spread[..., which]
        return Histogram(self.gradient[..., which], self.curvature[..., which], spread)


def separate_step(
    histogram: Histogram, damping: Damping, effort: float, noise: Floats | float
) -> Floats:
    """A step for each bin on its own, as for categories. `effort` is in stumps.

    A stump takes G / (H + damping), times z² / (z² + degrees of freedom) for all bins together.
    """
    damped = histogram.curvature + damping.category
    step = histogram.gradient / damped
    evidence = _sum(step * histogram.gradient) / noise
    trust = evidence / (evidence + _sum(histogram.curvature / damped) + _TINY)
    count = math.ceil(effort)
    step *= 1 - (1 - trust * (effort / count)) ** count
    return step


def ordered_step(
    histogram: Histogram, damping: Damping, effort: float, direction: int, current: Floats
) -> Floats:
    """A step function over ordered bins. With a `direction`, `current` plus it stays monotone.

    Each of the `effort` stumps is spread over all thresholds by their evidence, instead of being
    put on the best one, so that shapes come out smooth where the data cannot tell them apart.
    With the sums G and H of all bins, G' and H' below a threshold, and s = H' / H:

    1. The threshold's jump is (s G - G') / (H' (1 - s) + damping), with its own z².
    2. The jumps are weighted in proportion to z³, and added up to a shape f.
    3. A line search gives the shape the length Σ f G / Σ f² H.
    4. That is shrunk by z² / (z² + damping), for the weighted mean of z².
    """
    gradient, curvature, noise = histogram.gradient.copy(), histogram.curvature, histogram.noise()
    running = np.cumsum(curvature, axis=2)
    total = running[..., -1:] + 1e-9
    share = running[..., :-1] / total
    information = running[..., :-1] * (1 - share)
    inverse = 1 / (information + damping.row + damping.tail * total)
    split_noise = bin_noise = noise
    if histogram.spread is not None:
        # Judge a split by the errors on its own sides: one wild row is no evidence.
        below = np.cumsum(histogram.spread, axis=2)
        above = below[..., -1:] - below[..., :-1]
        split_noise = ((1 - share) ** 2 * below[..., :-1] + share**2 * above + noise) / (
            information + 1
        )
        bin_noise = 4 * np.maximum(noise, histogram.spread / (curvature + 1e-9))

    count = math.ceil(effort)
    step, shape = np.zeros_like(gradient), np.zeros_like(gradient)
    for _ in range(count):
        below = gradient.cumsum(axis=2)
        pull = share * below[..., -1:] - below[..., :-1]
        jumps = pull * inverse
        if direction:
            slack = np.maximum(direction * np.diff(current + step, axis=2), 0)
            jumps[(jumps * direction < 0) & (slack < 1e-9 * np.sqrt(noise))] = 0
        evidence = jumps * pull / split_noise
        weights = evidence * np.sqrt(evidence)
        weights /= _sum(weights) + _TINY
        strength = _dot(weights, evidence)
        jumps *= weights
        # Spreading shortens the step, so a line search restores its length.
        _integrate(jumps, curvature, total, shape)
        bend = _dot(shape, shape * curvature) + damping.row * _sum(np.abs(jumps)) ** 2 + _TINY
        length = (
            _dot(shape, gradient)
            / bend
            * strength
            / (strength + damping.evidence)
            * (effort / count)
        )
        shape *= length
        if direction:
            jumps = direction * np.maximum(direction * jumps * length, -slack)
            _integrate(jumps, curvature, total, shape)
        step += shape
        gradient -= shape * curvature
    if not direction:
        # No one stump sees a spike at a single value, but a pair of them does.
        spike = gradient / (curvature + damping.row / 2)
        standing = np.clip(spike * gradient / (bin_noise * _SPIKE) - 1, 0, 1)
        step += spike * standing * min(1.0, effort / 2)
    return step


def _integrate(jumps: Floats, curvature: Floats, total: Floats, shape: Floats) -> None:
    """Write into `shape` the step function with these jumps and a weighted mean of zero."""
    shape[..., 0] = 0
    jumps.cumsum(axis=2, out=shape[..., 1:])
    shape -= _dot(shape, curvature) / total


def _sum(values: Floats) -> Floats:
    total: Floats = np.add.reduce(values, axis=2, keepdims=True)
    return total


def _dot(one: Floats, other: Floats) -> Floats:
    return _sum(one * other)
