"""Fits products of stumps to a pair's histogram by damped Newton steps.

Each side has a matrix of atoms over its levels, A and B. With the grid's sums G and H, the product
of two atoms has the Newton step (A G Bᵀ) / (A² H B²ᵀ + damping), and its own z². As in one
dimension, a step is spread over all products by their evidence, has its length restored by a line
search, and is shrunk by z² / (z² + damping).
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats
from core.fit.knobs import K
from core.fit.newton.steps import Damping, Histogram
from core.fit.pairs.grid import Pair

Singles = NDArray[np.float32]


def grid_step(
    pair: Pair, histogram: Histogram, damping: Damping, rate: float
) -> tuple[Floats, float]:
    """A step for each cell, shaped like the histogram, and the evidence that it had."""
    (a, a2), (b, b2) = (_atoms(len(s), s.n_ordinary, s.ordered, s.discrete) for s in pair.sides)
    shape, spread = (-1, *pair.shape), np.sqrt(histogram.noise())
    # In units of the noise, single precision is plenty, and twice as fast.
    gradient = (histogram.gradient / spread).astype(np.float32).reshape(shape)
    curvature = histogram.curvature.astype(np.float32).reshape(shape)
    ridge = damping.row * K.get("ridge", 1.0)
    inverse = a2 @ curvature @ b2.T
    inverse += ridge
    np.reciprocal(inverse, out=inverse)
    precision = inverse
    if histogram.spread is not None and K.get("het", 0.8):
        het = K.get("het", 0.8)
        own = (histogram.spread / spread**2).astype(np.float32).reshape(shape)
        precision = 1 / (a2 @ (own * het + curvature * (1 - het)) @ b2.T + ridge)
    step, first = np.zeros_like(gradient), 0.0
    for _ in range(K.get("nsteps", 2)):
        sums = a @ gradient @ b.T
        evidence = sums * sums
        evidence *= precision
        top = evidence.max(axis=(1, 2), keepdims=True) + 1e-20
        evidence *= 1 / top
        # The floor keeps the cubes clear of subnormal numbers, which are slow.
        evidence += 1e-5
        weights = evidence * evidence
        for _ in range(K.get("pow", 3) - 2):
            weights *= evidence
        total = _dot(weights, evidence)
        mass = weights.sum(axis=(1, 2), keepdims=True)
        strength = top * total / mass
        sums *= inverse
        sums *= weights
        direction = a.T @ sums @ b
        change = direction * curvature
        bend = (
            _dot(direction, change)
            + ridge
            * K.get("lr", 1.0)
            * np.square(np.abs(direction).max(axis=(1, 2), keepdims=True))
            + 1e-30
        )
        length = (
            _dot(direction, gradient)
            / bend
            / (
                1
                + ((K.get("ev", 10) if histogram.spread is None else K.get("rev", 8)) / strength)
                ** K.get("k", 2)
            )
            * rate
        )
        step += direction * length
        gradient -= change * length
        first = first or float(strength.max())
    return step.reshape(histogram.gradient.shape) * np.asarray(spread, float), first


def _dot(one: Singles, other: Singles) -> Singles:
    products: Singles = np.vecdot(one.reshape(len(one), -1), other.reshape(len(one), -1))
    return products[:, None, None]


@lru_cache(256)
def _atoms(
    n_levels: int, n_ordinary: int, ordered: bool, discrete: bool
) -> tuple[Singles, Singles]:
    """The atoms (atoms, levels) and their squares: the constant, a step up and a step down at each
    threshold, each level that has no neighbours, and triangular bumps of halving widths."""
    levels, cuts = np.arange(n_levels), np.arange(n_ordinary - 1)[:, None]
    ordinary = levels < n_ordinary
    alone = levels[n_ordinary:] if not discrete else np.setdiff1d(levels, [0, n_ordinary - 1])
    atoms = [
        np.ones((1, n_levels)),
        (levels > cuts) & ordinary,
        levels <= cuts,
        levels == alone[:, None],
    ]
    width = n_ordinary / K.get("w0", 4)
    while ordered and width >= K.get("wmin", 1.5):
        centres = np.linspace(0, n_ordinary - 1, round(n_ordinary / width * K.get("wd", 1)) + 1)[
            :, None
        ]
        atoms.append(np.maximum(1 - np.abs(levels - centres) / width, 0) * ordinary)
        width /= 2
    if ordered and n_ordinary > 4 and K.get("ramp", 4):
        knots = np.linspace(0, n_ordinary - 1, 4 + 1)[:, None]
        atoms.append(np.maximum(levels - knots[:-1], 0) / (n_ordinary - 1 - knots[:-1]) * ordinary)
        atoms.append(np.maximum(knots[1:] - levels, 0) / knots[1:] * ordinary)
    if ordered and n_ordinary > 4 and K.get("lin", 1):
        atoms.append(
            np.linspace(-1, 1, n_ordinary)[np.minimum(levels, n_ordinary - 1)][None] * ordinary
        )
    matrix = np.vstack(atoms).astype(np.float32)
    return matrix, matrix * matrix
