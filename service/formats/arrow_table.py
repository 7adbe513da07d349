"""A table held in Arrow columns, whether it came as Parquet, Arrow, CSV or a workbook."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.errors import InvalidInputError, quoted
from service.cells.numbers import MISSING
from service.formats.table import Cells, Coded, Table

_LONG_ROWS = 100_000


@dataclass
class ArrowTable(Table):
    columns: list[Any] = field(default_factory=list)

    def cells(self, column: int) -> Cells:
        array = self.columns[column]
        if pa.types.is_decimal(array.type):
            array = array.cast(pa.string())
        if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
            return _floats(array)
        if pa.types.is_timestamp(array.type) or pa.types.is_date(array.type):
            return _moments(array)
        if array.type in (pa.string(), pa.large_string()):
            plain = self._plain(array)
            if plain is not None:
                return plain
        return self.coded(column)

    def coded(self, column: int) -> Coded:
        array = self.columns[column]
        try:
            if array.type == pa.binary():
                array = array.cast(pa.string())
            stored = pa.types.is_dictionary(array.type)
            coded = (array if stored else array.dictionary_encode()).combine_chunks()
            values = [*coded.dictionary.to_pylist(), None]
            hash(tuple(values))
        except (pa.ArrowException, ValueError, TypeError, OverflowError):
            raise InvalidInputError(
                f"The column {quoted(self.names[column])} holds {quoted(array.type)}, "
                "which is not numbers, text, dates or true and false."
            ) from None
        codes = coded.indices.cast(pa.int32()).fill_null(len(values) - 1).to_numpy()
        return Coded(values, codes).compact() if stored else Coded(values, codes)

    def verbatim(self, column: int) -> Any:
        return self.columns[column]

    def release(self, column: int) -> None:
        self.columns[column] = None
        if self.n_rows > _LONG_ROWS:
            pa.default_memory_pool().release_unused()

    def _plain(self, text: Any) -> Cells | None:
        """Text that is all plain numbers or all ISO dates, converted without leaving Arrow."""
        if self.decimal != "." and pc.any(pc.match_substring(text, ".")).as_py():
            return None
        for cleaned in (False, True):
            text = _without_blanks(text) if cleaned else text
            with suppress(pa.ArrowInvalid):
                numbers = _floats(text.cast(pa.float64()))
                zeroed = text.filter(pc.starts_with(text, "0"))
                return (
                    None
                    if pc.any(pc.match_substring_regex(zeroed, "^0[0-9]+$")).as_py()
                    else numbers
                )
        with suppress(pa.ArrowInvalid):
            return _moments(text.cast(pa.timestamp("us")))
        return None


def _without_blanks(text: Any) -> Any:
    trimmed = pc.ascii_trim_whitespace(text)
    blank = pc.is_in(pc.ascii_lower(trimmed), pa.array(list(MISSING), text.type))
    return pc.if_else(blank, None, trimmed)


def _floats(array: Any) -> Cells:
    chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in array.chunks]
    if len(chunks) == 1:
        return np.asarray(chunks[0], float)
    return np.concatenate([np.empty(0), *chunks], dtype=float)


def _moments(array: Any) -> Cells:
    return np.asarray(array.to_numpy(), "datetime64[s]")
