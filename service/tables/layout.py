"""Finds the table among what people put around it: titles, blank rows and totals."""

import re
from collections.abc import Sequence
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.errors import InvalidInputError
from service.tables.arrow_table import ArrowTable
from service.tables.numbers import read_numbers
from service.tables.table import Coded, fold

HEAD_ROWS = 60

_TOTAL = re.compile(r"((grand |sub)?totals?|totale|sum|summe|gesamt|somme|итого|合计|总计|合計):?")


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
        whole = len(cells) == len(row) == max(filled) > 2
        if whole or best == (len(expected), True):
            break
    return found, best[0]


def trim(table: ArrowTable, rows_above: int) -> ArrowTable:
    """Drop blank rows and a row of totals, and say what was left out where it could matter."""
    if rows_above:
        table.notes.append(f"{rows_above} row(s) above the header were skipped.")
    _drop_blank_rows(table)
    if _ends_in_totals(table):
        table.notes.append("The last row holds totals, and was skipped.")
        table.n_rows -= 1
        table.columns = [column.slice(0, table.n_rows) for column in table.columns]
    return table


def _drop_blank_rows(table: ArrowTable) -> None:
    if len(table.columns) < 2:
        return
    blank = np.ones(table.n_rows, bool)
    for column in table.columns:
        is_text = column.type == pa.string()
        empty = pc.equal(pc.utf8_trim_whitespace(column), "") if is_text else column.is_null()
        blank &= empty.to_numpy()
        if not blank.any():
            return
    kept = np.flatnonzero(~blank)
    # Rows after a skipped one move up, which matters to whoever lines answers up with rows.
    if len(kept) and (inside := int(kept[-1]) + 1 - len(kept)):
        table.notes.append(f"{inside} blank row(s) between the rows of the table were skipped.")
    table.columns = [column.filter(~blank) for column in table.columns]
    table.n_rows = len(kept)


def _ends_in_totals(table: ArrowTable) -> bool:
    """Whether the last row has a sum of its column and says so, or is nothing but sums."""
    if table.n_rows < 3:
        return False
    last = [column[-1].as_py() for column in table.columns]
    labelled = any(isinstance(cell, str) and _TOTAL.fullmatch(fold(cell)) for cell in last)
    numbers = np.flatnonzero(np.abs(read_numbers(last, table.decimal).values) > 0).tolist()

    def is_sum(column: int) -> bool:
        cells = table.cells(column)
        if isinstance(cells, Coded):
            cells = read_numbers(cells.values, table.decimal).values[cells.codes]
        if cells.dtype != float or np.count_nonzero(np.abs(cells) > 0) < 3:
            return False
        with np.errstate(all="ignore"):
            return bool(np.isclose(np.nansum(cells[:-1]), cells[-1], rtol=1e-4, atol=0))

    if labelled:
        return any(map(is_sum, numbers))
    return table.n_rows > 5 and len(numbers) > 1 and all(map(is_sum, numbers))
