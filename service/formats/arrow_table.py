"""A table held in Arrow columns, whether it came as Parquet, Arrow or CSV.

Arrow imports pandas, which takes longer than reading a small file, when it converts a Python object
or calls `to_numpy`. So arrays pass to and from it here as buffers.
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
        last = _scalar(str(len(values) - 1), pa.int32()) if coded.null_count else None
        codes = _as_numpy(coded.indices.cast(pa.int32()), last)
        return Coded(values, codes).compact() if stored else Coded(values, codes)

    def release(self, column: int) -> None:
        self.columns[column] = None

    def row(self, row: int) -> list[Any]:
        return [column[row].as_py() for column in self.columns]

    def equals(self, column: int, cell: str) -> Bools:
        array = self.columns[column]
        if array.type == pa.string():
            return _bools(pc.equal(pc.utf8_trim_whitespace(array), _scalar(cell, pa.string())))
        return np.zeros(len(array), bool) if cell else _bools(array.is_null())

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
        return _moments(array)
    if array.type not in (pa.string(), pa.large_string()):
        return None
    # A cast that fails goes through every cell first, and slowly; so it is tried on a few, and
    # never with an empty one.
    for kind in (pa.float64(), pa.timestamp("us")):
        with suppress(pa.ArrowInvalid):
            _without_gaps(array[:_PROBE_ROWS]).cast(kind)
            if kind == pa.float64() and not _reads_as_written(array, decimal):
                return None
            if pc.min(pc.binary_length(array)).as_py():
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
    return _as_numpy(array.cast(pa.float64(), safe=False), _NAN)


def _bools(array: Any) -> Bools:
    return _as_numpy(array.cast(pa.uint8()), None).astype(bool)


def _moments(array: Any) -> NDArray[Any]:
    array = array.cast(pa.timestamp("s")) if pa.types.is_date(array.type) else array
    ticks = _as_numpy(array.cast(pa.int64()), _NOT_A_TIME)
    return ticks.view(f"datetime64[{array.type.unit}]").astype("datetime64[s]")


def _as_numpy(array: Any, for_null: Any) -> NDArray[Any]:
    array = array.fill_null(for_null) if array.null_count else array
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return np.from_dlpack(array)


def _scalar(text: str, kind: Any) -> Any:
    return text_array([text]).cast(kind)[0]


_NAN, _NOT_A_TIME = _scalar("nan", pa.float64()), _scalar(str(-(2**63)), pa.int64())
_GAPS = text_array(sorted(MISSING))
