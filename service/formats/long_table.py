"""The batches of a long file as one table, of which a column at a time is in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from core.errors import quoted
from service.formats.arrow_table import ArrowTable, plain
from service.formats.shelf import Shelf
from service.formats.table import Table, Wanted

_STRETCH_ROWS = 250_000


@dataclass
class LongTable(ArrowTable):
    """`pieces` has, for each column, a function for each batch that fetches its Arrow array."""

    pieces: dict[int, list[Callable[[], Any]]] = field(default_factory=dict)

    def verbatim(self, column: int) -> Any:
        return pa.chunked_array([fetch() for fetch in self.pieces[column]])

    def plain(self, column: int) -> NDArray[Any] | None:
        if self.pieces[column][0]().type == pa.float64():
            return super().plain(column)
        # A stretch at a time, text is given up on before all of it is fetched.
        parts = []
        for stretch in self.stretches(column):
            if (part := stretch.plain(column)) is None:
                return None
            parts.append(part)
        return np.concatenate(parts) if len({part.dtype for part in parts}) == 1 else None

    def stretches(self, column: int) -> Iterator[Table]:
        arrays, first_row, n_rows = [], 0, 0
        for fetch in self.pieces[column]:
            arrays.append(fetch())
            n_rows += len(arrays[-1])
            if n_rows >= _STRETCH_ROWS or first_row + n_rows == self.n_rows:
                columns: list[Any] = [None] * len(self.names)
                columns[column] = pa.chunked_array(arrays)
                yield ArrowTable(**_about(self, first_row, n_rows), columns=columns)
                arrays, first_row, n_rows = [], first_row + n_rows, 0

    def release(self, column: int) -> None:
        if self.pieces.pop(column, None) and not self.pieces:
            pa.default_memory_pool().release_unused()


def join(batches: Iterable[Table], wanted: Wanted) -> LongTable | None:
    """None if a column that was parsed as numbers turns out to hold text: its spelling is lost."""
    shelf = Shelf(wanted.limits)
    kinds: dict[int, Any] = {}
    for batch in batches:
        if not kinds:
            used = wanted.used(batch.names)
            kinds = {column: batch.verbatim(column).type for column in used}
            pieces: dict[int, list[Callable[[], Any]]] = {column: [] for column in used}
            sizes = dict.fromkeys(used, 0)
        for column in kinds if batch.n_rows else ():
            array = batch.verbatim(column)
            if array.type != kinds[column]:
                array = _as_floats(array, batch.decimal) if kinds[column] == pa.float64() else None
                if array is None:
                    return None
            for chunk in array.chunks:
                sizes[column] += (size := chunk.get_total_buffer_size())
                pieces[column].append(shelf.put(chunk, size))
            if sizes[column] > wanted.limits.decoded_bytes.most:
                name = quoted(batch.names[column])
                raise wanted.limits.decoded_bytes.past(f"bytes in the column {name}")
    return LongTable(**_about(batch, 0, batch.first_row + batch.n_rows), pieces=pieces)


def _about(table: Table, first_row: int, n_rows: int) -> dict[str, Any]:
    """The fields of a table that has other rows of the same file."""
    about = {about.name: getattr(table, about.name) for about in fields(Table)}
    return about | {"first_row": first_row, "n_rows": n_rows}


def _as_floats(text: Any, decimal: str | None) -> Any:
    """A batch is parsed as text when a title, a note or a total is among its rows."""
    numbers = plain(text, decimal)
    if numbers is None or numbers.dtype != float:
        return None
    buffers = [None, pa.py_buffer(numbers)]
    return pa.chunked_array([pa.Array.from_buffers(pa.float64(), len(numbers), buffers)])
