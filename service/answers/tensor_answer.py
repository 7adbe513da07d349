"""Predictions as Open Inference Protocol tensors."""

import struct
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel

from core.errors import InvalidInputError, listed, quoted
from core.model.document import Model
from core.model.labels import label_text, label_type
from service.answers.predictions import Run, Scored
from service.formats.from_tensors import DTYPES, RequestedOutput, Tensors

_LABEL_TYPES = {bool: "BOOL", int: "INT64", float: "FP64", str: "BYTES"}
# A tensor has no null, so a marked row gets NaN, empty text or zero.
_BLANKS: dict[str, Any] = {"f": np.nan, "O": ""}
_DATATYPES = {np.dtype(dtype): datatype for datatype, dtype in DTYPES.items()}


class TensorShape(BaseModel):
    name: str
    datatype: str
    shape: list[int]


class OutputTensor(TensorShape):
    data: list[Any] | None = None


class InferenceAnswer(BaseModel):
    model_name: str
    model_version: str | None = None
    id: str | None = None
    parameters: dict[str, str]
    outputs: list[OutputTensor]


def model_name(model: Model) -> str:
    return model.name or model.id


def input_shapes(model: Model) -> list[TensorShape]:
    return [
        TensorShape(name=name, datatype="FP64" if kind == "number" else "BYTES", shape=[-1])
        for name, kind in (dict.fromkeys(model.inputs, "number") | model.feature_types).items()
    ]


def output_shapes(model: Model) -> list[TensorShape]:
    """The outputs that need no parameter."""
    if not model.classes:
        return [TensorShape(name="value", datatype="FP64", shape=[-1])]
    datatype = _LABEL_TYPES[label_type(model.classes)]
    return [
        TensorShape(name="label", datatype=datatype, shape=[-1]),
        TensorShape(name="probabilities", datatype="FP64", shape=[-1, len(model.classes)]),
    ]


def write_tensors(request: Tensors, model: Model, scored: Scored) -> Iterator[bytes]:
    """The JSON, and then each binary tensor."""
    runs = [_outputs(model, run, scored.options.bad_rows == "mark") for run in scored.runs()]
    outputs, tail = [], []
    for asked in request.outputs or [RequestedOutput(name=name) for name in runs[0]]:
        if asked.name not in runs[0]:
            raise InvalidInputError(
                f"There is no output {quoted(asked.name)}, only {listed(list(runs[0]))}."
            )
        values = np.concatenate([run[asked.name] for run in runs])
        output: dict[str, Any] = {
            "name": asked.name,
            "datatype": _DATATYPES[values.dtype],
            "shape": values.shape,
        }
        binary = asked.parameters and asked.parameters.binary_data
        if request.parameters.binary_data_output if binary is None else binary:
            tail.append(_pack(values))
            output["parameters"] = {"binary_data_size": len(tail[-1])}
        else:
            output["data"] = values.tolist() if values.dtype == object else values.ravel()
        outputs.append(output)
    answer = {
        "model_name": model_name(model),
        "model_version": model.version and str(model.version),
        "id": request.id or uuid.uuid4().hex,
        "parameters": {"model_id": model.id, "warnings": " ".join(scored.warnings())},
        "outputs": outputs,
    }
    known = {key: value for key, value in answer.items() if value is not None}
    yield orjson.dumps(known, option=orjson.OPT_SERIALIZE_NUMPY)
    yield from tail


def _outputs(model: Model, run: Run, mark: bool) -> dict[str, NDArray[Any]]:
    predicted = run.predicted
    if predicted.labels is None or predicted.probabilities is None:
        outputs = {name: cells for name, cells in run.amounts().items() if name != "score"}
    else:
        datatype = output_shapes(model)[0].datatype
        classes = [label_text(c) if datatype == "BYTES" else c for c in model.classes or ()]
        labels = np.array(classes, DTYPES[datatype]).take(predicted.labels)
        outputs = {"label": labels, "probabilities": predicted.probabilities}
    if not mark:
        return outputs
    outputs = {name: cells.copy() for name, cells in outputs.items()}
    for cells in outputs.values():
        cells[list(run.errors)] = _BLANKS.get(cells.dtype.kind, 0)
    return outputs | {"error": np.array([run.errors.get(i, "") for i in range(len(run))], object)}


def _pack(values: NDArray[Any]) -> bytes:
    if values.dtype != object:
        return values.tobytes()
    return b"".join(struct.pack("<I", len(text)) + text for text in map(str.encode, values))
