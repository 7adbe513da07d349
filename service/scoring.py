"""What is done with a stored model and a table: predict, evaluate and drift."""

import math
from dataclasses import dataclass

from core.drift import Drift, drift
from core.errors import InvalidInputError
from core.evaluation import Evaluation, evaluate
from core.losses import Target
from service.context import Context
from service.options import EvaluateOptions, PredictOptions, ReadOptions
from service.registry import Compiled
from service.settings import Settings
from service.tables import tensors
from service.tables.encoder import Encoded
from service.tables.predictions import Predictions
from service.tables.reader import Payload, Upload, open_request, unzip
from service.tables.table import Table, no_rows
from service.tables.targets import read_target

JSON, CSV, ARROW = "application/json", "text/csv", "application/vnd.apache.arrow.stream"


class TooHeavyError(Exception):
    """The answer is too large to be made where it would hold up other requests."""


@dataclass(slots=True)
class Answer:
    body: bytes
    model_id: str
    rows: int
    warnings: list[str]


class EvaluateAnswer(Evaluation):
    model_id: str
    warnings: list[str]


class DriftAnswer(Drift):
    model_id: str
    warnings: list[str]


def predict(context: Context, payload: Payload, media_type: str) -> Answer:
    upload, options = open_request(payload, PredictOptions, context.settings)
    return answer(
        context.registry.get(options.model), upload, options, media_type, context.settings
    )


def answer(
    compiled: Compiled,
    upload: Upload,
    options: PredictOptions,
    media_type: str,
    settings: Settings,
    budget: float = math.inf,
) -> Answer:
    compiled = compiled.first(options.n_estimators)
    table = upload.table(compiled.encoder.wanted(options, settings, options.keep))
    scored = score(compiled, table, options, settings, budget)
    if media_type == JSON:
        body = compiled.writer.write(scored)
    else:
        from service.tables.flat_answer import write_arrow, write_csv

        explainer = compiled.writer.explainer if options.explain else None
        body = (write_csv if media_type == CSV else write_arrow)(compiled.model, scored, explainer)
    return Answer(body, compiled.model.id, table.n_rows, scored.warnings)


def score(
    compiled: Compiled, table: Table, options: PredictOptions, settings: Settings, budget: float
) -> Predictions:
    """The one way from a table to predictions, whatever protocol asked."""
    scorer = compiled.scorer
    cells = table.n_rows * scorer.n_outputs * (2 + len(scorer.spans) * options.explain)
    settings.check("max_answer_cells", cells, "numbers in the answer")
    if cells > budget:
        raise TooHeavyError
    if options.threshold is not None:
        _check_threshold(compiled)
    kept = {}
    if options.keep and table.n_rows:
        kept = dict(zip(options.keep, map(table.verbatim, table.locate(options.keep)), strict=True))
    encoded = compiled.encoder.encode(table, options, options.strict)
    slots = scorer.locator.slots(encoded.values) if options.explain else None
    scores = scorer.scores(encoded.values) if slots is None else scorer.scores_of(slots)
    labels, chances = (
        scorer.classify(scores, options.threshold) if compiled.model.classes else (None, None)
    )
    return Predictions(encoded.values, scores, labels, chances, slots, kept, encoded.warnings)


def infer(
    context: Context, payload: Payload, ref: str, json_length: int | None, budget: float = math.inf
) -> tuple[Answer, int]:
    """An Open Inference Protocol answer, and how many of its bytes are JSON."""
    compiled, settings = context.registry.get(ref), context.settings
    data = unzip(payload.read(), settings)
    request, table = tensors.read_request(data, json_length, compiled.model, settings)
    given = request.parameters or tensors.RequestParameters()
    options = PredictOptions(model=ref, threshold=given.threshold, strict=given.strict)
    scored = score(compiled, table, options, settings, budget)
    body, head = tensors.write_answer(request, ref, compiled.model, scored)
    return Answer(body, compiled.model.id, table.n_rows, scored.warnings), head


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
    if options.threshold is not None:
        _check_threshold(compiled)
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


def _check_threshold(compiled: Compiled) -> None:
    if len(compiled.model.classes or ()) != 2:
        raise InvalidInputError("threshold applies only to a model of two classes.")
