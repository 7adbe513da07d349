"""Decides a feature's type, once, from its training column."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.errors import listed, quoted
from core.fit.dataset import Column
from service.cells.categories import category, loosely
from service.cells.dates import looks_like_date, read_dates
from service.cells.durations import looks_like_duration, needs_stopwatch, read_durations
from service.cells.numbers import (
    EXACT,
    Numbers,
    has_fractions,
    is_code,
    is_long_code,
    is_missing,
    read_numbers,
    usual_unit,
)
from service.columns.convert import DAY_FIRST, Converter
from service.formats.table import Coded, Table
from service.limits import Limits
from service.options.training import TrainOptions

# A column with this share of numbers, or of dates, is one; its other cells are mistakes.
MOSTLY = 0.95
_NEARLY_UNIQUE = 0.9
_MANY_IDS = 20
_SAMPLE = 50
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|index|row_?names?|unnamed: \d+))$|[a-z]I[dD]$")
_DIGIT = re.compile(r"\d")
_ADVICE = "correct it, or list the column under categorical or ignore"


@dataclass(frozen=True)
class Rows:
    """Which rows are `kept` for the dataset, and which of those are `learnt` from. None is all."""

    kept: Bools | None
    learnt: Bools | None

    def within(self, stretch: Table) -> "Rows":
        rows = slice(stretch.first_row, stretch.first_row + stretch.n_rows)
        return Rows(*(None if mask is None else mask[rows] for mask in (self.kept, self.learnt)))


@dataclass
class Inference:
    """Types the column of `table` at `place`, by the rows that are learnt from.

    `chosen` columns were asked for by name, so they are used even if they look like ids.
    """

    table: Table
    place: int
    rows: Rows
    options: TrainOptions
    limits: Limits
    chosen: bool
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._convert = Converter(self.table, self.place, self.rows.kept, _ADVICE)
        self._name = self._convert.name

    def column(self, categorical: bool) -> Column | None:
        """The typed column of the kept rows, or None with a note that says why it is left out."""
        cells = None if categorical else self._convert.plain()
        if cells is not None and (cells.dtype != float or not _past_exact(cells)):
            column: Column | None = self._convert.from_plain(cells)
        else:
            column = self._from_text(categorical)
        if column is None:
            return None
        values = column.read()
        learnt = values if self.rows.learnt is None else values[self.rows.learnt]
        if np.isnan(np.fmax.reduce(learnt)):
            return self._leave_out("it has no values")
        if column.type != "date" and _ID_NAME.search(self._name) and self._is_id(column, learnt):
            return self._leave_out("it looks like an id; list it under features to use it")
        if column.notation == "percent":
            self.notes.append(f"In {quoted(self._name)}, 12% is read as 12, not as 0.12.")
        return column if self.rows.kept is None else replace(column, values=values[self.rows.kept])

    def _from_text(self, categorical: bool) -> Column | None:
        """A long column of ever new cells is typed by its first stretch, as they cannot all be
        held, and would be too many for categories."""
        stretches = self.table.stretches(self.place)
        first = next(stretches)
        if first.n_rows < self.table.n_rows:
            start = replace(self, table=first, rows=self.rows.within(first))
            if len(start._convert.coded().values) > self.limits.categories.most:
                column = start._from_text(categorical)
                if column is None:
                    return None
                if column.type != "category":
                    rest = self._read_like(column, stretches)
                    return replace(column, values=np.concatenate([column.read(), *rest]))
                self.notes.clear()
        cells = self._convert.coded()
        counts = cells.counts(self.rows.learnt)
        ordered = None if categorical else self._ordered(cells, counts)
        return ordered or self._categorical(cells, counts)

    def _read_like(self, column: Column, stretches: Iterator[Table]) -> Iterator[Floats]:
        decimal = self.table.decimals.get(self._name, self.options.decimal or self.table.decimal)
        day_first = DAY_FIRST.get(column.notation, self.options.day_first)
        for stretch in stretches:
            convert = replace(self._convert, table=stretch, kept=self.rows.within(stretch).kept)
            convert.currency = self.table.currencies.get(self._name)
            yield convert.like(column, decimal, day_first).read()

    def _ordered(self, cells: Coded, counts: Ints) -> Column | None:
        if any(isinstance(cell, bool) for cell in cells.values):
            return None
        present = counts.sum() - counts[list(map(is_missing, cells.values))].sum()
        words = [isinstance(cell, str) and not _DIGIT.search(cell) for cell in cells.values]
        if 2 * (counts.sum() - counts[words].sum()) < present or not present:
            return None

        def are_few(values: list[int]) -> bool:
            return bool(counts[values].sum() <= (1 - MOSTLY) * present + 1e-9)

        numbers = self._read_numbers(cells)
        strays = counts[numbers.strays].sum()
        if (
            strays == 1
            and present > 3
            and not self.table.typed
            and cells.codes[0] in numbers.strays
        ):
            fault = f"which is not a number; remove the row if it holds units, or {_ADVICE}"
            self._convert.reject(cells, numbers.strays, fault)
        if not has_fractions(numbers.values) and self._holds_codes(cells, counts, present):
            return None
        if are_few(numbers.strays):
            return self._numbers(cells, numbers)
        if unit := usual_unit(cells.values):
            measured = self._read_numbers(cells, unit)
            if are_few(measured.strays + measured.signs.get("", [])):
                return self._numbers(cells, measured, unit)
        if strays < present / 2:
            self.notes.append(
                f"{quoted(self._name)} is read as categories, since {strays:,} of its cells, such "
                f"as {quoted(cells.values[numbers.strays[0]])}, are not numbers."
            )
        if counts[list(map(looks_like_date, cells.values))].sum() >= MOSTLY * present:
            dates = read_dates(cells.values, self.options.day_first)
            if counts[dates.strays].sum() < present / 2:
                return self._convert.dates(cells, dates)
        if not any(map(looks_like_duration, cells.values[:_SAMPLE])):
            return None
        stopwatch = needs_stopwatch(cells.values)
        if are_few((durations := read_durations(cells.values, stopwatch)).strays):
            return self._convert.durations(cells, durations, "stopwatch" if stopwatch else "clock")
        return None

    def _read_numbers(self, cells: Coded, unit: str | None = None) -> Numbers:
        asked = self.options.decimal
        return read_numbers(cells.values, asked or self.table.decimal, bool(asked), unit)

    def _numbers(self, cells: Coded, numbers: Numbers, unit: str | None = None) -> Column:
        column = self._convert.numbers(cells, numbers, unit)
        if numbers.mark and numbers.mark != self.table.decimal:
            self.table.decimals[self._name] = numbers.mark
        if self._convert.currency:
            self.table.currencies[self._name] = self._convert.currency
        return column

    def _holds_codes(self, cells: Coded, counts: Ints, present: int) -> bool:
        """Whether leading zeros or last digits matter here. An odd 07 among ages does not."""
        padded = list(map(is_code, cells.values))
        long = list(map(is_long_code, cells.values))
        if counts[padded].sum() + counts[long].sum() > (1 - MOSTLY) * present:
            return True
        code = max(compress(cells.values, padded), key=len, default="").strip()
        if len(code) > 2:
            self.notes.append(
                f"{quoted(self._name)} is read as categories, for the zero in {quoted(code)}."
            )
        return len(code) > 2

    def _categorical(self, cells: Coded, counts: Ints) -> Column | None:
        """A category that only test rows have comes after the known ones, as it does in scoring."""
        names = [category(cell) for cell in cells.values]
        known = sorted({name for name in compress(names, counts) if name is not None})
        present = counts[[name is not None for name in names]].sum()
        if not known:
            return self._leave_out("it has no values")
        if not self.chosen and present >= 10 and len(known) >= _NEARLY_UNIQUE * present:
            return self._leave_out(
                "nearly every row has its own value, as with names and ids; "
                "list it under categorical to use it"
            )
        self.limits.categories.check(len(known), f"categories in {quoted(self._name)}")
        self._convert.reject_long(cells, self.limits.cell_length)
        self.notes += spelling_notes(self._name, known)
        places = {name: float(i) for i, name in enumerate(known)}
        codes = np.array(
            [np.nan if name is None else places.get(name, len(known)) for name in names]
        )
        return Column(self._name, codes[cells.codes], "category", tuple(known))

    def _is_id(self, column: Column, values: Floats) -> bool:
        """For a column named like an id. One that repeats is used, with a note."""
        present = values[~np.isnan(values)]
        if has_fractions(present):
            return False
        distinct = np.count_nonzero(np.diff(np.sort(present))) + 1
        if distinct >= _NEARLY_UNIQUE * len(present):
            return column.type == "number" and not self.chosen and len(present) >= 10
        if distinct >= _MANY_IDS and not (self.options.group or self.options.n_estimators):
            self.notes.append(
                f"{quoted(self._name)} looks like an id that repeats; if its rows belong together, "
                "name it as the group, or the held-out figures may flatter the model."
            )
        return False

    def _leave_out(self, why: str) -> Column | None:
        self.notes[:] = [f"{quoted(self._name)} was left out: {why}."]
        return None


def _past_exact(numbers: Floats) -> bool:
    """Whether they may be codes that lost their last digits."""
    return bool(EXACT <= np.fmax.reduce(numbers) < np.inf)


def spelling_notes(name: str, known: list[str]) -> list[str]:
    spellings = defaultdict(list)
    for value in known:
        spellings[loosely(value).rstrip(".")].append(value)
    alike = [value for group in spellings.values() if len(group) > 1 for value in group]
    if not alike:
        return []
    return [
        f"{quoted(name)} has values that are spelt almost alike but kept apart: {listed(alike, 8)}."
    ]
