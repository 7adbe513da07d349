"""Finds the pairs whose products of stumps explain most of what a fit has left.

Each column gives a few indicators x, centred on the rows in hand. For the gradient g and its
variance v, the product of two indicators has the squared z-score (Σ g x x')² / Σ v x² x'², and
two matrix products give that for all of them at once.
"""

import numpy as np

from core.arrays import Floats, Ints
from core.fit.binning import Binned, BinnedColumn
from core.fit.pairs.grid import PairKey, PairSide
from core.model.losses import Target

_INDICATORS, _MOST_EACH = 480, 8
MOST_SCREENED = _INDICATORS // 2
# The share of one row's variance that every product has, so that an empty one has no z-score.
_FLOOR = 0.02
# What a pair's mean z² counts beside its largest.
_BREADTH = 5
# Of at most so many rows, an eighth are drawn at each screening, but no fewer than so many.
_MOST_ROWS, _LEAST_DRAWN = 320_000, 14_000


def pairable(binned: Binned) -> list[int]:
    """The columns that may be in a pair. A monotone one may not, so that it stays monotone."""
    columns = enumerate(binned.columns)
    return [i for i, c in columns if not c.direction and np.count_nonzero(c.mass) > 1]


def screened(binned: Binned, effects: Floats) -> list[int]:
    """The pairable columns; on a wide table, only those with the largest `effects`."""

    def importance(i: int) -> float:
        mass, own = binned.columns[i].mass, effects[binned.span(i)]
        return float((mass @ np.abs(own - mass @ own / mass.sum())).sum())

    return sorted(sorted(pairable(binned), key=importance, reverse=True)[:MOST_SCREENED])


class Screen:
    """Screens one fit's `rows`, given its main `effects`."""

    def __init__(self, binned: Binned, target: Target, rows: Ints, effects: Floats) -> None:
        self._random = np.random.default_rng(0)
        if len(rows) > _MOST_ROWS:
            rows = np.sort(self._random.choice(rows, _MOST_ROWS, replace=False))
        self._binned, self._target, self.rows = binned, target.take(rows), rows
        self._columns = screened(binned, effects)
        each = min(_MOST_EACH, _INDICATORS // max(1, len(self._columns)))
        self._indicators = [
            _indicators(binned.columns[i], effects[binned.span(i)], each) for i in self._columns
        ]

    def best(self, logits: Floats, count: int) -> list[PairKey]:
        """The `count` best pairs, given the fit's logits for `rows`."""
        if len(self._columns) < 2:
            return []
        target = self._target
        gradients, curvatures = target.loss.derivatives(target, logits)
        gradients *= target.weights[:, None]
        size = max(len(target) // 8, _LEAST_DRAWN) / np.sqrt(gradients.shape[1])
        by_output = zip(gradients.T, curvatures.T * target.weights**2, strict=True)
        evidence = [self._evidence(g, h, size) for g, h in by_output]
        counts = np.array([own.shape[1] for own in self._indicators])
        starts, products = np.cumsum(counts) - counts, np.outer(counts, counts)

        def by_pair(reduce: np.ufunc, squares: Floats) -> Floats:
            return np.asarray(reduce.reduceat(reduce.reduceat(squares, starts, 0), starts, 1))

        largest = by_pair(np.maximum, np.max(evidence, axis=0))
        # The largest of m squared z-scores of noise grows with ln m.
        merit = (
            largest
            - np.log(products)
            + _BREADTH * by_pair(np.add, np.sum(evidence, axis=0)) / products
        )
        keys = [self._binned.columns[i].key for i in self._columns]
        pairs = np.triu_indices(len(keys), 1)
        ranked = np.transpose(pairs)[np.argsort(-merit[pairs], kind="stable")[:count]]
        return [(keys[a], keys[b]) for a, b in ranked]

    def _evidence(self, gradient: Floats, curvature: Floats, size: float) -> Floats:
        """z² for every two indicators, from about `size` rows, drawn by how much they can tell."""
        scale = np.abs(gradient).max() or 1.0
        gradient = gradient / scale
        observed = np.square(gradient)
        # Half what the rows show and half what the loss expects: either alone is fooled by rarity.
        variance = (observed + curvature * (observed.sum() / (curvature.sum() + 1e-300))) / 2
        spread = np.sqrt(variance) + 1e-12
        inclusion = (
            np.minimum(spread * (size / spread.sum()), 1)
            if len(spread) > size
            else np.ones(len(spread))
        )
        drawn = np.flatnonzero(self._random.random(len(spread)) < inclusion)
        if not len(drawn):
            drawn = np.zeros(1, np.intp)
        codes = (self._binned.columns[i].codes[self.rows[drawn]] for i in self._columns)
        x = np.hstack([own.take(c, axis=0) for own, c in zip(self._indicators, codes, strict=True)])
        inflated = (
            np.array([gradient, spread, variance + 1e-24])[:, drawn] / inclusion[drawn]
        ).astype(np.float32)
        x -= inflated[2] @ x / inflated[2].sum()
        sums = (x.T * inflated[0]) @ x
        x *= x
        x *= inflated[1][:, None]
        evidence: Floats = np.square(sums) / (x.T @ x + np.square(inflated[1]).mean() * _FLOOR)
        return evidence


def _indicators(column: BinnedColumn, effects: Floats, count: int) -> Floats:
    """(bins, indicators): steps at quantiles, the largest categories, and bins that stand apart."""
    steps = count if column.ordered else count // 2
    side = PairSide.of(column, effects, steps + 1)
    levels, bins = side.level_of_bin[:, None], np.arange(len(column.mass))
    found = [(levels > np.arange(side.n_ordinary - 1)) & (levels < side.n_ordinary)]
    apart = bins[column.n_ordinary if column.ordered or column.n_ordinary < 3 else 0 :]
    apart = apart[np.argsort(-column.mass[apart], kind="stable")][: max(1, count // 2)]
    found.append(bins[:, None] == apart[column.mass[apart] > 0])
    return np.hstack(found).astype(np.float32)
