"""Decides a feature's type, once, from its whole training column."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from core.arrays import Bools
from core.errors import listed, quoted
from core.fit.dataset import Column
from service.cells.categories import category, loosely
from service.cells.dates import looks_like_date, read_dates
from service.cells.numbers import MISSING, is_code, read_numbers
from service.columns.convert import Converter, seconds
from service.formats.table import Cells, Coded, Table
from service.limits import Limits
from service.options.training import TrainOptions

# A column with this share of numbers, or of dates, is one; its other cells are mistakes.
MOSTLY = 0.95
_NEARLY_UNIQUE = 0.9
_MANY_IDS = 20
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|index|row_?names?|unnamed: \d+))$|[a-z]I[dD]$")


@dataclass
class Inference:
    """Types one column of `table`, looking only at the `kept` rows (None for all of them).

    `chosen` columns were asked for by name, so they are used even if they look like ids.
    """

    table: Table
    position: int
    name: str
    kept: Bools | None
    options: TrainOptions
    limits: Limits
    chosen: bool
    notes: list[str] = field(default_factory=list)

    def column(self, categorical: bool) -> Column | None:
        """The typed column, or None with a note that says why it is left out."""
        cells = self.table.coded(self.position) if categorical else self.table.cells(self.position)
        cells = only_rows(cells, self.kept)
        self.table.release(self.position)
        convert = Converter(self.name, "correct it, or list the column under categorical or ignore")
        if not isinstance(cells, Coded):
            numeric = cells.dtype == float
            values = convert.finite(cells) if numeric else seconds(cells)
            column: Column | None = Column(self.name, values, "number" if numeric else "date")
        else:
            column = None if categorical else self._ordered(cells, convert)
            column = column or self._categorical(cells)
        if column is None:
            return None
        if self.kept is not None:
            column = replace(column, values=column.read()[self.kept])
        if np.isnan(np.fmax.reduce(column.read())):
            return self._leave_out("it has no values")
        if column.type == "number" and not self.chosen and self._is_serial(column):
            return self._leave_out("it looks like an id; list it under features to use it")
        if self._is_repeated_id(column):
            self.notes.append(
                f"{quoted(self.name)} looks like an id that repeats; if its rows belong together, "
                "name it as the group, or the held-out figures may flatter the model."
            )
        if column.notation == "percent":
            self.notes.append(f"In {quoted(self.name)}, 12% is read as 12, not as 0.12.")
        return column

    def _ordered(self, cells: Coded, convert: Converter) -> Column | None:
        counts = cells.counts()
        if any(isinstance(cell, bool) for cell in cells.values):
            return None
        blank = [(category(cell) or "").lower() in MISSING for cell in cells.values]
        present = counts.sum() - counts[blank].sum()
        if not present:
            return None
        asked = self.options.decimal
        numbers = read_numbers(cells.values, asked or self.table.decimal, firm=bool(asked))
        strays = counts[numbers.strays].sum()
        if (
            strays == 1
            and present > 3
            and not self.table.typed
            and cells.codes[0] in numbers.strays
        ):
            fault = f"which is not a number; remove the row if it holds units, or {convert.advice}"
            raise convert.refuse(cells, numbers.strays, fault)
        if not np.nanmax(numbers.values % 1, initial=0) and self._holds_codes(cells, present):
            return None
        if strays <= (1 - MOSTLY) * present + 1e-9:
            if numbers.mark and numbers.mark != self.table.decimal:
                self.table.decimals[self.name] = numbers.mark
            return convert.numbers(cells, numbers)
        if strays < present / 2:
            self.notes.append(
                f"{quoted(self.name)} is read as categories, since {strays:,} of its cells, such "
                f"as {quoted(cells.values[numbers.strays[0]])}, are not numbers."
            )
        if counts[list(map(looks_like_date, cells.values))].sum() >= MOSTLY * present:
            dates = read_dates(cells.values, self.options.day_first)
            if counts[dates.strays].sum() < present / 2:
                return convert.dates(cells, dates)
        return None

    def _holds_codes(self, cells: Coded, present: int) -> bool:
        """Whether leading zeros mean something here. An odd 07 among ages does not."""
        padded = list(map(is_code, cells.values))
        if cells.counts()[padded].sum() > (1 - MOSTLY) * present:
            return True
        code = max(compress(cells.values, padded), key=len, default="").strip()
        if len(code) > 2:
            self.notes.append(
                f"{quoted(self.name)} is read as categories, for the zero in {quoted(code)}."
            )
        return len(code) > 2

    def _categorical(self, cells: Coded) -> Column | None:
        names = [category(cell) for cell in cells.values]
        known = sorted({name for name in names if name is not None})
        present = cells.counts()[[name is not None for name in names]].sum()
        if not self.chosen and present >= 10 and len(known) >= _NEARLY_UNIQUE * present:
            return self._leave_out(
                "nearly every row has its own value, as with names and ids; "
                "list it under categorical to use it"
            )
        self.limits.categories.check(len(known), f"categories in {quoted(self.name)}")
        self.notes += spelling_notes(self.name, known)
        places = {name: float(i) for i, name in enumerate(known)}
        codes = np.array([np.nan if name is None else places[name] for name in names])
        return Column(self.name, codes[cells.codes], "category", tuple(known))

    def _is_serial(self, column: Column) -> bool:
        values = column.read()
        if len(values) < 10 or not _ID_NAME.search(self.name) or (values % 1).any():
            return False
        return len(np.unique(values)) >= _NEARLY_UNIQUE * len(values)

    def _is_repeated_id(self, column: Column) -> bool:
        if self.options.group or self.options.n_estimators or not _ID_NAME.search(self.name):
            return False
        values = column.read()[~np.isnan(column.read())]
        distinct = len(np.unique(values))
        return not (values % 1).any() and _MANY_IDS <= distinct < _NEARLY_UNIQUE * len(values)

    def _leave_out(self, why: str) -> Column | None:
        self.notes[:] = [f"{quoted(self.name)} was left out: {why}."]
        return None


def only_rows(cells: Cells, kept: Bools | None) -> Cells:
    """The cells with all other rows emptied. Rows stay in place, so errors can number them."""
    if kept is None:
        return cells
    if isinstance(cells, Coded):
        return Coded(
            [*cells.values, None], np.where(kept, cells.codes, len(cells.values))
        ).compact()
    return np.where(kept, cells, np.array(None, cells.dtype))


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
