"""The best vote on a pair: one cut of each side, after which each quadrant votes."""

import math
from itertools import product

import numpy as np

from core.arrays import Floats
from core.fit.adaboost.search import Choice, signs
from core.fit.pairs.grid import Pair

_HANDICAP = 0.8
# The ways to put four quadrants above (1) or below (-1), but for their mirror images.
_PATTERNS = np.array([(*sides, 1.0) for sides in product((1.0, -1.0), repeat=3)])


class PairSearch:
    """Tries every cut of every pair at once. `first` is the number of columns before the pairs."""

    def __init__(self, pairs: list[Pair], first: int, n_rows: int) -> None:
        self._pairs, self._first = pairs, first
        # Grids are padded to one shape, with the index of a zero that follows the last cell.
        starts = np.cumsum([0, *(pair.size for pair in pairs)])
        rows, columns = np.max([pair.shape for pair in pairs], axis=0)
        self._cells = np.full((rows, columns, len(pairs)), starts[-1])
        for k, pair in enumerate(pairs):
            own = np.arange(starts[k], starts[k + 1]).reshape(pair.shape)
            self._cells[: len(own), : own.shape[1], k] = own
        self._lower_rows, self._lower_columns = (
            np.tri(n, dtype=np.float32) for n in (rows, columns)
        )
        # With more cuts to choose from, chance alone gives a pair about this much more advantage.
        self._handicap = _HANDICAP / math.sqrt(n_rows)
        self._starts = starts

    def best(self, signed: Floats, stump: Choice) -> Choice:
        """A pair's vote if it clearly beats the `stump`. `signed` is (outputs, all cells)."""
        padded = np.zeros((signed.shape[1] + 1, len(signed)), np.float32)
        padded[:-1] = signed.T
        grids = padded.take(self._cells, axis=0)
        # Running sums along both sides, as products with triangular matrices, which are quicker.
        shape = grids.shape
        corner = self._lower_rows @ grids.reshape(shape[0], -1)
        corner = (self._lower_columns @ corner.reshape(*shape[:2], -1)).reshape(shape)
        beside, under = corner[:, -1:] - corner, corner[-1:] - corner
        bound = np.abs(under[:, -1:] - under)
        for quadrant in (corner, beside, under):
            bound += np.abs(quadrant, out=quadrant)
        by_cut = (
            bound.reshape(-1, shape[3]) @ np.ones(shape[3], np.float32) if shape[3] > 1 else bound
        )
        row, column, k = map(int, np.unravel_index(by_cut.argmax(), shape[:3]))

        height, width = self._pairs[k].shape
        quadrants = (2 * (np.arange(height) > row)[:, None] + (np.arange(width) > column)).ravel()
        sums = signed[:, self._starts[k] : self._starts[k + 1]] @ np.eye(4)[quadrants]
        margins = _PATTERNS @ sums.T
        advantages = np.abs(margins).sum(axis=1)
        way = int(advantages.argmax())
        if advantages[way] <= stump.advantage + self._handicap:
            return stump
        above, cut = _PATTERNS[way][quadrants] > 0, (min(row, height - 1), min(column, width - 1))
        return Choice(self._first + k, above, signs(margins[way]), float(advantages[way]), cut)
