"""Where to cut a column of numbers into bins of about equal weight."""

import numpy as np

from core.arrays import Floats, Ints

_SAMPLE_ROWS_PER_BIN = 64


def quantile_edges(values: Floats, weights: Floats | None, bins: int) -> Floats:
    """Midway between neighbouring values; between all of them if `bins` is 0 or allows it."""
    return _between(*_distinct_enough(values, weights, bins), bins)


def _distinct_enough(values: Floats, weights: Floats | None, bins: int) -> tuple[Floats, Floats]:
    """Distinct values and their mass; of a sample, if that has plenty more than `bins` can hold."""
    least = _SAMPLE_ROWS_PER_BIN * max(bins, 256)
    if bins and weights is None and len(values) > 4 * least:
        rows = np.random.default_rng(0).integers(len(values), size=max(least, len(values) // 16))
        distinct, mass = _distinct(values.take(rows), None)
        if len(distinct) > 4 * bins:
            return distinct, mass
    return _distinct(values, weights)


def _distinct(values: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    order = None if weights is None else np.argsort(values)
    ascending = np.sort(values) if order is None else values[order]
    ascending = ascending[: np.searchsorted(ascending, np.nan)]
    firsts = np.flatnonzero(np.append(len(ascending) > 0, ascending[1:] != ascending[:-1]))
    if weights is None:
        return ascending[firsts], np.diff(firsts, append=len(ascending)).astype(float)
    return ascending[firsts], np.add.reduceat(weights[order][: len(ascending)], firsts)


def _between(distinct: Floats, mass: Floats, bins: int) -> Floats:
    kept = even_cuts(mass, bins) if 0 < bins < len(mass) else np.arange(len(mass) - 1)
    below, above = distinct[kept], distinct[kept + 1]
    middle = below / 2 + above / 2
    # Between neighbouring floats the midpoint rounds to one of them, and it must be the lower.
    return np.where(middle < above, np.maximum(middle, below), below) + 0.0


def even_cuts(mass: Floats, bins: int) -> Ints:
    """After which distinct values to cut, for at most `bins` bins of about equal mass.

    A value that would fill several bins, such as the zeros of a sparse column, gets exactly one,
    and the rest of the bins go to the other values.
    """
    light, alone = mass, np.empty(0, np.intp)
    for _ in range(3):
        spare = bins - 2 * len(alone)
        heavy = np.flatnonzero(light > 2 * light.sum() / spare)
        if not len(heavy) or 2 * len(heavy) >= spare:
            break
        alone = np.append(alone, heavy)
        light = light.copy()
        light[heavy] = 0
    spare = bins - 2 * len(alone)
    running = np.cumsum(light)
    quantiles = np.searchsorted(running, running[-1] * np.arange(1, spare) / spare)
    chosen = np.zeros(len(mass), bool)
    chosen[np.concatenate([quantiles, alone - 1, alone])] = True
    return np.flatnonzero(chosen[:-1])
