"""Fits products of stumps to a pair's histogram by damped Newton steps.

Each side has a matrix of atoms over its levels, A and B. With the grid's sums G and H, the product
of two atoms has the Newton step (A G Bᵀ) / (A² H B²ᵀ + damping), and its own z². As in one
dimension, a step is spread over all products by their evidence, has its length restored by a line
search, and is shrunk unless that evidence is clear.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats
from core.fit.newton.steps import Damping, Histogram
from core.fit.pairs.grid import Pair

Singles = NDArray[np.float32]

_STEPS = 2
# A cell's variance is this share of what its own rows show, and for the rest that of all rows.
_OWN_VARIANCE = 0.8
_RAMPS = 4


def grid_step(pair: Pair, histogram: Histogram, damping: Damping, rate: float) -> Floats:
    """A step for each cell, shaped like the histogram."""
    (a, a2), (b, b2) = (
        _atoms(len(s), s.n_ordinary, s.ordered, s.discrete and (damping.sharp or not s.ordered))
        for s in pair.sides
    )
    noise = histogram.noise()

    def as_grids(sums: Floats) -> Singles:
        # In units of the noise, single precision is plenty, and twice as fast.
        return sums.astype(np.float32).reshape(-1, *pair.shape)

    gradient, curvature = (
        as_grids(histogram.gradient / np.sqrt(noise)),
        as_grids(histogram.curvature),
    )
    row = damping.row
    inverse = precision = np.reciprocal(a2 @ curvature @ b2.T + row)
    if histogram.spread is not None:
        variance = as_grids(histogram.spread / noise) * _OWN_VARIANCE + curvature * (
            1 - _OWN_VARIANCE
        )
        precision = np.reciprocal(a2 @ variance @ b2.T + row)
    step = np.zeros_like(gradient)
    for _ in range(_STEPS):
        sums = a @ gradient @ b.T
        weights, strength = _weigh(sums * sums * precision, damping.sharp)
        sums *= inverse
        sums *= weights
        shape = a.T @ sums @ b
        # Its scale is arbitrary, and near 1 nothing overflows.
        shape /= np.abs(shape).max(axis=(1, 2), keepdims=True) + 1e-30
        change = shape * curvature
        length = _dot(shape, gradient) / (_dot(shape, change) + row)
        length *= (
            damping.pair_rate
            * rate
            * np.square(strength / np.hypot(strength, damping.pair_evidence))
        )
        step += shape * length
        gradient -= change * length
    return np.asarray(step.reshape(histogram.gradient.shape) * np.sqrt(noise), float)


def _weigh(evidence: Singles, sharp: bool) -> tuple[Singles, Singles]:
    """Weights as the square of z², or if `sharp` its cube; and the mean z² under them."""
    top = evidence.max(axis=(1, 2), keepdims=True) + 1e-20
    evidence *= 1 / top
    # The floor keeps the powers clear of subnormal numbers, which are slow.
    evidence += 1e-5
    weights = evidence * evidence
    if sharp:
        weights *= evidence
    return weights, top * _dot(weights, evidence) / weights.sum(axis=(1, 2), keepdims=True)


def _dot(one: Singles, other: Singles) -> Singles:
    products: Singles = np.vecdot(one.reshape(len(one), -1), other.reshape(len(one), -1))
    return products[:, None, None]


@lru_cache(256)
def _atoms(
    n_levels: int, n_ordinary: int, ordered: bool, discrete: bool
) -> tuple[Singles, Singles]:
    """The atoms (atoms, levels) and their squares: the constant, a step up and a step down at each
    threshold, each level that may stand alone, and smooth shapes if the levels are ordered."""
    levels, cuts = np.arange(n_levels), np.arange(n_ordinary - 1)[:, None]
    ordinary = levels < n_ordinary
    # The first and the last ordinary level are steps already.
    alone = np.setdiff1d(levels, [0, n_ordinary - 1]) if discrete else levels[n_ordinary:]
    atoms = [
        np.ones((1, n_levels)),
        (levels > cuts) & ordinary,
        levels <= cuts,
        levels == alone[:, None],
    ]
    if ordered and n_ordinary > _RAMPS:
        atoms.append(np.pad(_smooth_atoms(n_ordinary), ((0, 0), (0, n_levels - n_ordinary))))
    matrix = np.vstack(atoms).astype(np.float32)
    return matrix, matrix * matrix


def _smooth_atoms(count: int) -> Floats:
    """A slope, ramps up and down from a few knots, and triangular bumps of halving widths."""
    place, knots = np.linspace(0, 1, count), np.linspace(0, 1, _RAMPS + 1)[:, None]
    atoms = [
        2 * place - 1,
        np.maximum(place - knots[:-1], 0) / (1 - knots[:-1]),
        np.maximum(1 - place / knots[1:], 0),
    ]
    bumps = 4
    while count / bumps >= 1.5:
        centres = np.linspace(0, 1, bumps + 1)[:, None]
        atoms.append(np.maximum(1 - np.abs(place - centres) * bumps, 0))
        bumps *= 2
    return np.vstack(atoms)
