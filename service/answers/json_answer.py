"""Predictions as JSON, filled into a template: a dict for each row would cost more than scoring."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import orjson
from pydantic import BaseModel, Field

from core import parallel
from core.arrays import Bools
from core.inspect.contributions import Explainer
from core.inspect.explanation import PerScore
from core.model.labels import Label, label_text
from core.model.scorer import Scorer
from service.answers.predictions import Predictions, as_list
from service.answers.reasons import Phrasebook, Texts, number_texts

_BLOCK_CELLS = 40_000


class Prediction(BaseModel):
    """A classifier gives `label`, `score` and `probabilities`; regression, `value` and `score`.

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
    reasons: list[str] | None = Field(
        None, description="With `explain`: what pushes most strongly towards the label, in words."
    )
    reason_features: list[str] | None = Field(None, description="The feature of each reason.")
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
        self._openings, self._fields = [b"{"], b'"value":%b,"score":%b'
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
            openings, numbers = self._openings * count, scored.scores.repeat(2, axis=1)
            if scored.amounts is not None:
                numbers[:, 0] = scored.amounts
        else:
            openings = [self._openings[label] for label in scored.labels.tolist()]
            numbers = np.concatenate((scored.scores, scored.probabilities), 1)
        fields, cells = self._fields, number_texts(numbers)
        if scored.slots is not None or scored.kept:
            fields, cells = self._with_extras(scored, cells)
        return ((fields + b"}" + separator).join(openings) + fields + b"}") % tuple(cells)

    def _with_extras(self, scored: Predictions, cells: list[bytes]) -> tuple[bytes, list[bytes]]:
        row = self._fields
        parts: list[Texts] = [np.array(cells, object).reshape(len(scored.scores), -1)]
        if scored.slots is not None:
            row += self._explanation
            for amounts in self.explainer.contributions(scored.slots):
                parts.append(np.array(number_texts(amounts.T), object).reshape(amounts.T.shape))
            reasons = list(self._phrasebook.reasons(scored))
            parts.append(_strings([(r.present, r.sentences) for r in reasons]))
            parts.append(_strings([(r.present, r.features) for r in reasons]))
        if scored.kept:
            row += b',"keep":' + _object([_literal(name) + b":%b" for name in scored.kept])
            parts += [np.array(_cells_as_json(cells), object) for cells in scored.kept.values()]
        return row, np.column_stack(parts).ravel().tolist()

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


def _strings(ranks: list[tuple[Bools, Texts]]) -> Texts:
    """For each row, the members of a JSON list: those of its texts that are present."""
    members = np.full(len(ranks[0][0]), b"", object)
    for rank, (present, texts) in enumerate(ranks):
        members[present] += (
            np.array(b',"' if rank else b'"', object) + texts[present] + np.array(b'"', object)
        )
    return members


def _ending(warnings: list[str]) -> bytes:
    return b'],"warnings":%b}' % orjson.dumps(warnings)


def _literal(value: Label) -> bytes:
    """JSON that is safe within a template."""
    return orjson.dumps(value).replace(b"%", b"%%")


def _object(members: list[bytes]) -> bytes:
    return b"{" + b",".join(members) + b"}"


def _cells_as_json(cells: Any) -> list[bytes]:
    return [orjson.dumps(cell, default=str) for cell in as_list(cells)]
