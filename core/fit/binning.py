"""Turns each feature into small whole numbers, once, before boosting."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from core import parallel
from core.arrays import Floats, Ints, sum_by
from core.fit.dataset import Column, Dataset
from core.model.calendar import CalendarPart
from core.model.locator import Locator
from core.model.predictor import AxisKey

_BLOCK_ROWS = 32_768
_SAMPLE_ROWS_PER_BIN = 64


@dataclass(frozen=True)
class BinnedColumn:
    """A feature's rows as bin numbers. The last bin, which may be empty, holds missing values.

    Ordered features have `edges`, closed on the right, and their `column` keeps no values.
    Categorical ones have `bin_of_category`, in which the rare categories, if any, share bin 0.
    """

    column: Column
    codes: Ints
    mass: Floats
    edges: Floats
    bin_of_category: Ints
    range: tuple[float, float] | None = None
    part: CalendarPart | None = None
    special: tuple[float, ...] = ()

    @property
    def key(self) -> AxisKey:
        return self.column.name, self.part

    @property
    def n_ordinary(self) -> int:
        return len(self.mass) - 1 - len(self.special)

    @property
    def ordered(self) -> bool:
        return self.column.type != "category"

    @property
    def has_missing(self) -> bool:
        return bool(self.mass[-1] > 0)


@dataclass(frozen=True)
class BinnedTable:
    """Binned features, whose bins are numbered consecutively as slots."""

    columns: list[BinnedColumn]

    @cached_property
    def offsets(self) -> Ints:
        return np.cumsum([0, *(len(column.mass) for column in self.columns)])

    def slots(self, rows: Ints, features: Sequence[int] = ()) -> Ints:
        """The slots of `rows`, with the shape (rows, features).

        If only some `features` are asked for, slots count from the first of those.
        """
        features = list(features or range(len(self.columns)))
        kind = np.min_scalar_type(self.offsets[features[-1] + 1] - self.offsets[features[0]])
        starts = (self.offsets[features] - self.offsets[features[0]]).astype(kind)
        slots = np.empty((len(rows), len(features)), kind)

        def fill(block: slice) -> None:
            codes = np.array([self.columns[f].codes.take(rows[block]) for f in features], kind)
            np.add(codes.T, starts, out=slots[block])

        parallel.each(fill, parallel.blocks(len(rows), _BLOCK_ROWS // 2), slots.size)
        return slots


def bin_table(data: Dataset, max_bins: int, max_categories: int, min_rows: int) -> BinnedTable:
    """Bin every feature. A limit of 0 means none.

    Categories share a bin when they have under `min_rows` rows or are not among the
    `max_categories` heaviest.
    """

    def bin_column(column: Column) -> BinnedColumn:
        if column.type == "category":
            return _bin_categories(column, data.weights, max_categories, min_rows)
        return _bin_numbers(column, data.weights, max_bins)

    # On short columns the work is mostly Python, which threads only slow down.
    cells = len(data.target) * len(data.columns) if len(data.target) > 20_000 else 0
    return BinnedTable(parallel.each(bin_column, data.columns, cells))


def _bin_numbers(column: Column, weights: Floats | None, max_bins: int) -> BinnedColumn:
    values = np.ascontiguousarray(column.read())
    has_missing = bool(np.isnan(values.min()))
    bins = max_bins and max(2, max_bins - has_missing)
    edges = _edges(*_distinct_enough(values, weights, bins), bins)
    locator, mass = Locator([edges]), np.zeros(len(edges) + 2)
    codes = np.empty(len(values), np.min_scalar_type(len(edges) + has_missing))
    for block in parallel.blocks(len(values), _BLOCK_ROWS):
        codes[block] = slots = locator.slots(values[None, block])[0]
        mass += sum_by(slots, None if weights is None else weights[block], len(mass))
    extent = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    column = replace(column, values=np.empty(0))
    return BinnedColumn(column, codes, mass, edges, np.empty(0, np.intp), extent)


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


def _edges(distinct: Floats, mass: Floats, bins: int) -> Floats:
    kept = _choose_cuts(mass, bins) if 0 < bins < len(mass) else np.arange(len(mass) - 1)
    below, above = distinct[kept], distinct[kept + 1]
    middle = below / 2 + above / 2
    # Between neighbouring floats the midpoint rounds to one of them, and it must be the lower.
    return np.where(middle < above, np.maximum(middle, below), below) + 0.0


def _choose_cuts(mass: Floats, bins: int) -> Ints:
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


def _bin_categories(
    column: Column, weights: Floats | None, max_categories: int, min_rows: int
) -> BinnedColumn:
    count = len(column.categories)
    positions = column.positions()
    mass = sum_by(positions, weights, count + 1)
    own_bin = np.bincount(positions, minlength=count + 1)[:-1] >= min_rows
    if 0 < max_categories < count:
        own_bin[np.argsort(-mass[:-1], kind="stable")[max_categories - 1 :]] = False
    bin_of_category = np.where(own_bin, np.cumsum(own_bin) - own_bin.all(), 0)
    bins = np.append(bin_of_category, bin_of_category.max(initial=0) + 1)
    codes = bins.astype(np.min_scalar_type(bins[-1])).take(positions)
    return BinnedColumn(column, codes, sum_by(bins, mass), np.empty(0), bin_of_category)
