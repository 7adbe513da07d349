"""Converts a column's cells to a known type, or names the cell that stands in the way."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.errors import InvalidInputError
from core.fit.dataset import Column
from core.model.notation import Notation
from service.cells.dates import Dates
from service.cells.numbers import Numbers
from service.formats.table import Coded, cell_error


@dataclass(frozen=True)
class Converter:
    """`advice` completes the message about a cell of the wrong kind."""

    name: str
    advice: str = "correct it, or leave it empty"

    def finite(self, values: Floats) -> Floats:
        if (infinite := np.isinf(values)).any():
            row = int(infinite.argmax())
            raise cell_error(self.name, row, values[row], "which is not a finite number")
        return values

    def numbers(self, cells: Coded, read: Numbers) -> Column:
        if read.strays:
            raise self.refuse(cells, read.strays, f"which is not a number; {self.advice}")
        if read.doubtful:
            fault = "which is ambiguous, as its mark may be decimal or for thousands; set decimal"
            raise self.refuse(
                cells, read.doubtful, f"{fault} to '.' or ',', and write the column's numbers alike"
            )
        if len(infinite := np.flatnonzero(np.isinf(read.values))):
            raise self.refuse(cells, infinite.tolist(), "which is not a finite number")
        # A bare number may share a column with one currency, but beside 12% it could be 0.12.
        signs = [sign for sign in read.units if sign or "%" in read.units]
        if len(signs) > 1:
            one, other = sorted(read.units[sign] for sign in signs)[:2]
            fault = f"whose unit is not that of '{cells.values[one]}'; write them alike"
            raise self.refuse(cells, [other], fault)
        notation: Notation | None = "percent" if "%" in read.units else None
        return Column(self.name, read.values[cells.codes], "number", notation=notation)

    def dates(self, cells: Coded, read: Dates) -> Column:
        if read.strays:
            raise self.refuse(cells, read.strays, f"which is not a date; {self.advice}")
        if read.doubtful:
            fault = (
                "which is ambiguous, as day, month or year may come first; "
                "set day_first to true or false, or write dates like 2024-03-17"
            )
            raise self.refuse(cells, read.doubtful, fault)
        order: Notation = "day_first" if read.day_first else "month_first"
        notation = None if read.day_first is None else order
        return Column(self.name, read.values[cells.codes], "date", notation=notation)

    def refuse(self, cells: Coded, values: list[int], fault: str) -> InvalidInputError:
        row = cells.first_row(values)
        return cell_error(self.name, row, cells.values[cells.codes[row]], fault)


def seconds(moments: np.ndarray) -> Floats:
    return np.where(np.isnat(moments), np.nan, moments.view(np.int64))
