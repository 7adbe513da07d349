"""Delimited text as a table."""

import codecs
import csv
import io
import re
from dataclasses import dataclass
from itertools import chain, islice, pairwise, tee
from typing import Any

import chardet
import pyarrow as pa
import pyarrow.csv

from core import parallel
from core.errors import InvalidInputError, quoted
from service.cells.numbers import decimal_mark, read_number
from service.cells.text import fold, tidy
from service.formats.arrow_table import ArrowTable
from service.formats.layout import HEAD_ROWS, find_header, trim
from service.formats.table import Wanted, check_shape
from service.runtime.spool import SMALL_BYTES, Body, Stream, blocks, collect

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_LEGACY = [f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949)] + [
    *("mac-roman", "mac-cyrillic", "koi8-r", "gb18030", "big5", "euc_jp")
]
_SEPARATORS = ",;\t|"
_HEAD_BYTES = 8 << 20
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PLAIN = {mark: re.compile(rf"(-?[0-9]*[{mark}]?[0-9]+([eE][-+]?[0-9]+)?)?") for mark in ".,"}

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class _Head:
    """The start of a file, as one separator splits it. `start` is where the data begins."""

    separator: str
    rows_above: int
    header: list[str]
    rows: list[list[str]]
    start: int
    fit: tuple[int, float, int]


def read_csv(data: Body, wanted: Wanted) -> ArrowTable:
    data, encoding = _as_utf8(data, wanted)
    lines = [line[0] for line in islice(_LINE.finditer(data[:_HEAD_BYTES]), HEAD_ROWS)]
    # A lone column of decimal commas is a file with semicolons that happens to need none.
    present = [s for s in _SEPARATORS if s in ",;" or any(s.encode() in line for line in lines)]
    head = max((_split_head(lines, s, wanted) for s in present), key=lambda head: head.fit)
    width, separator = len(head.header), head.separator
    check_shape(wanted.limits, 0, width)
    # Counting rows takes a while, so it is done only if the first ones promise too many.
    if len(data) / sum(map(len, lines[-9:])) * 9 * width > wanted.limits.cells.most / 2:
        check_shape(wanted.limits, _count_rows(data, separator, width), width)

    sample = [read_number(cell) for row in head.rows[: 1 + 600 // width] for cell in row]
    # A semicolon hints that commas are decimal, too weakly to read 1.234 by it.
    decimal = wanted.options.decimal or (
        "." if separator == "," else decimal_mark(sample) or (None if separator == ";" else ".")
    )
    body, start = data, head.start
    has_quotes = any(b'"' in block for block in blocks(data, start))
    if has_quotes and any(f'{separator} "'.encode() in block for block in blocks(data, start, 2)):
        body, start = _respace(data[start:], separator), 0
    for numeric in (_fractional_columns(head, decimal, wanted), set()):
        try:
            columns = _parse(body, start, head, numeric, decimal, has_quotes)
            break
        except pa.ArrowInvalid as error:
            if not numeric:
                cause = "a row is megabytes long" if "straddl" in str(error) else str(error)[:200]
                raise _locate_fault(data, head) or InvalidInputError(
                    f"The file cannot be read as CSV: {cause}."
                ) from None
    # Arrow lets an unclosed quote swallow all up to the next quote, or to the end of the file.
    if has_quotes and _has_line_breaks(columns) and (fault := _locate_fault(data, head)):
        raise fault
    check_shape(wanted.limits, len(columns[0]), width)

    names = [tidy(name) for name in head.header]
    table = ArrowTable(names, len(columns[0]), False, decimal, encoding, separator, columns=columns)
    if not wanted.options.encoding and encoding in _LEGACY:
        table.notes.append(
            f"The file is not Unicode and was read as {encoding}; set encoding if that is wrong."
        )
    return trim(table, head.rows_above, wanted.every_row)


def _as_utf8(data: Body, wanted: Wanted) -> tuple[Body, str]:
    # A few rows are too little to guess from, so scoring prefers what training was read as.
    legacy = [wanted.encoding] if wanted.encoding in _LEGACY else _LEGACY
    ascii_only = all(block.isascii() for block in blocks(data))
    sample = data[:4096] if ascii_only else data[:]
    encoding = wanted.options.encoding or str(
        chardet.detect(
            sample,
            max_bytes=len(sample),
            include_encodings=_UNICODE + legacy,
            compat_names=False,
            prefer_superset=False,
        )["encoding"]
    )
    if encoding == "None":
        raise InvalidInputError("The body is not CSV, JSON, Parquet, Arrow or xlsx.")
    if ascii_only and encoding == "ascii":
        return data, encoding
    try:
        with io.TextIOWrapper(Stream(data), encoding, newline="") as text:
            first = text.read(1).removeprefix("\ufeff")
            pieces = chain([first], iter(lambda: text.read(SMALL_BYTES), ""))
            return collect(map(str.encode, pieces)), codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise InvalidInputError(
            f"The file cannot be read as {quoted(encoding)}; set encoding to the right one."
        ) from None


def _reader(lines: Any, separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split_head(lines: list[bytes], separator: str, wanted: Wanted) -> _Head:
    reader = _reader((line.decode(errors="ignore") for line in lines), separator)
    rows, ends = zip(*((row, reader.line_num) for row in reader), ([], 0), strict=True)
    check_shape(wanted.limits, 0, len(rows[0]))
    index, matches = find_header(list(rows), wanted.names)
    header, below = rows[index], [row for row in rows[index + 1 :] if "".join(row).strip()]
    even = sum(len(row) == len(header) for row in below) / max(1, len(below))
    return _Head(
        separator=separator,
        rows_above=sum(bool("".join(row).strip()) for row in rows[:index]),
        header=header,
        rows=below,
        start=sum(map(len, lines[: ends[index]])),
        fit=(matches, even if len(header) > 1 else even / 2, len(header)),
    )


def _count_rows(data: Body, separator: str, width: int) -> int:
    """At most so many. Quoted cells can add line ends or separators, but seldom much of both."""
    feeds, returns, separators = (
        sum(block.count(mark.encode()) for block in blocks(data))
        for mark in ("\n", "\r", separator)
    )
    lines = max(feeds, returns) - HEAD_ROWS
    return min(lines, separators // (width - 1)) if width > 1 else lines


def _respace(body: bytes, separator: str) -> bytes:
    """The same rows without spaces before opening quotes, which Arrow would take for text."""
    out = io.StringIO()
    rows = _reader(io.StringIO(body.decode(), newline=""), separator)
    csv.writer(out, delimiter=separator).writerows(rows)
    return out.getvalue().encode()


def _fractional_columns(head: _Head, decimal: str | None, wanted: Wanted) -> set[int]:
    """Columns worth parsing straight to floats. A fraction shows that they are not codes."""
    if decimal is None:
        return set()
    text, plain = set(map(fold, wanted.text)), _PLAIN[decimal]
    rows = [row for row in head.rows[:12] if len(row) == len(head.header)]
    return {
        column
        for column, cells in enumerate(zip(*rows, strict=True))
        if all(map(plain.fullmatch, cells))
        and any(decimal_mark([read_number(cell)]) == decimal for cell in cells)
        and fold(head.header[column]) not in text
    }


def _parse(
    body: Body, start: int, head: _Head, numeric: set[int], decimal: str | None, has_quotes: bool
) -> list[Any]:
    width = len(head.header)
    types = {str(i): pa.float64() if i in numeric else pa.string() for i in range(width)}
    # In a lone column an empty line is an empty cell, but not at the end of the file.
    stop = len(body) - len(tail := body[-4096:]) + len(tail.rstrip(b"\r\n"))
    if stop <= start:
        return [pa.chunked_array([], kind) for kind in types.values()]
    size = max(2 << 20, width << 12)
    # Left to itself, Arrow splits far ahead of what it has converted, which costs time and memory.
    slabs = [(start, stop)] if has_quotes else _slabs(body, start, stop, size)
    options = (
        pyarrow.csv.ReadOptions(
            column_names=list(types), block_size=2 * size, use_threads=len(slabs) == 1
        ),
        pyarrow.csv.ParseOptions(
            delimiter=head.separator,
            newlines_in_values=has_quotes,
            ignore_empty_lines=width > 1,
            invalid_row_handler=lambda row: (
                "error" if row.text.strip(f' \t"{head.separator}') else "skip"
            ),
        ),
        pyarrow.csv.ConvertOptions(
            column_types=types, null_values=[""], decimal_point=decimal or ".", check_utf8=False
        ),
    )
    tables = parallel.each(
        lambda slab: pyarrow.csv.read_csv(Stream(body, *slab), *options), slabs, len(body)
    )
    return list(pa.concat_tables(tables).columns)


def _slabs(body: Body, start: int, stop: int, size: int) -> list[tuple[int, int]]:
    """Runs of whole lines, of about `size` bytes each."""
    cuts = [start]
    for at in range(start + size, stop - size // 2, size):
        if end := re.search(rb"\n|\r(?=[^\n])", body[at : at + size // 16]):
            cuts.append(at + end.end())
    return list(pairwise([*cuts, stop]))


def _has_line_breaks(columns: list[Any]) -> bool:
    texts = (
        c.buffers()[2] for column in columns if column.type == pa.string() for c in column.chunks
    )
    return any(
        b"\n" in (text := buffer.to_pybytes()) or b"\r" in text for buffer in texts if buffer
    )


def _locate_fault(data: Body, head: _Head) -> InvalidInputError | None:
    """Go through the file again, slowly, for the line number that Arrow does not give."""
    above = len(data[: head.start].splitlines())
    lines, again = tee(io.TextIOWrapper(Stream(data, head.start), "utf-8", newline=""))
    reader, line = _reader(lines, head.separator), 0
    for row in reader:
        text = "".join(islice(again, reader.line_num - line))
        if reader.line_num > line + 1 and not all(_is_closed(cell, text) for cell in row):
            return InvalidInputError(f"Line {above + line + 1} opens a quote that is never closed.")
        if len(row) != len(head.header) and "".join(row).strip(" \t"):
            return InvalidInputError(
                f"Line {above + line + 1} has {len(row)} cell(s), "
                f"but the header has {len(head.header)}."
            )
        line = reader.line_num
    return None


def _is_closed(cell: str, text: str) -> bool:
    """Whether a cell that spans lines ends with its quote, in the `text` of its row."""
    if "\n" not in cell and "\r" not in cell:
        return True
    return any('"' + form.replace('"', '""') + '"' in text for form in (cell, cell.rstrip(" ")))
