"""JSON and JSON Lines as a table."""

import json
import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, starmap
from operator import itemgetter
from typing import Any

import numpy as np
import orjson

from core.arrays import Floats
from core.errors import InvalidInputError, quoted
from service.formats.table import Table, Wanted, check_shape, numbered_names
from service.limits import Limits

_PLAIN_NUMBERS = {int, float, type(None)}
# About the bytes that the parser and Python take for a value, and for an array or object.
_VALUE_BYTES, _CONTAINER_BYTES = 48, 100


@dataclass(slots=True)
class JsonBody:
    """Parsed JSON. It is `finite` unless it may hold NaN or an infinity."""

    rows: list[Any]
    columns: Any
    options: dict[str, Any]
    finite: bool


def parse_json(data: bytes, limits: Limits, lines: bool) -> JsonBody:
    """An object with `rows`, an array of rows, or a row on each line, which `lines` expects."""
    value, finite = load_json(data, limits)
    if isinstance(value, dict) and "data" in value and ("columns" in value or "schema" in value):
        # As pandas writes a frame with orient="split" or "table".
        value.setdefault("rows", value.pop("data"))
        value = {key: item for key, item in value.items() if key not in ("index", "schema")}
    if isinstance(value, dict) and not (lines and "rows" not in value):
        if not isinstance(value.get("rows"), list):
            raise InvalidInputError('The JSON needs "rows": a list of objects, or of arrays.')
        body = JsonBody(value.pop("rows"), value.pop("columns", None), value, finite)
    else:
        body = JsonBody(value if isinstance(value, list) else [value], None, {}, finite)
    # Only brackets beyond one for each row can add depth, and counting them is much the quicker.
    rows = body.rows
    containers = len(rows) if rows and isinstance(rows[0], list | dict) else 0
    if _brackets(data) - containers >= limits.json_depth.most:
        _check_depth([[rows], body.columns, *body.options.values()], limits)
    return body


def load_json(data: bytes, limits: Limits) -> tuple[Any, bool]:
    """The value, and whether it is free of NaN and infinities. Several values make a list."""
    if len(data) * _CONTAINER_BYTES > limits.decoded_bytes.most:
        containers = data.count(b"[") + data.count(b"{")
        size = data.count(b",") * _VALUE_BYTES + containers * _CONTAINER_BYTES
        limits.decoded_bytes.check(size, "bytes of memory needed for this JSON")
    try:
        return orjson.loads(data), True
    except orjson.JSONDecodeError:
        pass
    # The standard library also takes NaN, Infinity and a byte-order mark, so that the cell
    # itself can be named, and tells where one value ends and the next begins.
    try:
        try:
            value = json.loads(data)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            value = json.loads(f"[{_joined_lines(error.doc)}]")
        json.dumps(value, ensure_ascii=False).encode()
    except RecursionError:
        raise limits.json_depth.past("levels of JSON nesting") from None
    except json.JSONDecodeError as error:
        raise InvalidInputError(
            f"The JSON is broken at line {error.lineno}, column {error.colno}: {error.msg.lower()}."
        ) from None
    except ValueError:
        raise InvalidInputError("The JSON has broken Unicode or an endless number.") from None
    return value, False


def _joined_lines(text: str) -> str:
    """Lines with commas between them, each still on its own line number."""
    lines = text.rstrip().replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return "\n".join([f"{line}," if line.strip() else "" for line in lines[:-1]] + lines[-1:])


def _brackets(data: bytes) -> int:
    if len(data) < 4096:
        return data.count(b"[") + data.count(b"{")
    # "[" and "{" differ in one bit.
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) | 32 == ord("{")))


def _check_depth(level: list[Any], limits: Limits) -> None:
    for _ in range(limits.json_depth.most + 1):
        nested = [v.values() if type(v) is dict else v for v in level if type(v) in (dict, list)]
        if not (level := list(chain.from_iterable(nested))):
            return
    raise limits.json_depth.past("levels of JSON nesting")


@dataclass
class JsonTable(Table):
    """`keys` picks a column from a row: a position for arrays, a name for objects."""

    rows: list[Any] = field(default_factory=list)
    keys: Sequence[Any] = ()
    finite: bool = True

    def numbers(self, columns: Sequence[int]) -> Floats | None:
        if not self.finite or len(columns) < 2:
            return None
        rows: Iterable[Any] = self.rows
        if columns != self.keys:
            rows = map(itemgetter(*[self.keys[column] for column in columns]), rows)
        try:
            packed = b"".join(starmap(_packer(len(columns)), rows))
        except (struct.error, KeyError):
            return None
        return np.frombuffer(packed).reshape(self.n_rows, -1).T.copy()

    def plain(self, column: int) -> Floats | None:
        cells = self.verbatim(column)
        if self.finite and _PLAIN_NUMBERS.issuperset(map(type, cells)):
            return np.array(cells, float)
        return None

    def verbatim(self, column: int) -> list[Any]:
        key = self.keys[column]
        try:
            return [row[key] for row in self.rows]
        except KeyError:
            lacking = (i for i, row in enumerate(self.rows) if key not in row)
            self.reject(lacking, lambda _: f"has no {quoted(key)}; send null for a missing value")
            return [row.get(key) for row in self.rows]


@lru_cache(256)
def _packer(count: int) -> Callable[..., bytes]:
    """Packs a row of numbers as doubles, several times as fast as NumPy reads a list."""
    return struct.Struct(f"{count}d").pack


def json_table(body: JsonBody, wanted: Wanted) -> JsonTable:
    rows, names = body.rows, body.columns
    if names is not None and not (isinstance(names, list) and {str}.issuperset(map(type, names))):
        raise InvalidInputError('"columns" must be a list of names.')
    kinds = set(map(type, rows))
    keys: Sequence[Any]
    if kinds == {dict}:
        if names is not None:
            raise InvalidInputError('"columns" goes with rows that are arrays, not objects.')
        names = keys = list(rows[0])
        if len(rows) > 1 and len(set().union(*rows)) > len(names):
            names = keys = list(dict.fromkeys(chain.from_iterable(rows)))
    elif kinds <= {list}:
        if names is None and rows and wanted.options.header is False:
            names = numbered_names(len(rows[0]), wanted)
        if names is None and rows and not wanted.source:
            raise InvalidInputError('Rows that are arrays need "columns", a list of their names.')
        names = list(wanted.names) if names is None else names
        keys = range(len(names))
    else:
        row = next(
            i
            for i, row in enumerate(rows)
            if type(row) is not type(rows[0]) or type(row) not in (list, dict)
        )
        raise InvalidInputError(
            f"Rows must be all objects or all arrays, which row {row + 1} breaks."
        )
    check_shape(wanted.limits, len(rows), len(names))
    table = JsonTable(names, len(rows), rows=rows, keys=keys, finite=body.finite)
    table.errors, width = {} if wanted.mark else None, len(names)
    if list in kinds and not {width}.issuperset(map(len, rows)):
        uneven = (i for i, row in enumerate(rows) if len(row) != width)
        table.reject(uneven, lambda i: f"has {len(rows[i])} cells, but there are {width} columns")
        table.rows = [(row + [None] * width)[:width] for row in rows]
    return table
