"""Finds the bin of a value. Training and scoring share it, so they agree at every threshold."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats

_CELLS_PER_EDGE = 8
_MAX_CELLS = 1 << 16
_FEW = 400
_INFINITY = np.array(np.inf)


class Locator:
    """Numbers the bins of all features consecutively, as slots.

    A feature with k edges owns k + 2 slots from its offset on: slot i holds the values in
    (edge[i-1], edge[i]], and the last one holds NaN. An even grid over each feature's range gives
    the first slot that a value can be in; a branch-free binary search, seldom more than a step
    or two, does the rest. That is several times as fast as `searchsorted`, but takes a dozen
    NumPy calls. So a few values go to `searchsorted` after all, in one call for all features, as
    complex numbers: those sort by the real part, the feature, and then by the value.
    """

    def __init__(self, edges: Sequence[Floats]) -> None:
        counts = np.array([len(e) for e in edges])
        self.offsets = np.concatenate([[0], np.cumsum(counts + 2)])
        cells = np.minimum(counts * _CELLS_PER_EDGE, _MAX_CELLS)[:, None]
        self._low, high = np.array(list(map(_grid_ends, edges))).T[..., None]
        with np.errstate(all="ignore"):
            scale = cells / (high - self._low)
        usable = np.isfinite(scale) & (scale > 0)
        self._high = np.where(usable, high, self._low)
        self._scale = np.where(usable, scale, 0.0)
        self._nan_cell = cells + 1.0
        self._base = np.cumsum(cells + 2)[:, None] - (cells + 2)

        owner = np.repeat(np.arange(len(edges)), counts)
        edge_cells = self._cells(np.concatenate(edges)[:, None], owner).ravel()
        crowding = np.bincount(edge_cells, minlength=int((cells + 2).sum()))
        self._first = np.cumsum(crowding) - crowding
        self._first += np.repeat(2 * np.arange(len(edges)), cells.ravel() + 2)
        self._first[(self._base + cells + 1).ravel()] = self.offsets[1:] - 1

        upper = np.concatenate([np.append(e, (np.finfo(float).max, np.inf)) for e in edges])
        self._features = np.arange(len(edges), dtype=complex)[:, None]
        self._keys = self._features.repeat(counts + 2)
        self._keys.imag = upper
        slots, last = np.arange(len(upper)), np.repeat(self.offsets[1:] - 1, counts + 2)
        strides = [1 << bit for bit in reversed(range(int(crowding.max()).bit_length()))]
        self._probes = [(s, upper[np.minimum(slots + s - 1, last)]) for s in strides]

    @property
    def nbytes(self) -> int:
        return int(
            self._first.nbytes + self._keys.nbytes + sum(probe.nbytes for _, probe in self._probes)
        )

    def slots(self, values: Floats) -> NDArray[np.intp]:
        """The slot of each of `values`, which has the shape (features, rows)."""
        if values.size <= _FEW:
            keys = self._features.repeat(values.shape[1], 1)
            np.fmin(values, _INFINITY, out=keys.imag)
            return self._keys.searchsorted(keys)
        slots: NDArray[np.intp] = self._first.take(self._cells(values))
        for stride, probe in self._probes:
            beyond = values > probe.take(slots)
            slots += beyond * stride if stride > 1 else beyond
        return slots

    def _cells(self, values: Floats, owner: NDArray[np.intp] | None = None) -> NDArray[np.intp]:
        grid = self._low, self._high, self._scale, self._nan_cell, self._base
        low, high, scale, nan_cell, base = grid if owner is None else [g[owner] for g in grid]
        place = np.maximum(values, low, order="C")
        np.minimum(place, high, out=place)
        place -= low
        place *= scale
        cells: NDArray[np.intp] = np.fmin(place, nan_cell, out=place).astype(np.intp)
        cells += base
        return cells


def _grid_ends(edges: Floats) -> tuple[float, float]:
    """The outermost edges are often far from the rest, which would then crowd into few cells."""
    if len(edges) < 4:
        return (float(edges[0]), float(edges[-1])) if len(edges) else (0.0, 0.0)
    first, second, last_but_one, last = edges[[0, 1, -2, -1]].tolist()
    margin = (last_but_one - second) / 8
    return max(first, second - margin), min(last, last_but_one + margin)
