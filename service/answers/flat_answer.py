"""Predictions as a flat table: CSV or Arrow, in pieces."""

import io
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from core import parallel
from core.errors import InvalidInputError, quoted
from core.inspect.contributions import Explainer
from core.model.document import Model
from core.model.labels import label_text
from service.answers.predictions import Predictions, as_list
from service.answers.reasons import Phrasebook

# What a spreadsheet would run, and the escape itself, so that it can be undone.
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r'])"
_NEGATIVE = r"^-[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?$"
_BLOCK_ROWS = 2_048


def write_arrow(model: Model, scored: Predictions, explainer: Explainer | None) -> list[bytes]:
    about = {"model_id": model.id, "warnings": orjson.dumps(scored.warnings)}
    table = pa.table(_columns(model, scored, explainer), metadata=about)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return [sink.getvalue().to_pybytes()]


def write_csv(model: Model, scored: Predictions, explainer: Explainer | None) -> list[bytes]:
    columns = _columns(model, scored, explainer)
    names = _defused(pa.array(list(columns))).to_pylist()
    table = pa.table(list(map(_defused, columns.values())), names)

    def write(rows: slice) -> bytes:
        sink = io.BytesIO()
        options = pyarrow.csv.WriteOptions(include_header=not rows.start)
        pyarrow.csv.write_csv(table[rows], sink, options)
        return sink.getvalue()

    blocks = parallel.blocks(max(1, len(table)), _BLOCK_ROWS)
    return parallel.each(write, blocks, len(table) * len(names))


def _columns(model: Model, scored: Predictions, explainer: Explainer | None) -> dict[str, Any]:
    classes = list(map(label_text, model.classes or ()))
    suffixes = [f"_{name}" for name in classes] if model.n_outputs > 1 else [""]
    own: list[tuple[str, Any]] = [
        ("value", scored.scores[:, 0] if scored.amounts is None else scored.amounts),
        ("score", scored.scores[:, 0]),
    ]
    if scored.labels is not None and scored.probabilities is not None:
        own = [("label", _array(model.classes).take(scored.labels))]
        own += zip([f"score{suffix}" for suffix in suffixes], scored.scores.T, strict=True)
        own += zip([f"probability_{name}" for name in classes], scored.probabilities.T, strict=True)
    if explainer and scored.slots is not None:
        by_output = explainer.scorer.baseline, explainer.contributions(scored.slots)
        for suffix, baseline, amounts in zip(suffixes, *by_output, strict=True):
            own.append((f"baseline{suffix}", np.full(len(scored.scores), baseline)))
            own += zip([f"contribution{suffix}_{n}" for n in model.features], amounts, strict=True)
        reasons = list(enumerate(Phrasebook(explainer, str.encode).reasons(scored), 1))
        own += [(f"reason_{k}", pa.array(r.sentences, pa.string())) for k, r in reasons]
        own += [(f"reason_feature_{k}", pa.array(r.features, pa.string())) for k, r in reasons]
    columns = {name: _array(cells) for name, cells in scored.kept.items()}
    for name, cells in own:
        if name in columns:
            raise InvalidInputError(
                f"The answer would have two columns named {quoted(name)}; rename yours."
            )
        columns[name] = _array(cells)
    return columns


def _array(cells: Any) -> Any:
    """An Arrow column has one type, so JSON cells of several types become text."""
    if isinstance(cells, np.ndarray):
        return pa.array(cells)
    if not isinstance(cells, list):
        return cells
    kinds = set(map(type, cells)) - {type(None)}
    small = all(abs(cell) < 2**53 for cell in cells if type(cell) is int)
    if kinds in ({str}, {bool}) or (kinds <= {int, float} and small):
        return pa.array(cells)
    return pa.array(map(_text, cells), pa.string())


def _text(cell: Any) -> str | None:
    return (
        cell if cell is None or isinstance(cell, str) else orjson.dumps(cell, default=str).decode()
    )


def _defused(column: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    kind = column.type
    plain = pa.types.is_primitive(kind) and not pa.types.is_interval(kind)
    if plain or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return column
    if kind != pa.string():
        column = pa.array(map(_text, as_list(column)), pa.string())
    risky = pc.and_not(
        pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _NEGATIVE)
    )
    return pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column)
