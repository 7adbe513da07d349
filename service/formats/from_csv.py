"""Delimited text as a table, in batches.

Arrow parses the slabs that are regular. The standard library parses the others, which it can tell
more about, and small files, for which it is the quicker.
"""

import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from core.errors import InvalidInputError
from service.cells.numbers import is_number
from service.formats.csv_head import Head, read_head, split_lines
from service.formats.csv_text import LEGACY, Decoded, count_lines, refuse_open_quote, slabs
from service.formats.header import HEAD_ROWS, is_blank
from service.formats.layout import NOTE_ROWS, NOTES, TITLES, trim
from service.formats.table import Wanted, check_shape
from service.formats.text_table import LaidOut, TextTable
from service.runtime.spool import Body, blocks

_SMALL_BYTES = 16 << 10
_SMALL_LINES = 64
_HEAD_BYTES = 8 << 20
_SLAB_BYTES = 4 << 20
_SLAB_BYTES_A_COLUMN = 4 << 10


def is_small(data: Body) -> bool:
    """Whether a file is read without Arrow."""
    return isinstance(data, bytes) and (
        len(data) <= _SMALL_BYTES or count_lines(data) <= _SMALL_LINES
    )


def read_csv(data: Body, wanted: Wanted) -> Iterator[LaidOut]:
    text, start = Decoded(data, wanted), b""
    for block in text:
        start += block
        if len(start) >= _HEAD_BYTES or count_lines(start) >= HEAD_ROWS:
            break
    lines = start.splitlines(keepends=True)[:HEAD_ROWS] or [b""]
    head = read_head(lines, wanted)
    _check_length(data, lines, head, wanted)
    skipped = Counter({TITLES: head.header.skipped})
    file = _File(text, sum(map(len, lines[: head.lines_above])), head, wanted, skipped)
    return trim(file.small if is_small(data) else file.batches, skipped, wanted)


@dataclass(slots=True)
class _File:
    """Its data begins at the byte `start` of `text`."""

    text: Decoded
    start: int
    head: Head
    wanted: Wanted
    skipped: Counter[str]

    def small(self) -> Iterator[LaidOut]:
        head, data = self.head, b"".join(self._data())
        rows, errors = head.rows, dict[int, str]()
        # If each line was a regular row of the head, there is no more to learn from it.
        lines = count_lines(data.rstrip(b"\r\n")) + 1
        if head.even < 1 or len(rows) != lines or len(data) > _HEAD_BYTES // 2:
            rows, errors = self._rows(data, head.lines_above, True)
        yield TextTable(n_rows=len(rows), rows=rows, **self._about(errors, True))

    def batches(self) -> Iterator[LaidOut]:
        from service.formats.arrow_table import ArrowTable
        from service.formats.csv_arrow import Parser, ahead, from_rows

        head, width = self.head, len(self.head.header.names)
        parser = Parser(head, self.wanted)

        def parse(slab: bytes, line: int, last: bool) -> LaidOut:
            errors: dict[int, str] = {}
            if last and (width == 1 or not slab.endswith(b"\n")):
                slab = slab.rstrip(b"\r\n") + b"\n"
            columns = parser.parse(slab, line)
            if columns is None:
                rows, errors = self._rows(slab, line, last)
                columns = from_rows(rows, width)
            return ArrowTable(n_rows=len(columns[0]), columns=columns, **self._about(errors, last))

        size = min(max(_SLAB_BYTES, width * _SLAB_BYTES_A_COLUMN), 4 * _SLAB_BYTES)
        return ahead(parse, slabs(self._data(), head.separator, size, head.lines_above))

    def _data(self) -> Iterator[bytes]:
        text, above = iter(self.text), b""
        while len(above) < self.start:
            above += next(text)
        return chain([above[self.start :]], text)

    def _about(self, errors: dict[int, str], last: bool) -> dict[str, Any]:
        header, encoding = self.head.header, self.text.encoding
        guessed = encoding in LEGACY and not self.wanted.options.encoding
        note = f"The file is not Unicode and was read as {encoding}; set encoding if that is wrong."
        return {
            "names": header.names,
            "typed": False,
            "decimal": self.head.decimal,
            "encoding": encoding,
            "separator": self.head.separator,
            "unnamed_columns": len(header.names) if header.unnamed else None,
            "notes": [note] if guessed else [],
            "last": last,
            "errors": errors if self.wanted.mark else None,
        }

    def _rows(self, slab: bytes, above: int, last: bool) -> tuple[list[list[str]], dict[int, str]]:
        """The slab's rows, all as wide as the header, and the errors of those that were not."""
        separator, width = self.head.separator, len(self.head.header.names)
        # In a lone column an empty line is an empty cell, but not at the end of the file.
        slab = slab.rstrip(b"\r\n") if last else slab
        lines = io.StringIO(slab.decode(), newline="").readlines()
        reader, rows, uneven, line, count = split_lines(lines, separator), [], {}, 0, 0
        for row in reader:
            if len(row) == width or (width == 1 and not row):
                rows.append(row or [""])
            elif not is_blank(row):
                uneven[len(rows)] = line, len(row)
                rows.append((row + [""] * width)[:width])
            line, count = reader.line_num, count + 1
        if count < len(lines):
            refuse_open_quote(slab, separator, above)
        if last and uneven:
            # The first of them is a note only if no row below it is more than one.
            end = len(rows)
            for row in range(len(rows) - 1, max(0, len(rows) - 1 - NOTE_ROWS), -1):
                if row in uneven and _is_note(lines[uneven[row][0]], separator):
                    end = row
                elif row in uneven or sum(bool(cell.strip()) for cell in rows[row]) > 1:
                    break
            self.skipped[NOTES] = len(rows) - end
            rows, uneven = rows[:end], {row: at for row, at in uneven.items() if row < end}
        errors = {}
        for row, (line, cells) in uneven.items():
            errors[row] = (
                f"Line {above + line + 1} has {cells} cell(s), but the header has {width}."
            )
            if separator == " ":
                errors[row] += " Put quotes around cells that hold spaces, or save the file as CSV."
            if not self.wanted.mark:
                raise InvalidInputError(errors[row])
        return rows, errors


def _is_note(line: str, separator: str) -> bool:
    """Whether a line is words, in which any separator is only punctuation."""
    first, *rest = line.strip().lstrip(separator).split(separator)
    punctuated = all(piece[:1] in ("", " ") for piece in rest) or (
        separator == " " and not any(map(is_number, rest[:2]))
    )
    return punctuated and not is_number(first) and re.search(r"[^\W\d]{2}", first) is not None


def _check_length(data: Body, lines: list[bytes], head: Head, wanted: Wanted) -> None:
    """Counting rows takes a while, so it is done only if the first ones promise too many."""
    width, limits = len(head.header.names), wanted.limits
    if len(data) * len(lines) * width > limits.cells.most * sum(map(len, lines)) / 2:
        # Quoted cells can add line ends or separators, but seldom much of both.
        rows = sum(map(count_lines, blocks(data))) - HEAD_ROWS
        if rows * width > limits.cells.most and width > 1:
            separators = sum(block.count(head.separator.encode()) for block in blocks(data))
            rows = min(rows, separators // (width - 1))
        check_shape(limits, rows, width)
