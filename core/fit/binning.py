"""Turns each feature into small whole numbers, once, before boosting."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from core import parallel
from core.arrays import Floats, Ints, sum_by
from core.fit.dataset import Column, Dataset
from core.fit.quantiles import quantile_edges
from core.model.calendar import DAY_SECONDS, CalendarPart, axis_name, calendar_values
from core.model.locator import Locator
from core.model.predictor import AxisKey
from core.model.recipe import Recipe

# Past this many rows, what can be worked out from the bins is not also kept for each row.
REMEMBERED_ROWS = 2_000_000

_BLOCK_ROWS = 32_768
# A calendar part is offered once the dates span this many days, so that it has come round again.
_CALENDAR_DAYS: dict[CalendarPart, int] = {
    "weekday": 14,
    "time of day": 2,
    "day of year": 550,
    "day of month": 90,
}
_DAYS_IN_A_YEAR = 366


@dataclass(frozen=True)
class BinnedColumn:
    """A feature's rows, or a calendar `part` of them, as bin numbers in `codes`.

    The ordinary bins come first: ranges between `edges`, closed on the right, or categories by
    `bin_of_category`. Then each `special` value has a bin, and the last holds missing values.
    `mass` is the weight in each bin. A `direction` of 1 or -1 keeps the effect monotone.
    """

    column: Column
    codes: Ints
    mass: Floats
    edges: Floats = field(default_factory=lambda: np.empty(0))
    bin_of_category: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    range: tuple[float, float] | None = None
    part: CalendarPart | None = None
    special: tuple[float, ...] = ()
    direction: int = 0
    by_hand: bool = False

    @property
    def key(self) -> AxisKey:
        return self.column.name, self.part

    @property
    def name(self) -> str:
        return axis_name(self.column.name, self.part)

    @property
    def ordered(self) -> bool:
        return self.column.type != "category"

    @property
    def n_ordinary(self) -> int:
        return len(self.mass) - 1 - len(self.special)

    @property
    def has_missing(self) -> bool:
        return bool(self.mass[-1] > 0)

    def merged(self, ordinary: Ints) -> "BinnedColumn":
        """With fewer ordinary bins. `ordinary` gives the new bin of each."""
        bins = with_others(ordinary, len(self.mass))
        return replace(
            self,
            codes=bins.astype(np.min_scalar_type(bins[-1])).take(self.codes),
            mass=sum_by(bins, self.mass),
            edges=self.edges[np.diff(ordinary) > 0] if self.ordered else self.edges,
            bin_of_category=ordinary[self.bin_of_category],
        )


def with_others(ordinary: Ints, n_bins: int) -> Ints:
    """A new number for every bin, from those of the ordinary ones. The others stay apart."""
    return np.concatenate([ordinary, np.arange(n_bins - len(ordinary)) + ordinary.max() + 1])


@dataclass(frozen=True)
class Binned:
    """Binned columns. From `offsets` on, the bins of all of them are numbered consecutively."""

    columns: list[BinnedColumn]

    @cached_property
    def offsets(self) -> Ints:
        return np.cumsum([0, *(len(column.mass) for column in self.columns)])

    @cached_property
    def positions(self) -> dict[AxisKey, int]:
        return {column.key: i for i, column in enumerate(self.columns)}

    def __getitem__(self, key: AxisKey) -> BinnedColumn:
        return self.columns[self.positions[key]]

    def span(self, position: int) -> slice:
        return slice(*self.offsets[position : position + 2])

    def take(self, rows: Ints) -> "Binned":
        """Some rows, in the same bins. `mass` stays that of all rows."""
        return Binned([replace(column, codes=column.codes[rows]) for column in self.columns])


def side_by_side(codes: Sequence[Ints], starts: Ints, rows: Ints) -> Ints:
    """Each column's `codes` plus its start, as (rows, columns). `starts` ends with the total."""
    kind = np.min_scalar_type(starts[-1])
    bins = np.empty((len(rows), len(codes)), kind)

    def fill(block: slice) -> None:
        taken = np.array([column.take(rows[block]) for column in codes], kind)
        np.add(taken.T, starts[:-1].astype(kind), out=bins[block])

    parallel.each(fill, parallel.blocks(len(rows), _BLOCK_ROWS // 2), bins.size)
    return bins


@dataclass(frozen=True)
class Pooling:
    """Categories share bin 0 if they have under `min_rows` rows, or are not among the `most`
    heaviest (0 for no limit)."""

    most: int = 0
    min_rows: int = 1


def bin_dataset(data: Dataset, recipe: Recipe, pooling: Pooling, calendars: bool = False) -> Binned:
    """A column for each feature and then, with `calendars`, for each part of a date that varies."""
    directions = dict.fromkeys(recipe.increasing, 1) | dict.fromkeys(recipe.decreasing, -1)
    names = {column.name for column in data.columns}

    def bin_column(column: Column) -> list[BinnedColumn]:
        if column.type == "category":
            return [_bin_categories(column, data.weights, pooling)]
        values, name = np.ascontiguousarray(column.read()), column.name
        own = _bin_numbers(
            column,
            values,
            data.weights,
            recipe.max_bins,
            recipe.cuts.get(name),
            sorted(set(recipe.special.get(name, ()))),
        )
        own = replace(own, direction=directions.get(name, 0))
        constrained = own.direction or own.by_hand or own.special
        if column.type != "date" or not calendars or constrained:
            return [own]
        # A column that is named like a part, "day (weekday)", takes its place.
        parts = _bin_calendar(own, values, data.weights)
        return [own, *(part for part in parts if part.name not in names)]

    # On short columns the work is mostly Python, which threads only slow down.
    cells = len(data.target) * len(data.columns) if len(data.target) > 20_000 else 0
    columns = [binned for own in parallel.each(bin_column, data.columns, cells) for binned in own]
    return Binned(sorted(columns, key=lambda binned: binned.part is not None))


def _bin_numbers(
    column: Column,
    values: Floats,
    weights: Floats | None,
    max_bins: int,
    cuts: list[float] | None = None,
    special: Sequence[float] = (),
) -> BinnedColumn:
    ordinary = np.where(np.isin(values, special), np.nan, values) if special else values
    has_missing = bool(np.isnan(values.min()))
    if cuts is None:
        edges = quantile_edges(ordinary, weights, max_bins and max(2, max_bins - has_missing))
    else:
        edges = np.array(cuts, float)
    locator, mass = Locator([edges]), np.zeros(len(edges) + len(special) + 2)
    codes = np.empty(len(values), np.min_scalar_type(len(edges) + len(special) + has_missing))
    for block in parallel.blocks(len(values), _BLOCK_ROWS):
        bins = locator.slots(ordinary[None, block])[0]
        if special:
            # The locator puts all that is not ordinary in one bin. NaN sorts after every code.
            others = bins > len(edges)
            bins[others] += np.searchsorted(special, values[block][others])
        codes[block] = bins
        mass += sum_by(bins, None if weights is None else weights[block], len(mass))
    low, high = float(np.fmin.reduce(ordinary)), float(np.fmax.reduce(ordinary))
    return BinnedColumn(
        column,
        codes,
        mass,
        edges,
        range=(low, high) if low <= high else None,
        special=tuple(special),
        by_hand=cuts is not None,
    )


def _bin_calendar(date: BinnedColumn, values: Floats, weights: Floats | None) -> list[BinnedColumn]:
    low, high = date.range or (0, 0)
    parts = []
    for part, days in _CALENDAR_DAYS.items():
        if high - low >= days * DAY_SECONDS:
            bins = _DAYS_IN_A_YEAR + 1 if part == "day of year" else 256
            binned = _bin_numbers(date.column, calendar_values(part, values), weights, bins)
            parts += [replace(binned, part=part)] if len(binned.edges) else []
    return parts


def _bin_categories(column: Column, weights: Floats | None, pooling: Pooling) -> BinnedColumn:
    count = len(column.categories)
    positions = column.positions()
    mass = sum_by(positions, weights, count + 1)
    own_bin = np.bincount(positions, minlength=count + 1)[:-1] >= pooling.min_rows
    if 0 < pooling.most < count:
        own_bin[np.argsort(-mass[:-1], kind="stable")[pooling.most - 1 :]] = False
    bin_of_category = np.where(own_bin, np.cumsum(own_bin) - own_bin.all(), 0)
    bins = np.append(bin_of_category, bin_of_category.max(initial=0) + 1)
    codes = bins.astype(np.min_scalar_type(bins[-1])).take(positions)
    return BinnedColumn(column, codes, sum_by(bins, mass), bin_of_category=bin_of_category)
