"""Predictions as JSON, filled into a template: a dict for each row would cost more than scoring."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import orjson
from pydantic import BaseModel, Field

from core.inspect.contributions import Explainer
from core.inspect.explanation import PerScore
from core.model.labels import Label, label_text
from core.model.scorer import Scorer
from service.answers.predictions import Run, Scored, as_list
from service.answers.reasons import Phrasebook, Texts, number_texts


class Prediction(BaseModel):
    """A classifier gives `label`, `score` and `probabilities`; regression, `value` and `score`.

    With more than two classes, `score`, `baseline` and `contributions` are keyed by class.
    """

    label: Label | None = None
    score: PerScore | None = None
    probabilities: dict[str, float] | None = None
    value: float | None = None
    lower: float | None = Field(None, description="With `interval`.")
    upper: float | None = Field(None, description="With `interval`.")
    baseline: PerScore | None = Field(None, description="With `explain`: the average score.")
    contributions: dict[str, PerScore] | None = Field(
        None, description="With `explain`: what each feature adds to the baseline."
    )
    reasons: list[str] | None = Field(
        None, description="With `explain`: what pushes most strongly towards the label, in words."
    )
    reason_features: list[str] | None = Field(None, description="The feature of each reason.")
    error: str | None = Field(None, description="With `bad_rows=mark`: why there is no prediction.")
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
        self._openings = [b'{"label":%b,' % _literal(label) for label in model.classes or ()]
        by_class = _object([key + b":%b" for key in self._classes])
        score = by_class if model.n_outputs > 1 else b"%b"
        self._fields = b'"score":' + score + b',"probabilities":' + by_class

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self._scorer)

    def document(self, predictions: bytes, warnings: list[str]) -> bytes:
        return self._start + predictions + _ending(warnings)

    def pieces(self, scored: Scored) -> Iterator[bytes]:
        yield self._start
        comma = b""
        for run in scored.runs():
            if len(run):
                yield comma + self.predictions(run, scored.options.explain)
                comma = b","
        yield _ending(scored.warnings())

    def predictions(self, run: Run, explain: bool = False, separator: bytes = b",") -> bytes:
        """An object for each row. None of them holds a line break."""
        if not len(run):
            return b""
        predicted = run.predicted
        if predicted.labels is None or predicted.probabilities is None:
            amounts = run.amounts()
            openings, numbers = [b"{"] * len(run), np.array(list(amounts.values())).T
            fields = b",".join(b'"%b":%%b' % name.encode() for name in amounts)
        else:
            openings = [self._openings[label] for label in predicted.labels.tolist()]
            numbers = np.concatenate((predicted.scores, predicted.probabilities), 1)
            fields = self._fields
        cells, keep, kept = number_texts(numbers), b"", []
        if run.kept:
            keep = b',"keep":' + _object([_literal(name) + b":%b" for name in run.kept])
            kept = [np.array(_cells_as_json(cells), object) for cells in run.kept.values()]
        if explain or kept:
            own = np.array(cells, object).reshape(numbers.shape)
            explanations = self._explanations(run) if explain else []
            cells = np.column_stack([own, *explanations, *kept]).ravel().tolist()
        ending = fields + (self._explanation if explain else b"") + keep + b"}"
        if not run.errors:
            return ((ending + separator).join(openings) + ending) % tuple(cells)
        rows = (((ending + b"\n").join(openings) + ending) % tuple(cells)).split(b"\n")
        for row, error in run.errors.items():
            rows[row] = (b'{"error":%b' + keep + b"}") % (
                orjson.dumps(error),
                *(column[row] for column in kept),
            )
        return separator.join(rows)

    def _explanations(self, run: Run) -> list[Texts]:
        """The cells of `_explanation`."""
        parts = [
            np.array(number_texts(amounts.T), object).reshape(amounts.T.shape)
            for amounts in self.explainer.contributions(run.predicted.slots)
        ]
        reasons = self._phrasebook.reasons(run)
        return [*parts, _strings(reasons.sentences), _strings(reasons.features)]

    @cached_property
    def _explanation(self) -> bytes:
        """The template of a row's baseline, contributions and reasons."""
        baselines = number_texts(self._scorer.baseline)
        baseline = baselines[0]
        contributions = _object([_literal(name) + b":%b" for name in self._scorer.model.features])
        if len(baselines) > 1:
            baseline = _object(
                [b"%b:%b" % pair for pair in zip(self._classes, baselines, strict=True)]
            )
            contributions = _object([key + b":" + contributions for key in self._classes])
        reasons = b',"reasons":[%b],"reason_features":[%b]'
        return b',"baseline":' + baseline + b',"contributions":' + contributions + reasons

    @cached_property
    def _phrasebook(self) -> Phrasebook:
        return Phrasebook(self.explainer, lambda text: orjson.dumps(text)[1:-1])


def _strings(texts: Texts) -> Texts:
    """For each row of (ranks, rows), the members of a JSON list: its texts that are not empty."""
    joined = (b'","'.join(filter(None, row)) for row in texts.T.tolist())
    return np.array([members and b'"%b"' % members for members in joined], object)


def _ending(warnings: list[str]) -> bytes:
    return b'],"warnings":%b}' % orjson.dumps(warnings)


def _literal(value: Label) -> bytes:
    """JSON that is safe within a template."""
    return orjson.dumps(value).replace(b"%", b"%%")


def _object(members: list[bytes]) -> bytes:
    return b"{" + b",".join(members) + b"}"


def _cells_as_json(cells: Any) -> list[bytes]:
    return [orjson.dumps(cell, default=str) for cell in as_list(cells)]
