"""Looking at a stored model: its shapes, its quality on a table, and a table's drift from it."""

from core.drift import Drift, drift
from core.evaluation import Evaluation, evaluate
from core.losses import Target
from service.context import Context
from service.options import EvaluateOptions, ReadOptions
from service.registry import Compiled
from service.scoring import check_threshold
from service.settings import Settings
from service.tables.encoder import Encoded
from service.tables.reader import Payload, Upload, open_request
from service.tables.table import no_rows
from service.tables.targets import read_target


class EvaluateAnswer(Evaluation):
    model_id: str
    warnings: list[str]


class DriftAnswer(Drift):
    model_id: str
    warnings: list[str]


def shapes_json(context: Context, ref: str) -> str:
    return context.registry.get(ref).writer.explainer.shapes().model_dump_json()


def read_labelled(
    compiled: Compiled, upload: Upload, options: EvaluateOptions, settings: Settings
) -> tuple[Encoded, Target]:
    """The rows of a table that have a label, and their labels."""
    model = compiled.model
    wanted = compiled.encoder.wanted(options, settings, [model.target] if model.classes else None)
    wanted.names = [*model.features, model.target]
    table = upload.table(wanted)
    if not table.n_rows:
        raise no_rows()
    settings.check("max_cells", table.n_rows * model.n_outputs, "rows times classes")
    target, labelled, notes = read_target(model, table, options)
    encoded = compiled.encoder.encode(table, options, options.strict)
    values = encoded.values if labelled.all() else encoded.values[:, labelled]
    return Encoded(values, encoded.warnings + notes), target


def evaluate_table(context: Context, payload: Payload, ref: str) -> EvaluateAnswer:
    compiled = context.registry.get(ref)
    upload, options = open_request(payload, EvaluateOptions, context.settings)
    check_threshold(compiled, options.threshold)
    scorer = compiled.first(options.n_estimators).scorer
    encoded, target = read_labelled(compiled, upload, options, context.settings)
    found = evaluate(scorer, encoded.values, target, options.threshold)
    return EvaluateAnswer(**dict(found), model_id=compiled.model.id, warnings=encoded.warnings)


def drift_table(context: Context, payload: Payload, ref: str) -> DriftAnswer:
    compiled = context.registry.get(ref)
    upload, options = open_request(payload, ReadOptions, context.settings)
    table = upload.table(compiled.encoder.wanted(options, context.settings))
    if not table.n_rows:
        raise no_rows()
    found = drift(compiled.scorer, compiled.encoder.encode(table, options).values)
    return DriftAnswer(**dict(found), model_id=compiled.model.id, warnings=table.notes)
