"""A workbook's sheet as a table."""

import io
import re
import zipfile
import zlib
from itertools import pairwise
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from core.errors import InvalidInputError, listed, quoted
from service.cells.categories import category
from service.cells.numbers import read_number
from service.cells.text import tidy
from service.formats.arrow_table import ArrowTable
from service.formats.layout import HEAD_ROWS, find_header, trim
from service.formats.table import Wanted, check_shape

Grid = list[list[Any]]

# A cell element that is not self-closing, and so may have a value.
_CELL = re.compile(rb"""\br=["']([A-Z]{1,3})([0-9]{1,9})["'][^<>]*(?<!/)>""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[ />]")
_SHARED_CELL = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>([0-9]{1,9})""")
# By calamine, by Python and by Arrow.
_TEXT_COPIES = 3
_THREE_DECIMALS = re.compile(r"-?[0-9]{1,3}\.[0-9]{3}")


def read_xlsx(data: bytes, wanted: Wanted) -> ArrowTable:
    try:
        _check_size(data, wanted)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet, grid = _choose_sheet(book, wanted)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, CalamineError):
        raise InvalidInputError(
            "The file is a damaged xlsx workbook, or another kind of zip."
        ) from None
    check_shape(wanted.limits, len(grid), len(grid[0]))
    head = _head(grid)
    index, _ = find_header(head, wanted.names)
    rows = grid[index + 1 :]
    columns = [_column([row[i] for row in rows]) for i in range(len(grid[0]))]
    table = ArrowTable(list(map(tidy, head[index])), len(rows), typed=False, columns=columns)
    if len(book.sheet_names) > 1 and not wanted.options.sheet:
        table.notes.append(f"The sheet {quoted(sheet)} was read; set sheet for another.")
    return trim(table, sum(any(row) for row in head[:index]), wanted.every_row)


def _check_size(data: bytes, wanted: Wanted) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        wanted.limits.body_bytes.check(size, "bytes after decompression")
        shared = b"".join(
            archive.read(n) for n in archive.namelist() if "sharedstrings" in n.lower()
        )
        starts = [entry.start() for entry in _SHARED_TEXT.finditer(shared)]
        lengths = dict(enumerate(b - a for a, b in pairwise([*starts, len(shared)])))
        for name in archive.namelist():
            if "sheet" in name.lower() and name.endswith(".xml"):
                sheet = archive.read(name)
                # Text is stored once, but unpacked for each cell that has it.
                size = sum(lengths.get(int(index), 0) for index in _SHARED_CELL.findall(sheet))
                wanted.limits.body_bytes.check(size * _TEXT_COPIES, "bytes after decompression")
                # A sheet is read as a full grid, so a far-off cell costs as much as all before it.
                cells = _CELL.findall(sheet) or [(b"A", b"0")]
                letters = max({letters for letters, _ in cells}, key=lambda s: (len(s), s))
                width = sum((c - 64) * 26**i for i, c in enumerate(reversed(letters)))
                check_shape(wanted.limits, max(int(row) for _, row in cells), width)


def _choose_sheet(book: CalamineWorkbook, wanted: Wanted) -> tuple[str, Grid]:
    """The sheet that was asked for, or else the first with a column that is needed."""
    name = wanted.options.sheet
    if name and name not in book.sheet_names:
        raise InvalidInputError(
            f"There is no sheet {quoted(name)}, only {listed(book.sheet_names)}."
        )
    fallback = None
    for sheet in [name] if name else book.sheet_names:
        if grid := book.get_sheet_by_name(sheet).to_python():
            if find_header(_head(grid), wanted.names)[1]:
                return sheet, grid
            fallback = fallback or (sheet, grid)
    if not fallback:
        raise InvalidInputError("The table is empty.")
    return fallback


def _head(grid: Grid) -> list[list[str]]:
    return [list(map(_text, row)) for row in grid[:HEAD_ROWS]]


def _column(cells: list[Any]) -> Any:
    texts = list(map(_text, cells))
    if any(read_number(cell).comma for cell in set(texts) if "," in cell):
        # Beside the text 1,5 the number 1.234 must not pass for one with a thousands separator.
        texts = [
            text + "0" if isinstance(cell, float) and _THREE_DECIMALS.fullmatch(text) else text
            for cell, text in zip(cells, texts, strict=True)
        ]
    return pa.chunked_array([texts], pa.string())


def _text(cell: Any) -> str:
    """A cell as a CSV export would have it, but with no digit lost."""
    return cell if isinstance(cell, str) else category(cell) or ""
