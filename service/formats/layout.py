"""Leaves out what people put among and under a table: blank rows, headers, totals and notes."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from core.arrays import Bools, Floats
from service.cells.numbers import read_numbers
from service.cells.text import fold
from service.formats.header import is_value
from service.formats.table import Wanted, check_shape
from service.formats.text_table import LaidOut

Batches = Callable[[], Iterable[LaidOut]]

NOTE_ROWS = 20
NOTES = "{} row(s) of notes under the table were skipped."
TITLES = "{} row(s) above the header were skipped."
_EMPTY = "{} empty row(s) at the end were skipped."
_ANSWERED = "{} empty row(s) were answered, so that the others keep their places."
_HEADERS = "{} repeat(s) of the header were skipped."
_TOTALS = "The last {} row(s) hold totals, and were skipped."

_TOTAL = re.compile(
    r"((grand |sub)?totals?|totale|totaal|sum|summe|suma|gesamt\w*|somme|итого|合计|总计|合計)"
    r"\b.{0,20}"
)
# Totals may be followed by so many rows of averages and footnotes.
_FOOTER_ROWS = 3
_LABEL_COLUMNS = 100
# "Source: ...", "* provisional".
_CAPTION = re.compile(r"[^\W\d][\w ]{0,20}: |[*#†] ?[^\W\d].* ")


def trim(read: Batches, skipped: Counter[str], wanted: Wanted) -> Iterator[LaidOut]:
    """The batches that `read` gives, with only their data, numbered, and saying what was left out.

    `skipped` counts rows by the sentence that reports them.
    """
    first_row = 0
    for index, table in enumerate(_without_empty_end(read(), skipped)):
        table.first_row = first_row
        is_wide = len(table.names) > 1
        if is_wide and (table.n_rows > 1 or not wanted.every_row):
            if not wanted.every_row:
                _drop(table, _empty_rows(table))
            skipped[_HEADERS] += _drop(table, _repeated_headers(table))
        if table.last and table.n_rows > 1:
            skipped[_EMPTY] += _drop_empty_end(table)
            earlier = partial(_first_batches, read, index)
            skipped[_TOTALS] += _drop_from(table, _first_of_totals(table, earlier, wanted))
            skipped[NOTES] += _drop_from(table, _first_note(table, wanted))
            skipped[_EMPTY] += _drop_empty_end(table)
        if is_wide and wanted.every_row and table.n_rows > 1:
            skipped[_ANSWERED] += int(_empty_rows(table).sum())
        first_row += table.n_rows
        check_shape(wanted.limits, first_row, len(table.names))
        table.notes = table.notes + [note.format(n) for note, n in skipped.items() if n]
        yield table


def _first_batches(read: Batches, count: int) -> Iterable[LaidOut]:
    return islice(read(), count)


def _without_empty_end(tables: Iterable[LaidOut], skipped: Counter[str]) -> Iterator[LaidOut]:
    """Dropping any empty rows but the last ones would move later answers up.

    Batches of nothing else wait, one standing for each size, until it is known what follows them.
    """
    held: LaidOut | None = None
    empty: list[LaidOut] = []
    for table in tables:
        if held and _empty_end(table) == table.n_rows and len(table.names) > 1:
            empty.append(next((e for e in empty if e.n_rows == table.n_rows), table))
            continue
        yield from map(replace, [held, *empty]) if held else ()
        held, empty = table, []
    if held:
        skipped[_EMPTY] += sum(table.n_rows for table in empty)
        held.last = True
        yield held


def _drop_empty_end(table: LaidOut) -> int:
    count = _empty_end(table) if len(table.names) > 1 else 0
    return _drop_from(table, table.n_rows - count) if count < table.n_rows else 0


def _empty_end(table: LaidOut) -> int:
    """How many rows at the end are empty."""
    if not table.n_rows or _filled(table.row(table.n_rows - 1)):
        return 0
    return int(np.logical_and.accumulate(_empty_rows(table)[::-1]).sum())


def _empty_rows(table: LaidOut) -> Bools:
    return _rows_equal_to(table, [""] * len(table.names))


def _drop_from(table: LaidOut, row: int) -> int:
    return _drop(table, np.arange(table.n_rows) >= row)


def _drop(table: LaidOut, rows: Bools) -> int:
    if count := int(np.count_nonzero(rows)):
        table.keep(~rows)
    return count


def _filled(row: list[Any]) -> list[int]:
    return [i for i, cell in enumerate(row) if cell is not None and str(cell).strip()]


def _rows_equal_to(table: LaidOut, cells: list[str]) -> Bools:
    rows = np.ones(table.n_rows, bool)
    for column, cell in enumerate(cells):
        rows &= table.equals(column, cell.strip())
        if not rows.any():
            break
    return rows


def _repeated_headers(table: LaidOut) -> Bools:
    """Where files were joined. If a name is also a cell elsewhere, such rows are data."""
    rows = _rows_equal_to(table, table.names)
    elsewhere = (table.equals(i, name.strip())[~rows] for i, name in enumerate(table.names) if name)
    return rows & (rows.any() and not any(cells.any() for cells in elsewhere))


def _first_note(table: LaidOut, wanted: Wanted) -> int:
    """Notes are the last rows, if they are mostly empty and hold only words new to their columns.

    A row that awaits an answer may hold only a town or a name, so there it takes a sentence.
    """
    first, width, most_words = table.n_rows, len(table.names), 0
    for row in range(table.n_rows - 1, max(0, table.n_rows - 1 - NOTE_ROWS), -1):
        cells = table.row(row)
        texts = {i: str(cells[i]).strip() for i in _filled(cells)}
        if not texts:
            continue
        left = min(texts)
        caption = bool(_CAPTION.match(texts[left]))
        # A caption's commas may spread it over the row.
        if 2 * len(texts) > width and (not caption or np.isnan(_numbers(table, left)[:row]).all()):
            break
        if any(is_value(text) or table.equals(i, text)[:row].any() for i, text in texts.items()):
            break
        first = row
        most_words = max(most_words, 3 * caption, *(len(text.split()) for text in texts.values()))
    enough = 3 if wanted.every_row else 2 if width == 2 else 1
    return first if most_words >= enough else table.n_rows


def _first_of_totals(table: LaidOut, earlier: Batches, wanted: Wanted) -> int:
    """Of a row that has a sum of those above and says so, or is the last and has only sums.

    A row that awaits an answer may equal the sums by chance, so there it must say so.
    """
    for row in range(max(2, table.n_rows - 1 - _FOOTER_ROWS), table.n_rows):
        cells = table.row(row)
        words = (cell for cell in cells[:_LABEL_COLUMNS] if isinstance(cell, str))
        labelled = any(_TOTAL.fullmatch(fold(word)) for word in words)
        if not labelled and (wanted.every_row or not 5 <= row == table.n_rows - 1):
            continue
        found = read_numbers(cells, table.decimal)
        numbers = np.flatnonzero(~np.isnan(found.values)).tolist()
        if not labelled and (len(cells) < 2 or len(numbers) <= len(found.strays)):
            continue
        if _holds_sums(table, row, numbers, earlier, any if labelled else all):
            return row
    return table.n_rows


def _holds_sums(
    table: LaidOut,
    row: int,
    columns: list[int],
    earlier: Batches,
    enough: Callable[[Iterable[bool]], bool],
) -> bool:
    def dwarfs_others(column: int) -> bool:
        sizes = np.abs(np.nan_to_num(_numbers(table, column)))
        return bool(sizes[row] > 2 * sizes[:row].max())

    def is_sum(column: int) -> bool:
        values = _numbers(table, column)
        total = np.nansum(values[:row]) + sums[column]
        several = table.first_row or np.count_nonzero(np.abs(values[:row]) > 0) > 1
        return bool(several and np.isclose(total, values[row], rtol=1e-4, atol=0))

    sums = np.zeros(len(table.names))
    with np.errstate(all="ignore"):
        if table.first_row:
            # Earlier batches are gone, and are read again only for a row that stands out.
            if enough is all and not any(map(dwarfs_others, columns[:8])):
                return False
            for batch in earlier():
                sums[columns] += [np.nansum(_numbers(batch, i)) for i in columns]
        return enough(map(is_sum, columns))


def _numbers(table: LaidOut, column: int) -> Floats:
    """NaN where a cell is no number."""
    values = table.plain(column)
    if values is not None and values.dtype == float:
        return values
    cells = table.coded(column)
    return read_numbers(cells.values, table.decimal).values[cells.codes]
