"""A CSV file's bytes as UTF-8, in slabs of whole rows, so that no file is ever all in memory."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from core.errors import InvalidInputError, quoted
from service.formats.table import Wanted
from service.runtime.spool import Body

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
LEGACY = [f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949)] + [
    *("mac-roman", "mac-cyrillic", "koi8-r", "gb18030", "big5", "euc_jp")
]
# Larger blocks are each mapped afresh by the allocator, which takes longer than copying them.
_BLOCK_BYTES = 1 << 18
_SAMPLE_BYTES = 8 << 20
_LONGEST_ROW = 32 << 20
# The last slab is at least so long, so that it holds any totals and notes, and rows above them.
_TAIL_BYTES = 1 << 16


class Decoded:
    """Gives a file as blocks of UTF-8. `encoding` is known once one of them is not ASCII."""

    def __init__(self, data: Body, wanted: Wanted) -> None:
        self._data, self._wanted = data, wanted
        self.encoding = wanted.options.encoding or "ascii"

    def __iter__(self) -> Iterator[bytes]:
        start = 0
        if not self._wanted.options.encoding:
            for block in self._blocks(0):
                if not block.isascii() or (not start and b"\0" in block):
                    self.encoding = self._detect(self._data[start : start + _SAMPLE_BYTES])
                    break
                start += len(block)
                yield block
            else:
                return
        try:
            # Unlike a look-up, this refuses the codecs that are not for text, such as zlib.
            "".encode(self.encoding)
            self.encoding = codecs.lookup(self.encoding).name
            for i, text in enumerate(codecs.iterdecode(self._blocks(start), self.encoding)):
                yield (text if i else text.removeprefix("\ufeff")).encode()
        except (LookupError, ValueError):
            raise InvalidInputError(
                f"The file cannot be read as {quoted(self.encoding)}; set encoding to its own."
            ) from None

    def _blocks(self, start: int) -> Iterator[bytes]:
        starts = range(start, len(self._data), _BLOCK_BYTES)
        return (self._data[at : at + _BLOCK_BYTES] for at in starts)

    def _detect(self, sample: bytes) -> str:
        import chardet

        # A few rows are too little to guess from, so scoring prefers what training was read as.
        trained = self._wanted.source and self._wanted.source.encoding
        encoding = chardet.detect(
            sample,
            max_bytes=len(sample),
            include_encodings=_UNICODE + ([trained] if trained and trained in LEGACY else LEGACY),
            compat_names=False,
            prefer_superset=False,
        )["encoding"]
        if not encoding:
            raise InvalidInputError(
                "The body is not CSV, JSON, Parquet, Arrow, a workbook, or a Stata or SAS file; "
                "save the table as one of those."
            )
        return encoding


def slabs(
    text: Iterable[bytes], separator: str, size: int, line: int
) -> Iterator[tuple[bytes, int, bool]]:
    """Whole rows of about `size` bytes, the number of lines above them, and if they are last."""
    pending: list[bytes] = []
    length = 0
    for block in text:
        if length >= size:
            joined = b"".join(pending)
            end = _end_of_rows(joined[:-_TAIL_BYTES], separator)
            if end:
                yield (slab := joined[:end]), line, False
                line += count_lines(slab)
            elif length > _LONGEST_ROW:
                raise InvalidInputError(
                    f"Line {line + 1} is over {_LONGEST_ROW >> 20} MiB long, "
                    "or opens a quote that is never closed."
                )
            pending, length = [joined[end:]], length - end
        pending.append(block)
        length += len(block)
    yield b"".join(pending), line, True


def count_lines(text: bytes) -> int:
    return _count(text, b"\n") or _count(text, b"\r")


def refuse_open_quote(slab: bytes, separator: str, line: int) -> None:
    """Parsers let an unclosed quote swallow all up to the next quote, or to the end of the file."""
    end = _end_of_closed_rows(slab + b"\n", separator)
    if end < len(slab):
        line += count_lines(slab[:end]) + 1
        raise InvalidInputError(f"Line {line} opens a quote that is never closed.")


def _end_of_rows(text: bytes, separator: str) -> int:
    end = (text.rfind(b"\n") + 1) or (text.rfind(b"\r") + 1)
    # After an odd number of quotes, the line ends within a cell or one of them is a stray.
    if b'"' in text and _count(text[:end], b'"') % 2:
        return _end_of_closed_rows(text[:end], separator)
    return end


def _end_of_closed_rows(text: bytes, separator: str) -> int:
    rows = _closed_rows(separator).match(text)
    return rows.end() if rows else 0


@cache
def _closed_rows(separator: str) -> re.Pattern[bytes]:
    """Text may follow a closing quote, as parsers allow, unless the cell spans lines."""
    bare = rf"[^{separator}\r\n]*+"
    on_one_line = r'"(?:[^"\r\n]++|"")*+"'
    on_several = rf'"(?:[^"]++|"")*+"(?= *[{separator}\r\n])'
    # Nothing that has matched is tried again, so the time is in proportion to the text.
    cell = rf' *+(?>{on_one_line}|{on_several}|(?!")){bare}'
    return re.compile(rf"(?:{cell}(?:[{separator}]{cell})*+(?:\r\n?|\n))*+".encode())


def _count(text: bytes, mark: bytes) -> int:
    # NumPy counts several times as fast, and frees the interpreter.
    if len(text) < 4096:
        return text.count(mark)
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(mark)))
