"""Adds the weights of rows into histograms over all slots: the inner loop of AdaBoost."""

from dataclasses import dataclass

import numpy as np

from core import parallel
from core.arrays import Floats, Ints, sum_by
from core.fit.binning import BinnedColumn, BinnedTable

# A histogram over all slots, a run of the rows in hand, and the weight to add for each of those.
Entry = tuple[Floats, slice, Floats]

_BAND_FEATURES = 64
_BAND_CELLS = 196_608
_PACK_FROM_ROWS = 150_000
# Two features of 256 bins, whose joint histogram still fits a core's own cache.
_PACK_BINS = 256**2
_ROWS_PER_JOINT_BIN = 6


@dataclass(frozen=True)
class _Band:
    """Features side by side, (rows, features), so that one call counts them all."""

    span: slice
    slots: Ints

    def add(self, rows: Ints, entries: list[Entry]) -> None:
        size, width = self.span.stop - self.span.start, self.slots.shape[1]
        for block in parallel.blocks(len(rows), max(_BAND_CELLS, 4 * size) // width):
            slots = self.slots.take(rows[block], axis=0)
            for histogram, run, weights in entries:
                start, stop = max(run.start, block.start), min(run.stop, block.stop)
                if start < stop:
                    cells = slots[start - block.start : stop - block.start].ravel()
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
                histogram[span] += np.add.reduce(joint, 1)
                joint = np.add.reduce(joint, 0)


class Tally:
    """The bins of `rows`, laid out for counting. Later, rows are positions among those.

    Features are packed where the rows far outnumber their joint bins. The rest go in bands,
    narrow enough for their part of the histogram to stay in the cache.
    """

    def __init__(self, table: BinnedTable, rows: Ints) -> None:
        groups = _packable([_bins(column) for column in table.columns], len(rows))
        packs = parallel.each(lambda g: _pack(table, g, rows), groups, len(rows) * len(groups))
        loose = sorted(set(range(len(table.columns))).difference(*groups))
        self._parts: list[_Band | _Pack] = [*packs]
        for band in parallel.blocks(len(loose), _BAND_FEATURES):
            first, last = loose[band][0], loose[band][-1]
            slots = table.slots(rows, loose[band])
            self._parts.append(_Band(slice(*table.offsets[[first, last + 1]].tolist()), slots))
        # With fewer rows than this, a thread's own histograms cost more than it saves.
        self.least_rows = 2 * max([int(np.diff(table.offsets).mean()), *(p.size for p in packs)])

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


def _pack(table: BinnedTable, features: list[int], rows: Ints) -> _Pack:
    codes, spans, size = np.zeros(len(table.columns[0].codes), np.uint32), list[slice](), 1
    for feature in features:
        column, start = table.columns[feature], int(table.offsets[feature])
        codes *= _bins(column)
        codes += column.codes
        spans.append(slice(start, start + _bins(column)))
        size *= _bins(column)
    return _Pack(spans, size, codes.astype(np.uint16).take(rows))


def _bins(column: BinnedColumn) -> int:
    return len(column.mass) - (not column.has_missing)
