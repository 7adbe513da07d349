"""A sheet of an xlsx, xls or ods workbook as a table."""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetVisibleEnum

from core.errors import InvalidInputError, listed, quoted
from service.cells.categories import category
from service.cells.numbers import read_number
from service.formats.header import HEAD_ROWS, Header, find_header, refuse_data_as_header
from service.formats.layout import TITLES, trim
from service.formats.table import Wanted
from service.formats.text_table import LaidOut, TextTable
from service.formats.workbook_survey import Range, Survey, check_grid, survey
from service.runtime.spool import Body, Stream

Grid = list[list[Any]]

_THREE_DECIMALS = re.compile(r"-?[0-9]{1,3}\.[0-9]{3}")


def read_workbook(data: Body, wanted: Wanted) -> Iterator[LaidOut]:
    try:
        surveyed = survey(data, wanted.limits)
        book = CalamineWorkbook.from_filelike(Stream(data))
        name, grid, merged = _choose_sheet(book, surveyed, wanted)
    except PasswordError:
        raise InvalidInputError("The workbook has a password; save it without one.") from None
    except (
        *(zipfile.BadZipFile, zlib.error, ParseError, CalamineError),
        *(RuntimeError, EOFError, LookupError, ValueError, OverflowError),
    ):
        raise InvalidInputError("The file is a damaged xlsx, xls or ods workbook.") from None
    header = _header(grid, wanted)
    refuse_data_as_header(_head(grid), header, wanted)
    _refuse_formulas(surveyed.uncomputed.get(name, []), header, wanted)
    _carry_over(grid, [r for r in merged if r[0][0] >= header.start], wanted)
    rows = _as_text(grid[header.start :])
    table = TextTable(header.names, len(rows), False, rows=rows, errors={} if wanted.mark else None)
    table.unnamed_columns = len(header.names) if header.unnamed else None
    if len(book.sheet_names) > 1 and not wanted.options.sheet:
        table.notes.append(f"The sheet {quoted(name)} was read; set sheet for another.")
    return trim(lambda: [table], Counter({TITLES: header.skipped}), wanted)


def _choose_sheet(
    book: CalamineWorkbook, surveyed: Survey, wanted: Wanted
) -> tuple[str, Grid, list[Range]]:
    """The sheet that was asked for, or else the first visible one with the most wanted names.

    Its grid and its merged ranges count from the first row and column that are used.
    """
    asked = wanted.options.sheet
    if asked and asked not in book.sheet_names:
        raise InvalidInputError(
            f"There is no sheet {quoted(asked)}, only {listed(book.sheet_names)}."
        )
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    chosen, most = None, -1
    for name in [asked] if asked else visible:
        surveyed.check(name)
        sheet = book.get_sheet_by_name(name, load_merged_cells=surveyed.merged is None)
        check_grid(wanted.limits, sheet.height, sheet.width)
        head = sheet.to_python(nrows=HEAD_ROWS)
        if any(cell != "" for row in head for cell in row):
            if (matches := _header(head, wanted).matches) > most:
                chosen, most = (name, sheet), matches
            if matches == len(wanted.names):
                break
    if not chosen:
        raise InvalidInputError("The table is empty.")
    name, sheet = chosen
    top, left = sheet.start or (0, 0)
    merged = sheet.merged_cell_ranges if surveyed.merged is None else surveyed.merged.get(name, [])
    surveyed.uncomputed[name] = [(r, c - left) for r, c in surveyed.uncomputed.get(name, [])]
    shifted = [((a - top, b - left), (c - top, d - left)) for (a, b), (c, d) in merged]
    return name, sheet.to_python(), shifted


def _header(grid: Grid, wanted: Wanted) -> Header:
    return find_header(_head(grid), wanted)


def _head(grid: Grid) -> list[list[str]]:
    return [list(map(_text, row)) for row in grid[:HEAD_ROWS]]


def _refuse_formulas(cells: list[tuple[int, int]], header: Header, wanted: Wanted) -> None:
    used = set(wanted.used(header.names))
    for row, column in cells:
        if column in used:
            raise InvalidInputError(
                f"The column {quoted(header.names[column])} has a formula with no stored value in "
                f"the sheet's row {row + 1}; open it in a spreadsheet program and save it."
            )


def _carry_over(grid: Grid, merged: list[Range], wanted: Wanted) -> None:
    """A merged range stores its value in its first cell alone."""
    filled = 0
    for (top, left), (bottom, right) in merged:
        rows, right = grid[top : bottom + 1], min(right + 1, len(grid[0]))
        # What is alone in its row and spread along it is a heading or a note, not many cells.
        if not rows or not 0 <= left < right or (top == bottom and _is_lone(rows[0], left, right)):
            continue
        filled += len(rows) * (right - left)
        check_grid(wanted.limits, filled, 1)
        value = rows[0][left]
        for row in rows:
            row[left:right] = [value] * (right - left)


def _is_lone(row: list[Any], left: int, right: int) -> bool:
    return all(cell == "" for cell in row[:left] + row[right:])


def _as_text(grid: Grid) -> list[list[str]]:
    rows = [list(map(_text, row)) for row in grid]
    with_commas = {i for row in rows if "," in "".join(row) for i, c in enumerate(row) if "," in c}
    for i in with_commas:
        if any(read_number(cell).comma for cell in {row[i] for row in rows} if "," in cell):
            # Beside the text 1,5 the number 1.234 must not pass for one with a thousands separator.
            for row, cells in zip(rows, grid, strict=True):
                if isinstance(cells[i], float) and _THREE_DECIMALS.fullmatch(row[i]):
                    row[i] += "0"
    return rows


def _text(cell: Any) -> str:
    """A cell as a CSV export would have it, but with no digit lost."""
    if type(cell) is float and not cell.is_integer():
        return repr(cell)
    return cell if isinstance(cell, str) else category(cell) or ""
