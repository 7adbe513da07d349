"""Parquet and Arrow IPC as a table. Sizes are checked before anything is unpacked."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.errors import InvalidInputError
from service.cells.text import fold
from service.formats.arrow_table import ArrowTable
from service.formats.table import Wanted, check_shape

_FRAME_MAGIC = (0xFD2FB528, 0x184D2204)  # Zstandard, LZ4
_TEXT = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def read_parquet(data: bytes, wanted: Wanted) -> ArrowTable:
    import pyarrow.parquet as pq

    try:
        about = pq.read_metadata(pa.BufferReader(data))
        groups = [about.row_group(i) for i in range(about.num_row_groups)]
        check_shape(wanted.limits, about.num_rows, about.num_columns)
        chunks = [group.column(i) for group in groups for i in range(about.num_columns)]
        wanted.limits.cells.check(sum(chunk.num_values for chunk in chunks), "cells")
        size = sum(chunk.total_uncompressed_size for chunk in chunks)
        wanted.limits.body_bytes.check(size, "bytes after decompression")
        # Text stays a dictionary, so that one long value in many rows is not multiplied.
        text = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
        return _table(
            pq.ParquetFile(pa.BufferReader(data), read_dictionary=list(text)).read(), wanted
        )
    except (pa.ArrowException, OSError, ValueError) as error:
        raise _damaged("Parquet", error) from None


def read_arrow(data: bytes, wanted: Wanted) -> ArrowTable:
    wanted.limits.body_bytes.check(_unpacked_size(data), "bytes after decompression")
    reader = pa.ipc.open_file if data[:6] == b"ARROW1" else pa.ipc.open_stream
    try:
        table = reader(pa.py_buffer(data)).read_all()
        check_shape(wanted.limits, table.num_rows, table.num_columns)
        return _table(table, wanted)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise _damaged("Arrow", error) from None


def _unpacked_size(data: bytes) -> int:
    """What the compressed buffers of an Arrow file declare, which pyarrow does not tell.

    Each begins on an 8-byte boundary with its length, followed by its codec's magic number.
    """
    words = np.frombuffer(data, "<i8", len(data) // 8)
    heads = words.view("<u4")[2::2]
    sizes = words[:-1][(heads == _FRAME_MAGIC[0]) | (heads == _FRAME_MAGIC[1])]
    return int(sizes[(sizes > 0) & (sizes < 1 << 44)].sum())


def _text_size(column: Any) -> int:
    """The bytes that a column's dictionary stands for."""
    if pa.types.is_dictionary(column.type) and column.type.value_type in _TEXT:
        sizes = [pc.binary_length(c.dictionary).take(c.indices) for c in column.chunks]
        return sum(pc.sum(size).as_py() or 0 for size in sizes)
    return 0


def _table(table: Any, wanted: Wanted) -> ArrowTable:
    table.validate(full=True)
    spelt = set(map(fold, wanted.text))
    size = sum(
        _text_size(table[i]) for i, name in enumerate(table.column_names) if fold(name) in spelt
    )
    wanted.limits.body_bytes.check(size, "bytes after decompression")
    # pandas saves an unnamed index under this prefix; in a CSV it would have no name.
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    columns = [
        c.cast(pa.large_string()) if c.type == pa.string_view() else c for c in table.columns
    ]
    return ArrowTable(names, table.num_rows, columns=columns)


def _damaged(kind: str, error: Exception) -> InvalidInputError:
    return InvalidInputError(
        f"The {kind} file is damaged or cut short: {str(error)[:200].strip('.')}."
    )
