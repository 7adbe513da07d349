"""Open Inference Protocol tensors as a table."""

import math
import re
import struct
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import chain, islice
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, SkipValidation, ValidationError, model_validator

from core.errors import InvalidInputError, listed, quoted
from service.cells.text import fold
from service.formats.from_json import load_json
from service.formats.table import Table, Wanted, check_shape
from service.limits import Limits
from service.options.parsing import describe
from service.options.scoring import BadRows, Interval
from service.runtime.spool import Body

DTYPES = {"BOOL": "?", "BYTES": "O"}
DTYPES |= {f"FP{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)}
DTYPES |= {
    f"{u}INT{bits}": f"<{u.lower() or 'i'}{bits // 8}"
    for u in ("", "U")
    for bits in (8, 16, 32, 64)
}
_ALL_FEATURES = re.compile(r"rows|data|features|predict|inputs?[-_]*[0-9]*", re.IGNORECASE)

Size = Annotated[int, Field(ge=0, lt=2**40)]


class TensorParameters(BaseModel):
    binary_data_size: Size | None = None
    binary_data: bool | None = None


class InputTensor(BaseModel):
    name: str
    datatype: str
    shape: list[Size] = Field(min_length=1, max_length=2)
    parameters: TensorParameters | None = None
    data: SkipValidation[list[Any] | None] = None


class RequestedOutput(BaseModel):
    name: str
    parameters: TensorParameters | None = None


class RequestParameters(BaseModel):
    binary_data_output: bool = False
    threshold: float | None = Field(None, ge=0, le=1)
    strict: bool = False
    interval: Interval = None
    bad_rows: BadRows = "refuse"

    @model_validator(mode="before")
    @classmethod
    def _no_typos(cls, given: Any) -> Any:
        """Clients add parameters of their own, so only a slip of one letter is a mistake."""
        for name in islice(given, 100) if isinstance(given, dict) else ():
            meant = get_close_matches(name[:100].lower(), ["threshold", "strict"], 1, 0.8)
            if meant and meant != [name] and abs(len(meant[0]) - len(name)) <= 1:
                raise ValueError(f"there is no {quoted(name)}; did you mean {quoted(meant[0])}?")
        return given


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: RequestParameters | None = None
    inputs: list[InputTensor] = Field(min_length=1, fail_fast=True)
    outputs: list[RequestedOutput] | None = Field(None, max_length=16)


@dataclass
class TensorTable(Table):
    """Columns of numbers, or of Python objects."""

    columns: list[NDArray[Any]] = field(default_factory=list)

    def plain(self, column: int) -> NDArray[Any] | None:
        array = self.columns[column]
        return None if array.dtype == object else array.astype(float)

    def verbatim(self, column: int) -> list[Any]:
        return list(self.columns[column].tolist())


@dataclass
class Tensors:
    """A request's inputs by name, and what it asks of the answer."""

    names: list[str]
    arrays: list[NDArray[Any]]
    parameters: RequestParameters
    id: str | None
    outputs: list[RequestedOutput] | None

    @property
    def n_rows(self) -> int:
        return len(self.arrays[0])

    @property
    def n_texts(self) -> int:
        return sum(array.size for array in self.arrays if array.dtype == object)

    def batches(self, wanted: Wanted) -> list[Table]:
        table = self._table(wanted)
        table.errors = {} if wanted.mark else None
        return [table]

    def _table(self, wanted: Wanted) -> Table:
        """A lone tensor of two dimensions holds whole rows, unless it is named after a feature."""
        first, inputs = self.arrays[0], list(wanted.names)
        unnamed = len(self.arrays) == 1 and fold(self.names[0]) not in map(fold, inputs)
        # With one feature, any tensor has the shape of whole rows, so only its name can tell.
        unnamed &= len(inputs) > 1 or bool(_ALL_FEATURES.fullmatch(self.names[0]))
        if unnamed and first.shape[1:] == (len(inputs),):
            return TensorTable(inputs, self.n_rows, columns=list(first.T))
        if any(array.size != self.n_rows or len(array) != self.n_rows for array in self.arrays):
            raise InvalidInputError(
                f"Send one tensor of shape [rows, {len(inputs)}] named 'rows', "
                f"or one of shape [rows] for each of {listed(inputs)}."
            )
        return TensorTable(self.names, self.n_rows, columns=[a.ravel() for a in self.arrays])


def read_tensors(body: Body, json_length: int | None, limits: Limits) -> Tensors:
    limits.decoded_bytes.check(len(body), "bytes of tensors")
    offset = len(body) if json_length is None else min(json_length, len(body))
    limits.json_bytes.check(offset, "bytes of JSON")
    given = load_json(body[:offset], limits)[0]
    if isinstance(given, dict) and isinstance(given.get("inputs"), list):
        limits.columns.check(len(given["inputs"]), "tensors")
    try:
        request = InferenceRequest.model_validate(given)
    except ValidationError as invalid:
        raise InvalidInputError(describe(invalid.errors()[0], "The request")) from None
    arrays = []
    for tensor in request.inputs:
        check_shape(limits, tensor.shape[0], math.prod(tensor.shape[1:]))
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        arrays.append(_array(tensor, None if size is None else body[offset : offset + size]))
        offset += size or 0
    names = [tensor.name for tensor in request.inputs]
    parameters = request.parameters or RequestParameters()
    return Tensors(names, arrays, parameters, request.id, request.outputs)


def _array(tensor: InputTensor, raw: bytes | None) -> NDArray[Any]:
    if tensor.datatype not in DTYPES:
        raise InvalidInputError(
            f"The datatype {quoted(tensor.datatype)} is not one of {', '.join(DTYPES)}."
        )
    try:
        if raw is not None and tensor.datatype != "BYTES":
            return np.frombuffer(raw, DTYPES[tensor.datatype]).reshape(tensor.shape)
        cells: Any = tensor.data if raw is None else _strings(raw)
        if not isinstance(cells, list):
            raise TypeError
        if cells and isinstance(cells[0], list):
            if set(map(type, cells)) != {list} or set(map(len, cells)) != set(tensor.shape[1:]):
                raise TypeError
            cells = list(chain.from_iterable(cells))
        numeric = tensor.datatype.startswith("FP") and {int, float}.issuperset(map(type, cells))
        return np.fromiter(cells, float if numeric else object).reshape(tensor.shape)
    except (TypeError, ValueError, OverflowError, struct.error):
        raise InvalidInputError(
            f"The data of {quoted(tensor.name)} is not {tensor.datatype} of shape {tensor.shape}."
        ) from None


def _strings(raw: bytes) -> list[str]:
    """Each is its length in four bytes, and then its UTF-8."""
    strings, at = [], 0
    while at < len(raw):
        start = at + 4
        at = start + struct.unpack_from("<I", raw, at)[0]
        strings.append(raw[start:at].decode())
    if at > len(raw):
        raise ValueError
    return strings
