"""Finds the table among what people put around it: titles, blank rows and totals."""

import re
from collections.abc import Sequence
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Bools
from core.errors import InvalidInputError
from service.cells.numbers import read_numbers
from service.cells.text import fold
from service.formats.arrow_table import ArrowTable
from service.formats.table import Coded

HEAD_ROWS = 60

_DIGITS = re.compile(r"[0-9]")
_TOTAL = re.compile(
    r"((grand |sub)?totals?|totale|totaal|sum|summe|suma|gesamt\w*|somme|итого|合计|总计|合計)"
    r"\b.{0,20}"
)
# Totals may be followed by so many rows of averages and footnotes.
_FOOTER_ROWS = 3


def find_header(rows: list[list[str]], names: Sequence[str]) -> tuple[int, int]:
    """Which of the first rows is the header, and how many of the expected `names` it holds."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InvalidInputError("The table is empty.")
    usual, expected = median(filter(None, filled)), set(map(fold, names))
    best, found = (-1, False), 0
    for index, row in enumerate(rows):
        cells = set(map(fold, row)) - {""}
        rank = (len(cells & expected), 2 * filled[index] > usual)
        if cells and rank > best:
            best, found = rank, index
        # Below a row that names every column, a cell that equals a name is only data.
        whole = len(cells) == len(row) == max(filled) > 2 and not any(map(_DIGITS.match, cells))
        if whole or best == (len(expected), True):
            break
    return found, best[0]


def trim(table: ArrowTable, rows_above: int, every_row: bool) -> ArrowTable:
    """Drop the rows that are not data, and say what was left out where it could matter."""
    if rows_above:
        table.notes.append(f"{rows_above} row(s) above the header were skipped.")
    if len(table.columns) > 1:
        blank = _rows_equal_to(table, [""] * len(table.names))
        if every_row and blank.any():
            # Dropping any but the last ones would move later answers up.
            blank = np.logical_and.accumulate(blank[::-1])[::-1] & ~blank.all()
        _drop(table, blank, "{} empty row(s) at the end were skipped." if every_row else "")
        _drop(table, _repeated_headers(table), "{} repeat(s) of the header were skipped.")
    for row in range(max(2, table.n_rows - 1 - _FOOTER_ROWS), table.n_rows):
        if _holds_totals(table, row):
            _drop(
                table,
                np.arange(table.n_rows) >= row,
                "The last {} row(s) hold totals, and were skipped.",
            )
            break
    return table


def _drop(table: ArrowTable, rows: Bools, note: str) -> None:
    if count := int(np.count_nonzero(rows)):
        table.notes += [note.format(count)] if note else []
        table.columns = [column.filter(~rows) for column in table.columns]
        table.n_rows -= count


def _rows_equal_to(table: ArrowTable, cells: list[str]) -> Bools:
    rows = np.ones(table.n_rows, bool)
    # Columns of numbers go first, as the quickest to rule rows out by.
    for i in sorted(range(len(cells)), key=lambda i: table.columns[i].type == pa.string()):
        rows &= _equal(table.columns[i], cells[i])
        if not rows.any():
            break
    return rows


def _equal(column: Any, cell: str) -> Bools:
    if column.type == pa.string():
        return np.asarray(pc.equal(pc.utf8_trim_whitespace(column), cell))
    return np.zeros(len(column), bool) if cell else np.asarray(column.is_null())


def _repeated_headers(table: ArrowTable) -> Bools:
    """Where files were joined. If a name is also a cell elsewhere, such rows are data."""
    rows = _rows_equal_to(table, table.names)
    named = ((c, name) for c, name in zip(table.columns, table.names, strict=True) if name)
    return rows & (rows.any() and not any(_equal(c, name)[~rows].any() for c, name in named))


def _holds_totals(table: ArrowTable, row: int) -> bool:
    """Whether a row has a sum of those above and says so, or is the last and has only sums."""
    is_last = row == table.n_rows - 1
    # The word for totals stands at the left.
    words = [column[row].as_py() for column in table.columns[: None if is_last else 8]]
    labelled = any(isinstance(cell, str) and _TOTAL.fullmatch(fold(cell)) for cell in words)
    if not labelled and not (is_last and row >= 5):
        return False
    cells = words if is_last else [column[row].as_py() for column in table.columns]
    read = read_numbers(cells, table.decimal)
    numbers, texts = np.flatnonzero(~np.isnan(read.values)).tolist(), len(read.strays)

    def is_sum(column: int) -> bool:
        values = table.cells(column)
        if isinstance(values, Coded):
            values = read_numbers(values.values, table.decimal).values[values.codes]
        if values.dtype != float or np.count_nonzero(np.abs(values[:row]) > 0) < 2:
            return False
        with np.errstate(all="ignore"):
            return bool(np.isclose(np.nansum(values[:row]), values[row], rtol=1e-4, atol=0))

    if labelled:
        return any(map(is_sum, numbers))
    return len(cells) > 1 and len(numbers) > texts and all(map(is_sum, numbers))
