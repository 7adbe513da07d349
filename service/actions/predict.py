"""The one way from a table to predictions, whatever protocol asked: read, score, write."""

import math
from dataclasses import dataclass

from core.errors import InvalidInputError
from core.model.scorer import Scorer
from service.actions.context import Context
from service.actions.registry import Compiled
from service.answers import tensors
from service.answers.predictions import Predictions
from service.columns.encoder import Encoded
from service.formats.reader import Upload, unzip
from service.formats.request import Payload, open_request
from service.formats.table import Table
from service.limits import Limits
from service.options.scoring import PredictOptions
from service.runtime.spool import Body, spooled

JSON, CSV, ARROW = "application/json", "text/csv", "application/vnd.apache.arrow.stream"


class TooHeavyError(Exception):
    """The answer is too large to be made where it would hold up other requests."""


@dataclass(slots=True)
class Answer:
    body: Body
    model_id: str
    rows: int
    warnings: list[str]


def predict(context: Context, payload: Payload, media_type: str) -> Answer:
    upload, options = open_request(payload, PredictOptions, context.settings.limits)
    return answer(
        context.registry.get(options.model), upload, options, media_type, context.settings.limits
    )


def answer(
    compiled: Compiled,
    upload: Upload,
    options: PredictOptions,
    media_type: str,
    limits: Limits,
    budget: float = math.inf,
) -> Answer:
    compiled = compiled.first(options.n_estimators)
    wanted = compiled.encoder.wanted(options, limits, options.keep)
    wanted.every_row = True
    table = upload.table(wanted)
    scored = score(compiled.scorer, read(compiled, table, options, limits, budget), options)
    if media_type == JSON:
        body = spooled(lambda: compiled.writer.pieces(scored))
    else:
        from service.answers.flat_answer import write_arrow, write_csv

        explainer = compiled.writer.explainer if options.explain else None
        write = write_csv if media_type == CSV else write_arrow
        body = spooled(lambda: write(compiled.model, scored, explainer))
    return Answer(body, compiled.model.id, table.n_rows, scored.warnings)


def infer(
    context: Context, payload: Payload, ref: str, json_length: int | None, budget: float = math.inf
) -> tuple[Answer, int]:
    """An Open Inference Protocol answer, and how many of its bytes are JSON."""
    compiled, limits = context.registry.get(ref), context.settings.limits
    data = unzip(payload.body, limits)[:]
    request, table = tensors.read_request(data, json_length, compiled.model, limits)
    given = request.parameters or tensors.RequestParameters()
    options = PredictOptions(model=ref, threshold=given.threshold, strict=given.strict)
    scored = score(compiled.scorer, read(compiled, table, options, limits, budget), options)
    body, head = tensors.write_answer(request, compiled.model, scored)
    return Answer(spooled(lambda: [body]), compiled.model.id, table.n_rows, scored.warnings), head


def read(
    compiled: Compiled, table: Table, options: PredictOptions, limits: Limits, budget: float
) -> Encoded:
    """The table's rows, typed by the model, if their answer is within `budget` numbers."""
    scorer = compiled.scorer
    cells = table.n_rows * scorer.n_outputs * (2 + len(scorer.spans) * options.explain)
    limits.answer_cells.check(cells, "numbers in the answer")
    if cells > budget:
        raise TooHeavyError
    check_threshold(compiled, options.threshold)
    rows = compiled.encoder.encode(table, options, options.strict)
    if options.keep and table.n_rows:
        columns = map(table.verbatim, table.locate(options.keep))
        rows.kept = dict(zip(options.keep, columns, strict=True))
    return rows


def score(scorer: Scorer, rows: Encoded, options: PredictOptions) -> Predictions:
    slots = scorer.locator.slots(rows.values) if options.explain else None
    scores = scorer.scores(rows.values) if slots is None else scorer.scores_of(slots)
    labels, chances = (
        scorer.classify(scores, options.threshold) if scorer.model.classes else (None, None)
    )
    return Predictions(rows.values, scores, labels, chances, slots, rows.kept or {}, rows.warnings)


def check_threshold(compiled: Compiled, threshold: float | None) -> None:
    if threshold is not None and len(compiled.model.classes or ()) != 2:
        raise InvalidInputError("threshold applies only to a model of two classes.")
