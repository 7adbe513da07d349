"""How a model comes to be stored: trained on the spot, trained as a job, or imported."""

import uuid
from dataclasses import dataclass

from pydantic import BaseModel, Field

from core.fit.learners import Progress, TraceRound
from core.fit.train import Trained, train
from core.model.document import Model, Summary
from core.model.notation import Source
from service.actions.context import Context
from service.columns.dataset import as_spelt, prepare, wanted_for_training
from service.formats.reader import Upload, is_packed, open_file, unzip
from service.formats.request import Payload, open_request
from service.limits import Limits
from service.options.training import TrainOptions
from service.store.documents import check_limits, read_document
from service.store.jobs import Job

# Up to these sizes a waiting request is trained on the spot: a job would cost more than the work.
_INSTANT_BYTES = 1 << 20
_INSTANT_ROUNDS = 500
_TRIVIAL_WORK = 100_000
_UNPACKING = 10
_TRACE_ROUNDS = 4_000


class Links(BaseModel):
    model: str
    report: str


class TrainAnswer(Summary):
    links: Links
    trace: list[TraceRound] | None = Field(None, exclude_if=lambda trace: trace is None)


@dataclass(frozen=True)
class Created:
    """A stored model's id, and its `TrainAnswer` as JSON."""

    model_id: str
    answer: str


@dataclass(frozen=True)
class Instant:
    """To be trained on the spot. If `trivial`, that is less work than handing it to a process."""

    file: bytes
    options: TrainOptions
    trivial: bool


@dataclass(frozen=True)
class Accepted:
    job: Job
    wait: bool


def describe_stored(model: Model, trace: list[TraceRound] | None = None) -> str:
    links = Links(model=f"/models/{model.id}", report=f"/models/{model.id}/report")
    return TrainAnswer(**dict(model.summary()), links=links, trace=trace).model_dump_json()


def accept(context: Context, payload: Payload) -> Instant | Accepted:
    """Check the options, and queue the request unless it has little work in it."""
    upload, options = open_request(payload, TrainOptions, context.settings.limits)
    rounds = options.n_estimators or 0
    context.settings.limits.rounds.check(rounds, "rounds")
    size = len(upload.file) * (_UNPACKING if is_packed(upload.file) else 1)
    if options.wait and size <= _INSTANT_BYTES and rounds <= _INSTANT_ROUNDS:
        trivial = upload.json is not None and 0 < size * rounds <= _TRIVIAL_WORK
        return Instant(upload.file[:], options, trivial)
    request = options.model_dump_json(exclude_unset=True)
    job = context.jobs.add(uuid.uuid4().hex, request, upload.file, context.queue.enqueue)
    return Accepted(job, options.wait)


def train_now(context: Context, request: Instant) -> Created:
    upload = open_file(request.file, context.settings.limits)
    trained = fit(upload, request.options, context.settings.limits, lambda share: None)
    stored, _ = context.models.add(trained.model)
    return Created(stored.id, describe_stored(stored, trained.trace))


def import_model(context: Context, payload: Payload) -> tuple[Created, bool]:
    """Store a caller's document, and say whether it was new."""
    document = unzip(payload.body, context.settings.limits)
    context.settings.limits.model_bytes.check(len(document), "bytes in the model document")
    model = read_document(document[:])
    check_limits(model, context.settings.limits)
    stored, new = context.models.add(model)
    return Created(stored.id, describe_stored(stored)), new


def fit(upload: Upload, options: TrainOptions, limits: Limits, progress: Progress) -> Trained:
    table = upload.table(wanted_for_training(options, limits))
    if options.trace:
        rounds = options.n_estimators or _TRACE_ROUNDS
        limits.trace_cells.check(table.n_rows * rounds, f"rows times {rounds:,} rounds to trace")
    warnings = list(table.notes)
    # With no name for the dataset here, the core can free it once it is binned.
    trained = train(prepare(table, options, limits, warnings), as_spelt(table, options), progress)
    warnings += trained.model.warnings
    source = Source.model_validate(table, from_attributes=True)
    update = {"name": options.name, "source": source, "warnings": warnings}
    return Trained(trained.model.model_copy(update=update), trained.trace)
