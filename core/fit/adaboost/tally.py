"""Adds the weights of rows into histograms over all bins: the inner loop of AdaBoost.

For each bin b of each column, histogram[b] += the sum of the weights of the rows in b. NumPy's
`bincount` does that for one array of bin numbers, so columns are laid out for few, long calls:

- A band is columns side by side, with their bins numbered consecutively.
- A pack is columns as the digits of one number. Its joint histogram takes one pass over the rows,
  and each column's own is that summed over the other digits.
"""

from dataclasses import dataclass

import numpy as np

from core import parallel
from core.arrays import Floats, Ints, sum_by
from core.fit.binning import Binned, BinnedColumn, side_by_side

# A histogram over all bins, a run of the rows in hand, and the weight to add for each of those.
Entry = tuple[Floats, slice, Floats]

_BAND_FEATURES = 64
_BAND_CELLS = 196_608
_PACK_FROM_ROWS = 150_000
# Two features of 256 bins, whose joint histogram still fits a core's own cache.
_PACK_BINS = 256**2
_ROWS_PER_JOINT_BIN = 6
_ONES = np.ones(_PACK_BINS)


@dataclass(frozen=True)
class _Band:
    """Features side by side, (rows, features), so that one call counts them all."""

    span: slice
    bins: Ints

    def add(self, rows: Ints, entries: list[Entry]) -> None:
        size, width = self.span.stop - self.span.start, self.bins.shape[1]
        for block in parallel.blocks(len(rows), max(_BAND_CELLS, 4 * size) // width):
            bins = self.bins.take(rows[block], axis=0)
            for histogram, run, weights in entries:
                start, stop = max(run.start, block.start), min(run.stop, block.stop)
                if start < stop:
                    cells = bins[start - block.start : stop - block.start].ravel()
                    by_cell = weights[start - run.start : stop - run.start].repeat(width)
                    histogram[self.span] += np.bincount(cells, by_cell, size)


@dataclass(frozen=True)
class _Pack:
    """Features as the digits of one number, counted once for all of them."""

    spans: list[slice]
    size: int
    codes: Ints

    def add(self, rows: Ints, entries: list[Entry]) -> None:
        codes = self.codes.take(rows)
        for histogram, run, weights in entries:
            joint = sum_by(codes[run], weights, self.size)
            for span in self.spans:
                joint = joint.reshape(span.stop - span.start, -1)
                # As products with ones, these sums are several times as fast.
                histogram[span] += joint @ _ONES[: joint.shape[1]]
                joint = _ONES[: len(joint)] @ joint


class Tally:
    """The bins of `rows`, laid out for counting. Later, rows are positions among those.

    Features are packed where the rows far outnumber their joint bins. The rest go in bands,
    narrow enough for their part of the histogram to stay in the cache.
    """

    def __init__(self, binned: Binned, rows: Ints) -> None:
        groups = _packable([_bins(column) for column in binned.columns], len(rows))
        packs = parallel.each(lambda g: _pack(binned, g, rows), groups, len(rows) * len(groups))
        loose = sorted(set(range(len(binned.columns))).difference(*groups))
        self._parts: list[_Band | _Pack] = [*packs]
        for band in parallel.blocks(len(loose), _BAND_FEATURES):
            first, last = loose[band][0], loose[band][-1]
            bins = side_by_side(
                [binned.columns[i].codes for i in loose[band]],
                binned.offsets[[*loose[band], last + 1]] - binned.offsets[first],
                rows,
            )
            self._parts.append(_Band(slice(*binned.offsets[[first, last + 1]].tolist()), bins))
        # With fewer rows than this, a thread's own histograms cost more than it saves.
        self.least_rows = 2 * max([int(np.diff(binned.offsets).mean()), *(p.size for p in packs)])

    def add(self, rows: Ints, entries: list[Entry]) -> None:
        for part in self._parts:
            part.add(rows, entries)


def _packable(sizes: list[int], n_rows: int) -> list[list[int]]:
    """Groups of features to pack, from their numbers of bins."""
    limit = min(_PACK_BINS, n_rows // _ROWS_PER_JOINT_BIN) if n_rows >= _PACK_FROM_ROWS else 0
    groups: list[list[int]] = []
    joint = limit + 1
    for feature in np.argsort(sizes, kind="stable").tolist():
        joint *= sizes[feature]
        if joint > limit:
            groups.append([])
            joint = sizes[feature]
        groups[-1].append(feature)
    return [group for group in groups if len(group) > 1]


def _pack(binned: Binned, features: list[int], rows: Ints) -> _Pack:
    codes, spans, size = np.zeros(len(binned.columns[0].codes), np.uint32), list[slice](), 1
    for feature in features:
        column, start = binned.columns[feature], int(binned.offsets[feature])
        codes *= _bins(column)
        codes += column.codes
        spans.append(slice(start, start + _bins(column)))
        size *= _bins(column)
    return _Pack(spans, size, codes.astype(np.uint16).take(rows))


def _bins(column: BinnedColumn) -> int:
    return len(column.mass) - (not column.has_missing)
