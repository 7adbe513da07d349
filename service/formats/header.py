"""Finds the row that names the columns, among the first rows of a CSV file or a sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from core.errors import InvalidInputError, listed
from service.cells.dates import looks_like_date
from service.cells.numbers import is_missing, is_number, read_number
from service.cells.text import fold
from service.formats.table import Wanted, numbered_names

HEAD_ROWS = 60

_DIGITS = re.compile(r"[0-9]")
# Enough to tell names from data by.
_SAMPLE_COLUMNS, _SAMPLE_CELLS = 50, 9


@dataclass(slots=True)
class Header:
    """The data begins at row `start`, below `skipped` rows of titles. `matches` counts the wanted
    names among `names`, which were made up if the file is `unnamed`."""

    names: list[str]
    start: int
    skipped: int
    matches: int
    unnamed: bool = False


def find_header(rows: list[list[str]], wanted: Wanted) -> Header:
    first = next((i for i, row in enumerate(rows) if not is_blank(row)), None)
    if first is None:
        raise InvalidInputError("The table is empty.")
    wanted.limits.columns.check(max(map(len, rows)), "columns")
    named = wanted.options.header
    index, matches = (first, 0) if named is False else _best_row(rows, wanted.names)
    if named is None and not matches and wanted.source and wanted.source.unnamed_columns:
        named = False
    if named is False:
        return Header(numbered_names(len(rows[first]), wanted), first, 0, 0, unnamed=True)
    return Header(rows[index], index + 1, sum(not is_blank(row) for row in rows[:index]), matches)


def is_blank(row: list[str]) -> bool:
    return not any(map(str.strip, row))


def _best_row(rows: list[list[str]], names: Sequence[str]) -> tuple[int, int]:
    """Which row is the header, and how many of the expected `names` it holds."""
    usual_file = names and "" not in rows[0] and len(rows[0]) == max(map(len, rows))
    if usual_file and (rows[0][: len(names)] == names or set(rows[0]).issuperset(names)):
        return 0, len(names)
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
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
    return found, len(names) if best[0] == len(expected) else best[0]


def refuse_data_as_header(rows: list[list[str]], header: Header, wanted: Wanted) -> None:
    """A model's own names need no such check."""
    if wanted.options.header is None and not wanted.source and _is_data(rows, header, wanted):
        raise InvalidInputError(
            f"The table seems to have no header, since the row {listed(header.names, 5)} is like "
            "the others. Set header=false, which names the columns column_1 to "
            f"column_{len(header.names)}, or header=true if that row does name them."
        )


def _is_data(rows: list[list[str]], header: Header, wanted: Wanted) -> bool:
    """Whether most of the header's cells are like the cells below them, and none is unlike."""
    names = rows[header.start - 1]
    others = [row for row in rows if len(row) == len(names) and row != names]
    below_data = header.start > 1 and _shape(rows[header.start - 2]) == _shape(names) != []
    asked = set(map(fold, wanted.names))
    numbers, recurring, words = [], 0, 0
    for i in [*range(len(names))[:_SAMPLE_COLUMNS], *range(len(names))[_SAMPLE_COLUMNS:][-1:]]:
        name, cells = names[i], [row[i].strip() for row in others if not is_missing(row[i])]
        if is_missing(name) or not cells:
            continue
        if is_value(name):
            numbers.append(name)
        elif name.strip() in cells:
            recurring += 1
        elif _holds_values(cells) or (fold(name) in asked and not below_data):
            return False
        else:
            words += 1
    return recurring + (0 if _counts_up(numbers) and not below_data else len(numbers)) > words


def is_value(cell: str) -> bool:
    return is_number(cell) or looks_like_date(cell)


def _holds_values(cells: list[str]) -> bool:
    return 2 * sum(map(is_value, cells[:_SAMPLE_CELLS])) > len(cells[:_SAMPLE_CELLS])


def _shape(row: list[str]) -> list[int]:
    return [i for i, cell in enumerate(row[:_SAMPLE_COLUMNS]) if is_value(cell)]


def _counts_up(names: list[str]) -> bool:
    """As 0, 1, 2 do, and years, months or wavelengths; a few numbers may rise by chance."""
    numbers = [read_number(name).point for name in names]
    if None in numbers:
        return len(names) > 1 and all(map(looks_like_date, names))
    known = [number or 0 for number in numbers]
    steps = {b - a for a, b in pairwise(known)}
    years = all(number in range(1800, 2200) for number in known)
    regular = steps == {1} or (len(steps) == 1 and len(names) > 2)
    return min(steps, default=1) > 0 and (regular or years or len(names) > 5)
