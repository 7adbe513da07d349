"""Arrow columns for an answer.

They are made from buffers: `pyarrow.array` imports pandas, which takes longer than most answers.
"""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from core.arrays import Bools
from service.answers.predictions import as_list
from service.formats.arrow_table import text_array

# What a spreadsheet would run, and the escape itself, so that it can be undone.
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r'])"
_NEGATIVE = r"^-[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?$"
_APOSTROPHE, _NOTHING = text_array(["'", ""])


def from_numpy(values: NDArray[Any]) -> Any:
    """Numbers, or true and false."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffer = pa.py_buffer(np.ascontiguousarray(data))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def from_cells(cells: Any) -> Any:
    """A list or an Arrow array. A column has one type, so cells of several types become text."""
    if not isinstance(cells, list):
        # An Arrow file cannot hold a dictionary that changes from batch to batch.
        return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells
    kinds = set(map(type, cells)) - {type(None)}
    small = all(abs(cell) < 2**53 for cell in cells if type(cell) is int)
    if kinds == {bool} or (kinds and kinds <= {int, float} and small):
        kind = float if float in kinds else kinds.pop()
        column = from_numpy(np.array([0 if cell is None else cell for cell in cells], kind))
    else:
        column = text_array(list(map(_text, cells)))
    return only_where(np.array([cell is not None for cell in cells], bool), column)


def only_where(present: Bools, column: Any) -> Any:
    return column if present.all() else pc.if_else(from_numpy(present), column, pa.NA)


def defused(column: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    kind = column.type
    plain = pa.types.is_primitive(kind) and not pa.types.is_interval(kind)
    if plain or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return column
    if kind != pa.string():
        column = from_cells([None if cell is None else _text(cell) for cell in as_list(column)])
    risky = pc.and_not(
        pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _NEGATIVE)
    )
    return pc.if_else(risky, pc.binary_join_element_wise(_APOSTROPHE, column, _NOTHING), column)


def _text(cell: Any) -> str:
    return cell if isinstance(cell, str) else orjson.dumps(cell, default=str).decode()
