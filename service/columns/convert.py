"""Converts a column's cells to a known type, or names the cells that stand in the way."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Bools, Floats
from core.errors import quoted
from core.fit.dataset import Column
from core.model.notation import Notation, Written
from service.cells.dates import Dates, read_dates
from service.cells.durations import Durations, read_durations
from service.cells.numbers import Numbers, read_numbers
from service.cells.text import tidy
from service.formats.table import Coded, Table
from service.limits import Limit

DAY_FIRST: dict[Notation | None, bool] = {"day_first": True, "month_first": False}


@dataclass(slots=True)
class Converter:
    """For the column at `place`. `advice` completes the message about a cell of the wrong kind.

    All but the `kept` rows are taken as empty. They stay in place, so errors can number them.
    `currency` is the sign that the numbers have, once it is known.
    """

    table: Table
    place: int
    kept: Bools | None = None
    advice: str = "correct it, or leave it empty"
    currency: str | None = None

    @property
    def name(self) -> str:
        return tidy(self.table.names[self.place])

    def plain(self) -> NDArray[Any] | None:
        cells = self.table.plain(self.place)
        if cells is None or self.kept is None:
            return cells
        return np.where(self.kept, cells, np.array(None, cells.dtype))

    def coded(self) -> Coded:
        cells = self.table.coded(self.place)
        if self.kept is None:
            return cells
        codes = np.where(self.kept, cells.codes, len(cells.values))
        return Coded([*cells.values, None], codes).compact()

    def like(self, known: Written, decimal: str | None, day_first: bool | None) -> Column:
        """The column, read as the ordered one that is `known` was."""
        if known.type == "date":
            moments = self.plain()
            if moments is not None and moments.dtype != float:
                return self.from_plain(moments)
            cells = self.coded()
            return self.dates(cells, read_dates(cells.values, day_first))
        if known.notation in ("clock", "stopwatch"):
            # A program may send the seconds themselves; in a file, a bare number could be anything.
            seconds = self.plain() if self.table.typed else None
            if seconds is not None and seconds.dtype == float:
                return self.from_plain(seconds)
            cells = self.coded()
            read = read_durations(cells.values, known.notation == "stopwatch")
            return self.durations(cells, read, known.notation)
        return self.as_numbers(decimal, True, known.unit)

    def as_numbers(
        self, decimal: str | None, firm: bool = False, unit: str | None = None
    ) -> Column:
        # In such a file, every point would be taken for a decimal one.
        overruled = self.table.separator and (self.table.decimal, decimal) == (".", ",")
        numbers = None if overruled else self.plain()
        if numbers is not None and numbers.dtype == float:
            return self.from_plain(numbers)
        cells = self.coded()
        return self.numbers(cells, read_numbers(cells.values, decimal, firm, unit), unit)

    def from_plain(self, cells: NDArray[Any]) -> Column:
        if cells.dtype != float:
            return Column(
                self.name, np.where(np.isnat(cells), np.nan, cells.view(np.int64)), "date"
            )
        if (infinite := np.isinf(cells)).any():
            self.reject_values(cells, infinite, "which is not a finite number")
        return Column(self.name, cells)

    def numbers(self, cells: Coded, read: Numbers, unit: str | None = None) -> Column:
        kind = f"a number of {unit}" if unit else "a number"
        self.reject(cells, read.strays, f"which is not {kind}; {self.advice}")
        self.reject(
            cells,
            read.doubtful,
            "which is ambiguous, as its mark may be decimal or for thousands; "
            "set decimal to '.' or ',', and write the column's numbers alike",
        )
        infinite = np.flatnonzero(np.isinf(read.values)).tolist()
        self.reject(cells, infinite, "which is not a finite number")
        # A bare number may share a column with one currency, but beside 12% it could be 0.12.
        signs = [sign for sign in read.signs if sign or "%" in read.signs]
        usual = unit or self.currency or next(iter(signs), "")
        if others := [i for sign in signs if sign != usual for i in read.signs[sign]]:
            shown = quoted(cells.values[read.signs[usual][0]]) if usual in signs else None
            fault = f"that of {shown}; write them alike" if shown else f"{usual}, as in training"
            self.reject(cells, others, f"whose unit is not {fault}")
        self.currency = usual if usual not in ("", "%", unit) else None
        notation: Notation | None = "percent" if usual == "%" else None
        return Column(self.name, read.values[cells.codes], "number", notation=notation, unit=unit)

    def dates(self, cells: Coded, read: Dates) -> Column:
        order: Notation = "day_first" if read.day_first else "month_first"
        notation = None if read.day_first is None else order
        which = f" with the {order.replace('_', ' ')}" if notation else ""
        self.reject(cells, read.strays, f"which is not a date{which}; {self.advice}")
        self.reject(
            cells,
            read.doubtful,
            "which is ambiguous, as day, month or year may come first; "
            "set day_first to true or false, or write dates like 2024-03-17",
        )
        return Column(self.name, read.values[cells.codes], "date", notation=notation)

    def durations(self, cells: Coded, read: Durations, notation: Notation) -> Column:
        self.reject(cells, read.strays, f"which is not a time like 02:05; {self.advice}")
        return Column(self.name, read.values[cells.codes], "number", notation=notation)

    def reject_long(self, cells: Coded, limit: Limit) -> None:
        long = [i for i, c in enumerate(cells.values) if isinstance(c, str) and len(c) > limit.most]
        fault = f"which is longer than the limit of {limit.most:,} characters ({limit.variable})"
        self.reject(cells, long, fault)

    def reject(self, cells: Coded, values: list[int], fault: str) -> None:
        """The rows that hold any of the `values`, given by position."""
        if values:
            rows = cells.holds(values)
            self.table.reject_cells(self.place, rows, lambda i: cells.values[cells.codes[i]], fault)

    def reject_values(self, values: Floats, rows: Bools, fault: str) -> None:
        def shown(row: int) -> str:
            return "" if np.isnan(values[row]) else f"{values[row]:.12g}"

        self.table.reject_cells(self.place, rows, shown, fault)
