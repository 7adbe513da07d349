"""Reads the labelled rows that go on top of a boundary."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats
from core.model.axes import Axis
from core.model.calendar import calendar_values
from core.model.document import Model
from service.columns.encoder import Encoder, TableEncoder
from service.columns.targets import read_target
from service.formats.reader import Upload
from service.formats.table import no_rows
from service.limits import Limits
from service.options.reading import ReadOptions


@dataclass(frozen=True)
class Points:
    """`values` has a row for each plotted axis. `truth` has classes, or amounts per exposure."""

    values: Floats
    truth: NDArray[Any]


def read_points(
    model: Model, axes: list[Axis], upload: Upload, options: ReadOptions, limits: Limits
) -> Points:
    """The table needs only the target and the plotted features, unless its columns are unnamed."""
    if not _is_positional(upload):
        columns = {axis.feature.name: axis.feature for axis in axes}
        narrow = {"columns": list(columns.values()), "features": list(columns)}
        model = model.model_copy(update=narrow)
    encoder = Encoder(model)
    wanted = encoder.wanted(options, limits, [model.target] if model.classes else None)
    wanted.names, wanted.also = [*model.inputs, model.target], ()
    table = upload.table(wanted)
    if not table.n_rows:
        raise no_rows()
    truth, labelled, _ = read_target(model, table, options)
    encoded = TableEncoder(encoder, options, limits, False).encode(table)
    inputs = dict(zip(model.inputs, encoded.values[:, labelled], strict=True))
    values = [
        calendar_values(axis.part, inputs[axis.feature.name]) if axis.part else inputs[axis.name]
        for axis in axes
    ]
    return Points(np.array(values), truth / inputs[model.exposure] if model.exposure else truth)


def _is_positional(upload: Upload) -> bool:
    rows = upload.json.rows if upload.json and upload.json.columns is None else None
    return isinstance(rows, list) and any(isinstance(row, list) for row in rows[:1])
