"""What the first lines of a CSV file tell: its separator, its header and its decimal mark."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from core.errors import InvalidInputError
from service.cells.numbers import decimal_mark, read_number
from service.formats.header import Header, find_header, is_blank, refuse_data_as_header
from service.formats.table import Wanted

_SEPARATORS = ",;\t|"
_FOREIGN = {
    re.compile(rb"(?i)(?:\s*+%[^\n]*+)*+\s*+@relation\s"): (
        "This is an ARFF file; save it as CSV from Weka, or load it with scipy.io.arff."
    ),
    re.compile(rb"[-+0-9.,]++(?: ++(?:qid|[0-9]++):[-+0-9.eE]++){2,}+ *+[\r\n#]"): (
        "This is a LibSVM file; load it with scikit-learn's load_svmlight_file, and save it as CSV."
    ),
}

csv.field_size_limit(2**31 - 1)


@dataclass(slots=True)
class Head:
    """The start of a file, as one separator splits it. `rows` are the first rows of data, which
    begin below `lines_above`. `even` is the share of them that are as wide as the header."""

    separator: str
    header: Header
    rows: list[list[str]]
    lines_above: int
    even: float
    decimal: str | None = "."

    def fit(self) -> tuple[int, float, int]:
        width = len(self.header.names)
        return self.header.matches, self.even if width > 1 else self.even / 2, width


def split_lines(lines: Iterable[str], separator: str) -> Any:
    """A reader of rows. Columns that are set apart by spaces may be so by any number of them."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def read_head(lines: list[bytes], wanted: Wanted) -> Head:
    start = b"".join(lines)
    for pattern, message in _FOREIGN.items():
        if pattern.match(start):
            raise InvalidInputError(message)
    text = [line.decode(errors="ignore") for line in lines]
    # A lone column of decimal commas is a file with semicolons that happens to need none.
    present = [s for s in _SEPARATORS if s in ",;" or s.encode() in start]
    tried = []
    for separator in sorted(present, key=lambda separator: separator not in text[0]):
        tried.append(_split(text, separator, wanted))
        head = tried[-1][0]
        if complete := head.even == 1 and 0 < head.header.matches == len(wanted.names):
            break
    head, rows = max(tried, key=lambda pair: pair[0].fit())
    poor = len(head.header.names) == 1 or head.even < 0.5 or head.header.matches < len(wanted.names)
    if poor and not complete and b" " in start:
        spaced = _split(text, " ", wanted)
        # Names and cells often hold spaces, so mere width does not speak for them.
        if spaced[0].fit()[:2] > head.fit()[:2]:
            head, rows = spaced
    refuse_data_as_header(rows, head.header, wanted)
    head.decimal = _decimal(head, wanted)
    return head


def _split(lines: list[str], separator: str, wanted: Wanted) -> tuple[Head, list[list[str]]]:
    reader, rows, starts = split_lines(lines, separator), [], [0]
    for row in reader:
        rows.append(row)
        starts.append(reader.line_num)
    header = find_header(rows, wanted)
    below = [row for row in rows[header.start :] if not is_blank(row)]
    if below and not header.unnamed and all(len(row) == len(header.names) + 1 for row in below):
        if not any(row[-1] for row in below):
            header.names = [*header.names, ""]
        elif _has_row_names(below, lines[starts[header.start] :], separator):
            header.names = ["", *header.names]
    even = sum(len(row) == len(header.names) for row in below) / len(below) if below else 1
    return Head(separator, header, below, starts[header.start], even), rows


def _has_row_names(rows: list[list[str]], lines: list[str], separator: str) -> bool:
    """R writes no name over its row names. A stray comma in each row must not pass for that."""
    likely = lines[0].startswith('"') or (separator != "," and len(rows) > 1)
    return likely and len({row[0] for row in rows}) == len(rows)


def _decimal(head: Head, wanted: Wanted) -> str | None:
    """Training's mark holds for a file of its own kind, so that other rows cannot sway a cell."""
    source = wanted.source
    trained = source.decimal if source and source.separator == head.separator else None
    if given := wanted.options.decimal or trained:
        return given
    if head.separator == ",":
        return "."
    rows = head.rows[: 1 + 600 // len(head.header.names)]
    found = decimal_mark(read_number(cell) for row in rows for cell in row[:600])
    # A semicolon hints that commas are decimal, too weakly to read 1.234 by it.
    return found or (None if head.separator == ";" else ".")
