"""The one way from a table to predictions, whatever protocol asked: read, score, write."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from core.errors import InvalidInputError
from core.model.scorer import Scorer
from service.actions import cost
from service.actions.context import Context
from service.actions.registry import Compiled
from service.answers import tensors
from service.answers.media import CSV, JSON
from service.answers.predictions import Predictions
from service.answers.tensors import Tensors
from service.columns.encoder import Encoded
from service.formats.reader import Upload, unzip
from service.formats.request import Payload, open_request
from service.limits import Limits
from service.options.scoring import PredictOptions
from service.runtime.spool import Body, Collector


@dataclass(slots=True)
class Order:
    """A request to score, opened but with its table not yet read. Tensors are answered in kind."""

    source: Upload | Tensors
    options: PredictOptions
    media_type: str = JSON

    def size(self) -> cost.Size:
        if isinstance(self.source, Upload):
            return cost.size_of(self.source)
        return cost.Size(self.source.n_rows, self.source.n_texts, 0)

    def needs_arrow(self) -> bool:
        return self.media_type != JSON or (isinstance(self.source, Upload) and not self.source.json)


# A protocol's way to open a request.
Opener = Callable[[Payload, Limits], Order]


@dataclass(slots=True)
class Answer:
    """In an answer of tensors, binary data follows the first `json_length` bytes."""

    body: Body
    model_id: str
    rows: int
    warnings: list[str]
    json_length: int = 0


def open_table(media_type: str, payload: Payload, limits: Limits) -> Order:
    return Order(*open_request(payload, PredictOptions, limits), media_type)


def open_tensors(ref: str, json_length: int | None, payload: Payload, limits: Limits) -> Order:
    source = tensors.read_request(unzip(payload.body, limits), json_length, limits)
    given = source.parameters.model_dump(exclude={"binary_data_output"}, exclude_unset=True)
    return Order(source, PredictOptions(model=ref, **given))


def open_and_fill(context: Context, opener: Opener, payload: Payload) -> Answer:
    return fill(context, opener(payload, context.settings.limits))


def fill(context: Context, order: Order) -> Answer:
    return answer(context.registry.get(order.options.model), order, context.settings.limits)


def answer(compiled: Compiled, order: Order, limits: Limits) -> Answer:
    compiled = compiled.first(order.options.n_estimators)
    rows = read(compiled, order, limits)
    scored = score(compiled.scorer, rows, order.options)
    body, json_length = Collector(), 0
    for piece in write(compiled, order, scored):
        limits.answer_bytes.check(body.size + len(piece), "bytes in the answer")
        body.add(piece)
        json_length = json_length or len(piece)
    return Answer(body.body(), compiled.model.id, len(scored.scores), scored.warnings, json_length)


def read(compiled: Compiled, order: Order, limits: Limits) -> Encoded:
    """The table's rows, typed by the model."""
    options = order.options
    check_threshold(compiled, options.threshold)
    wanted = compiled.encoder.wanted(options, limits, options.keep)
    wanted.every_row = True
    table = order.source.table(wanted)
    limits.answer_bytes.check(
        table.n_rows * cost.row_bytes(compiled, options), "bytes in the answer"
    )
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


def write(compiled: Compiled, order: Order, scored: Predictions) -> Iterable[bytes]:
    if isinstance(order.source, Tensors):
        return tensors.write_answer(order.source, compiled.model, scored)
    if order.media_type == JSON:
        return compiled.writer.pieces(scored)
    from service.answers.flat_answer import write_arrow, write_csv

    explainer = compiled.writer.explainer if order.options.explain else None
    return (write_csv if order.media_type == CSV else write_arrow)(
        compiled.model, scored, explainer
    )


def check_threshold(compiled: Compiled, threshold: float | None) -> None:
    if threshold is not None and len(compiled.model.classes or ()) != 2:
        raise InvalidInputError("threshold applies only to a model of two classes.")
