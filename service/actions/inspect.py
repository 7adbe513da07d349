"""Looking at a stored model: its shapes, its quality on a table, and a table's drift from it."""

import numpy as np

from core.inspect.drift import Drift, count, drift, no_counts
from core.inspect.evaluation import Evaluation, evaluate, logits_of
from core.inspect.explanation import shapes
from core.inspect.quality import Judged
from core.model.losses import Target
from service.actions.context import Context
from service.actions.predict import check_threshold
from service.actions.registry import Compiled
from service.columns.encoder import Encoded
from service.columns.targets import read_target
from service.formats.reader import Upload
from service.formats.request import Payload, open_request
from service.formats.table import no_rows
from service.limits import Limits
from service.options.inspecting import EvaluateOptions
from service.options.reading import ReadOptions


class EvaluateAnswer(Evaluation):
    model_id: str
    warnings: list[str]


class DriftAnswer(Drift):
    model_id: str
    warnings: list[str]


def shapes_json(context: Context, ref: str) -> str:
    return shapes(context.registry.get(ref).writer.explainer).model_dump_json()


def read_labelled(
    compiled: Compiled, upload: Upload, options: EvaluateOptions, limits: Limits
) -> tuple[Encoded, Target]:
    """The rows of a table that have a label, and their labels."""
    model = compiled.model
    wanted = compiled.encoder.wanted(options, limits, [model.target] if model.classes else None)
    wanted.names = [*model.features, model.target]
    table = upload.table(wanted)
    if not table.n_rows:
        raise no_rows()
    limits.cells.check(table.n_rows * model.n_outputs, "rows times classes")
    target, labelled, notes = read_target(model, table, options)
    encoded = compiled.encoder.encode(table, options, options.strict)
    values = encoded.values if labelled.all() else encoded.values[:, labelled]
    return Encoded(values, encoded.warnings + notes), Target(target, np.ones(len(target)), compiled.scorer.loss)


def evaluate_table(context: Context, payload: Payload, ref: str) -> EvaluateAnswer:
    compiled = context.registry.get(ref)
    upload, options = open_request(payload, EvaluateOptions, context.settings.limits)
    check_threshold(compiled, options.threshold)
    scorer = compiled.first(options.n_estimators).scorer
    encoded, target = read_labelled(compiled, upload, options, context.settings.limits)
    threshold = compiled.model.threshold if options.threshold is None else options.threshold
    judged = Judged(target, logits_of(scorer, encoded.values), threshold)
    found = evaluate(scorer, encoded.values, judged, "the table sent")
    return EvaluateAnswer(**dict(found), model_id=compiled.model.id, warnings=encoded.warnings)


def drift_table(context: Context, payload: Payload, ref: str) -> DriftAnswer:
    compiled = context.registry.get(ref)
    upload, options = open_request(payload, ReadOptions, context.settings.limits)
    table = upload.table(compiled.encoder.wanted(options, context.settings.limits))
    if not table.n_rows:
        raise no_rows()
    scored = compiled.scorer.predict(compiled.encoder.encode(table, options).values)
    count(compiled.scorer, scored.slots, scored.scores, counts := no_counts(compiled.scorer))
    found = drift(compiled.scorer, counts)
    return DriftAnswer(**dict(found), model_id=compiled.model.id, warnings=table.notes)
