"""Parses slabs of CSV with Arrow, several at a time."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.csv

from service.cells.numbers import MISSING, decimal_mark, read_number
from service.cells.text import fold
from service.formats.arrow_table import text_array
from service.formats.csv_head import Head
from service.formats.csv_text import count_lines, refuse_open_quote
from service.formats.table import Wanted

R = TypeVar("R")

_PLAIN = {mark: re.compile(rf"-?[0-9]*[{mark}]?[0-9]++([eE][-+]?[0-9]+)?") for mark in ".,"}
_GAPS = sorted({form for gap in MISSING for form in (gap, gap.upper(), gap.title(), "NaN")})
_SAMPLE_ROWS = 12
_LONGEST_NUMBER = 40
_THREADS = min(4, os.cpu_count() or 1)


class Parser:
    def __init__(self, head: Head, wanted: Wanted) -> None:
        self._separator, width = head.separator, len(head.header.names)
        self._names = list(map(str, range(width)))
        numeric = _numeric_columns(head, wanted)
        self._attempts = [
            pyarrow.csv.ConvertOptions(
                column_types={
                    name: pa.float64() if i in floats else pa.string()
                    for i, name in enumerate(self._names)
                },
                null_values=_GAPS,
                decimal_point=head.decimal or ".",
                check_utf8=False,
            )
            for floats in ([numeric, set()] if numeric else [numeric])
        ]

    def parse(self, slab: bytes, line: int) -> list[Any] | None:
        """The columns of the rows below `line`, or None if they are not all regular."""
        has_quotes = b'"' in slab
        # Arrow takes a quote after a space for text, and each of several spaces for a separator.
        spaced = has_quotes and f'{self._separator} "'.encode() in slab
        if self._separator == " " or spaced or slab.isspace():
            return None
        reading = pyarrow.csv.ReadOptions(
            column_names=self._names, block_size=len(slab) + 1, use_threads=False
        )
        # In a lone column an empty line is an empty cell.
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self._separator,
            quote_char='"' if has_quotes else False,
            newlines_in_values=has_quotes,
            ignore_empty_lines=len(self._names) > 1,
        )
        for converting in self._attempts:
            with suppress(pa.ArrowInvalid):
                table = pyarrow.csv.read_csv(pa.py_buffer(slab), reading, parsing, converting)
                if has_quotes and table.num_rows != count_lines(slab):
                    refuse_open_quote(slab, self._separator, line)
                return list(table.columns)
        return None


def from_rows(rows: list[list[str]], width: int) -> list[Any]:
    return [pa.chunked_array([text_array([row[i] for row in rows])]) for i in range(width)]


def ahead(work: Callable[..., R], calls: Iterable[tuple[Any, ...]]) -> Iterator[R]:
    """Each call's result, in order, while threads work on the next few."""
    with ThreadPoolExecutor(_THREADS) as pool:
        running: deque[Future[R]] = deque()
        for arguments in calls:
            running.append(pool.submit(work, *arguments))
            if len(running) > _THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _numeric_columns(head: Head, wanted: Wanted) -> set[int]:
    """Columns worth parsing straight to floats. Until a model says that a column holds numbers,
    only a fraction shows that they are not codes."""
    if head.decimal is None or wanted.all_text:
        return set()
    names, plain = head.header.names, _PLAIN[head.decimal]
    text, known = set(map(fold, wanted.text)), set(wanted.names if wanted.source else ())
    rows = [row for row in head.rows[:_SAMPLE_ROWS] if len(row) == len(names)]

    def is_numeric(name: str, cells: list[str]) -> bool:
        if not cells or not all(len(c) < _LONGEST_NUMBER and plain.fullmatch(c) for c in cells):
            return False
        fractions = (read_number(cell) for cell in cells if not cell.isdigit())
        return name in known or any(decimal_mark([cell]) == head.decimal for cell in fractions)

    return {
        i
        for i, name in enumerate(names)
        if fold(name) not in text
        and is_numeric(name, [row[i] for row in rows if row[i].lower() not in MISSING])
    }
