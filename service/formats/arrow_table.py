"""A table held in Arrow columns, whether it came as Parquet, Arrow or CSV.

No Python object is handed to Arrow here: converting one makes it import pandas, which takes longer
than reading a small file.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from core.arrays import Bools, Floats
from core.errors import InvalidInputError, quoted
from service.cells.numbers import MISSING
from service.formats.table import Coded
from service.formats.text_table import LaidOut

_PROBE_ROWS = 16


@dataclass
class ArrowTable(LaidOut):
    """A column that was not wanted is None."""

    columns: list[Any] = field(default_factory=list)

    def verbatim(self, column: int) -> Any:
        return self.columns[column]

    def plain(self, column: int) -> NDArray[Any] | None:
        return plain(self.verbatim(column), self.decimal)

    def numbers(self, columns: Sequence[int]) -> Floats | None:
        arrays = [self.verbatim(column) for column in columns]
        if not arrays or not all(is_numeric(a.type) and not a.null_count for a in arrays):
            return None
        numbers = np.empty((len(arrays), self.n_rows))
        for row, array in zip(numbers, arrays, strict=True):
            row[:] = _floats(array)
        return numbers if np.isfinite(numbers).all() else None

    def coded(self, column: int) -> Coded:
        array = self.verbatim(column)
        try:
            stored = pa.types.is_dictionary(array.type)
            coded = (array if stored else array.dictionary_encode()).combine_chunks()
            values = [*coded.dictionary.to_pylist(), None]
            hash(tuple(values))
        except MemoryError:
            raise
        except (pa.ArrowException, ValueError, TypeError, OverflowError):
            raise InvalidInputError(
                f"The column {quoted(self.names[column])} holds {quoted(array.type)}, "
                "which is not numbers, text, dates or true and false; list it under ignore."
            ) from None
        codes = coded.indices.cast(pa.int32()).to_numpy(zero_copy_only=False)
        if coded.null_count:
            codes = np.nan_to_num(codes, nan=len(values) - 1).astype(np.int32)
        return Coded(values, codes).compact() if stored else Coded(values, codes)

    def release(self, column: int) -> None:
        self.columns[column] = None

    def row(self, row: int) -> list[Any]:
        return [column[row].as_py() for column in self.columns]

    def equals(self, column: int, cell: str) -> Bools:
        array = self.columns[column]
        if array.type == pa.string():
            return np.asarray(pc.equal(pc.utf8_trim_whitespace(array), text_array([cell])[0]))
        return np.zeros(len(array), bool) if cell else np.asarray(array.is_null())

    def _filter(self, rows: Bools) -> None:
        bits = pa.py_buffer(np.packbits(rows, bitorder="little"))
        mask = pa.Array.from_buffers(pa.bool_(), len(rows), [None, bits])
        self.columns = [column.filter(mask) for column in self.columns]


def text_array(cells: Sequence[str]) -> Any:
    encoded = [cell.encode() for cell in cells]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(
        len(cells), pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))
    )


def is_numeric(kind: Any) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def plain(array: Any, decimal: str | None) -> NDArray[Any] | None:
    """Numbers or ISO dates, even if written as text, converted without leaving Arrow."""
    if pa.types.is_decimal(array.type):
        array = array.cast(pa.string())
    if is_numeric(array.type):
        return _floats(array)
    if pa.types.is_timestamp(array.type) or pa.types.is_date(array.type):
        return np.asarray(array.to_numpy(), "datetime64[s]")
    if array.type not in (pa.string(), pa.large_string()):
        return None
    # A cast that fails goes through every cell first, and slowly.
    for kind in (pa.float64(), pa.timestamp("us")):
        with suppress(pa.ArrowInvalid):
            _without_gaps(array[:_PROBE_ROWS]).cast(kind)
            if kind == pa.float64() and not _reads_as_written(array, decimal):
                return None
            with suppress(pa.ArrowInvalid):
                return plain(array.cast(kind), decimal)
            return plain(_without_gaps(array).cast(kind), decimal)
    return None


def _reads_as_written(text: Any, decimal: str | None) -> bool:
    """Whether no point may be for thousands, and no cell is a code with a leading zero."""
    if decimal != "." and pc.any(pc.match_substring(text, ".")).as_py():
        return False
    zeroed = text.filter(pc.starts_with(pc.ascii_ltrim_whitespace(text), "0"))
    return not pc.any(pc.match_substring_regex(zeroed, r"^\s*0[0-9]+\s*$")).as_py()


def _without_gaps(text: Any) -> Any:
    trimmed = pc.ascii_trim_whitespace(text)
    return pc.if_else(pc.is_in(pc.ascii_lower(trimmed), _GAPS.cast(text.type)), pa.NA, trimmed)


def _floats(array: Any) -> Floats:
    chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in array.chunks]
    if len(chunks) == 1:
        return np.asarray(chunks[0], float)
    return np.concatenate([np.empty(0), *chunks], dtype=float)


_GAPS = text_array(sorted(MISSING))
