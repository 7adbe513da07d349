"""Parquet, Arrow IPC, Stata and SAS files as tables. Sizes are checked before unpacking."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.errors import InvalidInputError, StumpboostError, quoted
from service.cells.text import fold
from service.formats.arrow_table import ArrowTable, text_array
from service.formats.table import Wanted, check_shape
from service.runtime.spool import SMALL_BYTES, Body, Stream

_FRAME_MAGIC = (0xFD2FB528, 0x184D2204)  # Zstandard, LZ4
# Scoring holds several copies of a batch, and its answer. Training only puts it away.
_SCORING_BATCH_BYTES, _TRAINING_BATCH_BYTES = 12 << 20, 48 << 20
_UNPACKED = "bytes after decompression"
# pandas holds a statistics file several times over, and each text as an object.
_FRAME_COPIES = 10
# What pandas makes of a zero in a SAS transport file.
_XPORT_ZERO = 16.0**-65


def read_parquet(data: Body, wanted: Wanted) -> Iterator[ArrowTable]:
    import pyarrow.parquet as pq

    with _reading("Parquet"):
        about, limits = _parquet_metadata(data), wanted.limits
        schema = about.schema.to_arrow_schema()
        used = wanted.used(schema.names)
        check_shape(limits, about.num_rows, len(used))
        names = list(dict.fromkeys(schema.names[i] for i in used))
        row_bytes, coded = _survey_parquet(about, set(names), wanted)
        file = pq.ParquetFile(
            pa.PythonFile(Stream(data), "r"),
            metadata=about,
            # Text stays a dictionary, so that one long value in many rows is not multiplied.
            read_dictionary=coded,
            buffer_size=SMALL_BYTES // 8,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",
        )
        size = _SCORING_BATCH_BYTES if wanted.source else _TRAINING_BATCH_BYTES
        batches = file.iter_batches(1 + size // row_bytes, columns=names) if names else []
        first_row, spelt_bytes = 0, 0
        for batch, following in pairwise(chain(batches, [None])):
            table = _table(pa.Table.from_batches([batch]), schema.names, wanted)
            table.first_row, table.last = first_row, following is None
            first_row += table.n_rows
            spelt_bytes += _spelt_bytes(table, wanted)
            limits.body_bytes.check(spelt_bytes, _UNPACKED)
            yield table
        if not first_row:
            # With no column to read, the rows are there all the same, and what is absent is named.
            nothing = [pa.chunked_array([], pa.string())] * len(schema.names)
            yield ArrowTable(schema.names, 0 if names else about.num_rows, columns=nothing)


def _parquet_metadata(data: Body) -> Any:
    import pyarrow.parquet as pq

    footer = data[-8 - int.from_bytes(data[-8:-4], "little") :]
    try:
        return pq.read_metadata(pa.BufferReader(footer))
    except pa.ArrowNotImplementedError:
        # Other writers note Arrow types that pyarrow lacks, such as Int128. Parquet's own will do.
        return pq.read_metadata(pa.BufferReader(footer.replace(b"ARROW:schema", b"other:schema")))


def _survey_parquet(about: Any, names: set[str], wanted: Wanted) -> tuple[int, list[str]]:
    """The bytes of a row, where rows are widest, and the columns stored as a dictionary of text."""
    leaves = [about.schema.column(i) for i in range(about.num_columns)]
    widths = {
        i: max(8, leaf.length)
        for i, leaf in enumerate(leaves)
        if leaf.path in names or leaf.path.partition(".")[0] in names
    }
    # Training holds a whole column at a time.
    for i, width in () if wanted.source else widths.items():
        what = f"bytes in the column {quoted(leaves[i].path)}"
        wanted.limits.decoded_bytes.check(width * about.num_rows, what)
    row_bytes, stored, coded = 1, 0, set()
    for group in map(about.row_group, range(about.num_row_groups)):
        chunks = {i: group.column(i) for i in widths}
        sizes = [
            max(c.total_uncompressed_size, c.num_values * widths[i]) for i, c in chunks.items()
        ]
        wanted.limits.decoded_bytes.check(max(sizes, default=0), "bytes in one column's row group")
        row_bytes = max(row_bytes, sum(sizes) // max(1, group.num_rows))
        stored += sum(chunk.total_uncompressed_size for chunk in chunks.values())
        coded |= {
            chunk.path_in_schema
            for chunk in chunks.values()
            if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
        }
    wanted.limits.body_bytes.check(stored, _UNPACKED)
    return row_bytes, list(coded)


def read_arrow(data: Body, wanted: Wanted) -> Iterator[ArrowTable]:
    wanted.limits.decoded_bytes.check(len(data), "bytes of Arrow")
    data = data[:]
    size = _unpacked_size(data)
    wanted.limits.body_bytes.check(size, _UNPACKED)
    wanted.limits.decoded_bytes.check(len(data) + size, _UNPACKED)
    reader = pa.ipc.open_file if data[:6] == b"ARROW1" else pa.ipc.open_stream
    with _reading("Arrow"):
        yield _whole(reader(pa.py_buffer(data)).read_all(), wanted)


def read_statistics(kind: str, data: Body, wanted: Wanted) -> Iterator[ArrowTable]:
    """`kind` is "stata", or pandas' name for a SAS format."""
    import pandas as pd

    wanted.limits.decoded_bytes.check(len(data) * _FRAME_COPIES, "bytes of memory for this file")
    # pandas fails on a damaged file in any number of ways.
    with _reading("Stata" if kind == "stata" else "SAS", Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if kind == "stata":
            frame = pd.read_stata(Stream(data))
        else:
            encoding = wanted.options.encoding or ("infer" if kind == "sas7bdat" else "cp1252")
            frame = pd.read_sas(Stream(data), format=kind, encoding=encoding)
        if kind == "xport":
            frame = frame.replace(_XPORT_ZERO, 0.0)
        # Stata may have labels for only some of a column's numbers.
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].astype("str")
        table = pa.Table.from_pandas(frame, preserve_index=False)
    yield _whole(table, wanted)


@contextmanager
def _reading(kind: str, *others: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (MemoryError, StumpboostError):
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, *others) as error:
        raise InvalidInputError(
            f"The {kind} file is damaged or cut short: {str(error)[:200].strip('.')}."
        ) from None


def _unpacked_size(data: bytes) -> int:
    """What the compressed buffers of an Arrow file declare, which pyarrow does not tell.

    Each begins on an 8-byte boundary with its length, followed by its codec's magic number.
    """
    words = np.frombuffer(data, "<i8", len(data) // 8)
    heads = words.view("<u4")[2::2]
    sizes = words[:-1][(heads == _FRAME_MAGIC[0]) | (heads == _FRAME_MAGIC[1])]
    return int(sizes[(sizes > 0) & (sizes < 1 << 44)].sum())


def _whole(read: Any, wanted: Wanted) -> ArrowTable:
    check_shape(wanted.limits, read.num_rows, read.num_columns)
    table = _table(read.select(wanted.used(read.column_names)), read.column_names, wanted)
    wanted.limits.body_bytes.check(_spelt_bytes(table, wanted), _UNPACKED)
    table.n_rows = read.num_rows
    return table


def _table(read: Any, names: list[str], wanted: Wanted) -> ArrowTable:
    """`read` has some of the columns in `names`."""
    read.validate(full=True)
    found = dict(zip(read.column_names, map(_as_in_csv, read.schema, read.columns), strict=True))
    columns = list(map(found.get, names))
    # pandas saves an unnamed index under this prefix; in a CSV it would have no name.
    names = ["" if name.startswith("__index_level_") else name for name in names]
    return ArrowTable(names, read.num_rows, columns=columns, errors={} if wanted.mark else None)


def _spelt_bytes(table: ArrowTable, wanted: Wanted) -> int:
    """What the dictionaries stand for, of the columns that may be written out cell by cell."""
    spelt = set(map(fold, wanted.text))
    chunks = [
        chunk
        for name, column in zip(table.names, table.columns, strict=True)
        if fold(name) in spelt and pa.types.is_dictionary(column.type)
        for chunk in column.chunks
        if column.type.value_type in (pa.string(), pa.large_string())
    ]
    size = sum(pc.sum(pc.binary_length(c.dictionary).take(c.indices)).as_py() or 0 for c in chunks)
    wanted.limits.decoded_bytes.check(size, _UNPACKED)
    return int(size)


def _as_in_csv(field: Any, column: Any) -> Any:
    """A column with text where its type only stands for text."""
    notes = field.metadata or {}
    extension = getattr(field.type, "extension_name", notes.get(b"ARROW:extension:name", b""))
    chunks = column.chunks or [pa.nulls(0, column.type)]
    if extension in ("pandas.period", b"pandas.period"):
        unit = getattr(field.type, "freq", None)
        unit = unit or json.loads(notes[b"ARROW:extension:metadata"])["freq"]
        return pa.chunked_array([_periods(getattr(c, "storage", c), unit) for c in chunks])
    return pa.chunked_array([_readable(chunk) for chunk in chunks])


def _readable(array: Any) -> Any:
    kind = array.type
    if pa.types.is_primitive(kind):
        return array
    if pa.types.is_dictionary(kind):
        # Each batch comes with its row group's whole dictionary.
        used = array.indices.dictionary_encode()
        values = _readable(array.dictionary.take(used.dictionary))
        return pa.DictionaryArray.from_arrays(used.indices, values)
    if kind == pa.uuid():
        return text_array([str(cell or "") for cell in array.to_pylist()])
    if kind == pa.string_view():
        return array.cast(pa.large_string())
    if kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or (
        pa.types.is_fixed_size_binary(kind)
    ):
        with suppress(pa.ArrowInvalid):
            return array.cast(pa.string())
        return text_array([(cell or b"").hex() for cell in array.to_pylist()])
    return array


def _periods(ordinals: Any, unit: str) -> Any:
    import pandas as pd

    periods = pd.PeriodIndex.from_ordinals(ordinals.fill_null(pd.NaT.value).to_numpy(), freq=unit)
    return pa.array(periods.astype("str"), pa.string(), from_pandas=True)
