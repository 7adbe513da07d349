"""Predictions as JSON, filled into a template: a dict for each row would cost more than scoring."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import orjson
from pydantic import BaseModel, Field

from core import parallel
from core.inspect.explanation import Explainer, PerScore
from core.model.labels import Label, label_text
from core.model.scorer import Scorer
from service.answers.predictions import Predictions, as_list
from service.answers.reasons import Phrasebook, Texts, number_texts

_BLOCK_CELLS = 40_000


class Prediction(BaseModel):
    """A classifier gives `label`, `score` and `probabilities`; regression gives `value`.

    With more than two classes, `score`, `baseline` and `contributions` are keyed by class.
    """

    label: Label | None = None
    score: PerScore | None = None
    probabilities: dict[str, float] | None = None
    value: float | None = None
    baseline: PerScore | None = Field(None, description="With `explain`: the average score.")
    contributions: dict[str, PerScore] | None = Field(
        None, description="With `explain`: what each feature adds to the baseline."
    )
    reasons: list[str] | None = Field(None, description="With `explain`: the strongest, in words.")
    keep: dict[str, Any] | None = Field(None, description="With `keep`: the row's own cells.")


class PredictAnswer(BaseModel):
    model_id: str
    predictions: list[Prediction] = Field(description="In the order of the rows.")
    warnings: list[str]


class JsonWriter:
    """Writes what `PredictAnswer` describes."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        model = scorer.model
        self._start = b'{"model_id":%b,"predictions":[' % orjson.dumps(model.id)
        self._classes = [_literal(label_text(label)) for label in model.classes or ()]
        self._openings, self._fields = [b"{"], b'"value":%b'
        if model.classes:
            self._openings = [b'{"label":%b,' % _literal(label) for label in model.classes]
            by_class = _object([key + b":%b" for key in self._classes])
            score = by_class if model.n_outputs > 1 else b"%b"
            self._fields = b'"score":' + score + b',"probabilities":' + by_class

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self._scorer)

    def document(self, predictions: bytes, warnings: list[str]) -> bytes:
        return self._start + predictions + _ending(warnings)

    def pieces(self, scored: Predictions) -> Iterator[bytes]:
        """The document, a block of rows at a time: its text is many times the size of `scored`."""
        count, outputs = scored.scores.shape
        width = outputs * (8 + (0 if scored.slots is None else len(scored.slots)))
        yield self._start
        for rows in parallel.blocks(count, 1 + _BLOCK_CELLS // width):
            yield b"," * bool(rows.start) + self.predictions(scored.take(rows))
        yield _ending(scored.warnings)

    def predictions(self, scored: Predictions, separator: bytes = b",") -> bytes:
        """An object for each row. None of them holds a line break."""
        if not (count := len(scored.scores)):
            return b""
        if scored.labels is None or scored.probabilities is None:
            openings, numbers = self._openings * count, scored.scores
        else:
            openings = [self._openings[label] for label in scored.labels.tolist()]
            numbers = np.concatenate((scored.scores, scored.probabilities), 1)
        fields, cells = self._fields, number_texts(numbers)
        if scored.slots is not None or scored.kept:
            fields, cells = self._with_extras(scored, cells)
        return ((fields + b"}" + separator).join(openings) + fields + b"}") % tuple(cells)

    def _with_extras(self, scored: Predictions, cells: list[bytes]) -> tuple[bytes, list[bytes]]:
        row, parts = self._fields, [np.array(cells, object).reshape(len(scored.scores), -1)]
        if scored.slots is not None:
            template, entries = self._contributions
            row += template
            for output in entries:
                joined = [b",".join(pieces) for pieces in output.take(scored.slots.T).tolist()]
                parts.append(np.array(joined, object))
            for rank, (present, *pieces) in enumerate(self._phrasebook.reasons(scored)):
                opening = np.array([b"", b',"' if rank else b'"'], object).take(present)
                parts += [opening, *pieces, np.array([b"", b'"'], object).take(present)]
                row += b"%b" * 5
            row += b"]"
        if scored.kept:
            row += b',"keep":' + _object([_literal(name) + b":%b" for name in scored.kept])
            parts += [np.array(_cells_as_json(cells), object) for cells in scored.kept.values()]
        return row, np.column_stack(parts).ravel().tolist()

    @cached_property
    def _contributions(self) -> tuple[bytes, list[Texts]]:
        """The template of an explanation, and for each output, `"feature":amount` by slot."""
        explainer, sizes = self.explainer, np.diff(self._scorer.locator.offsets)
        names = np.array(
            [orjson.dumps(name) + b":" for name in self._scorer.model.features], object
        )
        entries = [
            names.repeat(sizes) + np.array(number_texts(t), object) for t in explainer.table.T
        ]
        baselines = number_texts(explainer.baseline)
        baseline, contributions = baselines[0], b"{%b}"
        if len(baselines) > 1:
            baseline = _object(
                [b"%b:%b" % pair for pair in zip(self._classes, baselines, strict=True)]
            )
            contributions = _object([key + b":{%b}" for key in self._classes])
        return b',"baseline":%b,"contributions":%b,"reasons":[' % (baseline, contributions), entries

    @cached_property
    def _phrasebook(self) -> Phrasebook:
        return Phrasebook(self.explainer, lambda text: orjson.dumps(text)[1:-1])


def _ending(warnings: list[str]) -> bytes:
    return b'],"warnings":%b}' % orjson.dumps(warnings)


def _literal(value: Label) -> bytes:
    """JSON that is safe within a template."""
    return orjson.dumps(value).replace(b"%", b"%%")


def _object(members: list[bytes]) -> bytes:
    return b"{" + b",".join(members) + b"}"


def _cells_as_json(cells: Any) -> list[bytes]:
    return [orjson.dumps(cell, default=str) for cell in as_list(cells)]
