"""A stored model against a labelled table, which is read and scored in batches."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Bools, Floats
from core.errors import InvalidInputError, quoted
from core.inspect.evaluation import Comparison, Evaluation, Segment, compare, evaluate, segments
from core.inspect.quality import Judged
from core.model.document import Model
from core.model.fields import absent
from core.model.labels import label_text
from core.model.losses import SquaredLoss, Target
from core.model.scorer import check_threshold
from service.actions.context import Context
from service.actions.registry import Compiled
from service.cells.categories import category
from service.cells.text import fold
from service.columns.convert import Converter
from service.columns.encoder import TableEncoder
from service.columns.roles import read_weights
from service.columns.targets import read_target, unlabelled_notes
from service.formats.request import Payload, open_request
from service.formats.table import Table, no_rows
from service.limits import Limits
from service.options.inspecting import EvaluateOptions

_MOST_SEGMENTS = 1_000


class EvaluateAnswer(Evaluation):
    segments: list[Segment] | None = absent(description="With `by`; the largest first.")
    comparison: Comparison | None = absent(description="With `against`.")
    model_id: str
    warnings: list[str]


class _Gathered:
    """Arrays over the labelled rows, by name, a piece from each batch."""

    def __init__(self) -> None:
        self._pieces: dict[str, list[NDArray[Any]]] = defaultdict(list)

    def add(self, **pieces: NDArray[Any]) -> None:
        for name, piece in pieces.items():
            self._pieces[name].append(piece)

    def get(self, name: str) -> Any:
        return np.concatenate(self._pieces.pop(name)) if name in self._pieces else None


class _Candidate:
    """One model's way through the table."""

    def __init__(self, compiled: Compiled, options: EvaluateOptions, limits: Limits) -> None:
        self.scorer, self.model, self._options = compiled.scorer, compiled.model, options
        self._reading = TableEncoder(compiled.encoder, options, limits, options.strict)
        self.rows, self.warnings = _Gathered(), list[str]()

    def score(self, table: Table, keep_slots: bool = False) -> Bools:
        """Which rows of the batch have a label."""
        truths, labelled, _ = read_target(self.model, table, self._options)
        encoded = self._reading.encode(table)
        values = encoded.values if labelled.all() else encoded.values[:, labelled]
        scored, self.warnings = self.scorer.predict(values), encoded.warnings
        self.rows.add(truths=truths, logits=self.scorer.logits(scored.scores))
        if self.model.exposure:
            self.rows.add(exposure=values[-1].copy())
        if keep_slots:
            self.rows.add(slots=scored.slots.T.astype(np.min_scalar_type(len(self.scorer.table))))
        return labelled

    def judged(self, weights: Floats, threshold: float | None) -> Judged:
        rows, counted = self.rows, np.flatnonzero(weights)
        target = Target(rows.get("truths"), weights, self.scorer.loss, rows.get("exposure"))
        threshold = self.model.threshold if threshold is None else threshold
        return Judged(target.take(counted), rows.get("logits")[counted], threshold)


def evaluate_table(context: Context, payload: Payload, ref: str) -> EvaluateAnswer:
    compiled, limits = context.registry.get(ref), context.settings.limits
    upload, options = open_request(payload, EvaluateOptions, limits)
    model = compiled.model
    check_threshold(model, options.threshold)
    ours, theirs = _Candidate(compiled.first(options.n_estimators), options, limits), None
    weight = options.weight or model.recipe.weight
    spelt = [model.target] * bool(model.classes) + ([options.by] if options.by else [])
    wanted = compiled.encoder.wanted(options, limits, spelt)
    wanted.names, wanted.also = [*model.inputs, model.target], [weight] if weight else []
    if options.against:
        other = context.registry.get(options.against)
        _check_comparable(model, other.model)
        theirs = _Candidate(other, options, limits)
        wanted.text = [*wanted.text, *other.encoder.wanted(options, limits).text]
        wanted.also = [*wanted.also, *other.model.inputs]

    rows, values = _Gathered(), dict[str | None, int]()
    for table in upload.batches(wanted):
        if not (table.n_rows or table.first_row) and table.last:
            raise no_rows()
        limits.cells.check((table.first_row + table.n_rows) * model.n_outputs, "rows times classes")
        labelled = ours.score(table, keep_slots=model.algorithm == "adaboost")
        rows.add(labelled=labelled)
        if theirs:
            theirs.score(table)
        if weight and (options.weight or fold(weight) in map(fold, table.names)):
            cells = Converter(table, table.locate([weight], "weight column")[0], labelled)
            rows.add(weights=read_weights(cells, options)[labelled])
        if options.by:
            rows.add(segments=_segment_codes(table, options.by, values)[labelled])

    labelled, weights = rows.get("labelled"), rows.get("weights")
    warnings = ours.warnings + unlabelled_notes(model.target, labelled)
    basis = "the table sent" + ("" if weights is None else f", weighted by {quoted(weight)}")
    weights = _usable(np.ones(np.count_nonzero(labelled)) if weights is None else weights)
    judged, slots = ours.judged(weights, options.threshold), ours.rows.get("slots")
    found = evaluate(ours.scorer, judged, basis, None if slots is None else slots[weights > 0].T)
    by_value = (
        segments(judged, rows.get("segments")[weights > 0], list(values), basis)
        if options.by
        else None
    )
    return EvaluateAnswer(
        **dict(found),
        segments=by_value,
        comparison=theirs and _comparison(judged, theirs.judged(weights, None), theirs.model.id),
        model_id=model.id,
        warnings=warnings,
    )


def _usable(weights: Floats) -> Floats:
    if not weights.any():
        raise InvalidInputError("Every labelled row has the weight 0.")
    # Only their ratios matter, and their sums must neither overflow nor vanish.
    return weights if 1e-50 < weights.max() < 1e50 else weights / weights.max()


def _segment_codes(table: Table, name: str, values: dict[str | None, int]) -> NDArray[np.intp]:
    """Each row's position among the `values`, which gain those of this batch."""
    cells = Converter(table, table.locate([name], "by column")[0]).coded()
    places = [values.setdefault(category(cell), len(values)) for cell in cells.values]
    if len(values) > _MOST_SEGMENTS:
        raise InvalidInputError(
            f"by needs a column of at most {_MOST_SEGMENTS:,} values, and {quoted(name)} has more."
        )
    return np.array(places, np.intp)[cells.codes]


def _check_comparable(model: Model, other: Model) -> None:
    classes, others = ({*map(label_text, each.classes or ())} for each in (model, other))
    if model.target != other.target or classes != others:
        raise InvalidInputError(
            "against needs a model with the same target and classes; that one predicts "
            + ("other values of " if model.target == other.target else "")
            + f"{quoted(other.target)}."
        )


def _comparison(ours: Judged, theirs: Judged, against: str) -> Comparison:
    """By the models' loss or, where they have different ones, by squared error."""
    target = ours.target
    if target.loss.name == theirs.target.loss.name:
        losses = [each.target.loss.by_row(each.target, each.logits) for each in (ours, theirs)]
    else:
        target = replace(target, loss=SquaredLoss(), exposure=None)
        losses = [target.loss.by_row(target, each.predictions) for each in (ours, theirs)]
    return compare(target, losses[0], losses[1], against)
