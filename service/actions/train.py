"""How a model comes to be stored: trained on the spot, trained as a job, or imported."""

import uuid
from dataclasses import dataclass

from pydantic import BaseModel, Field

from core.fit.dataset import Dataset
from core.fit.train import Progress, TraceRound, Trained, train
from core.model.document import Model, Summary
from core.model.notation import Source
from core.model.recipe import Recipe
from service.actions import cost
from service.actions.context import Context
from service.columns.dataset import as_spelt, prepare, wanted_for_training
from service.formats.reader import Upload, unzip
from service.formats.request import Payload, open_request
from service.limits import Limits
from service.options.training import TrainOptions
from service.runtime.spool import Body
from service.store.documents import accept_document
from service.store.jobs import Job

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
    is_new: bool = True


@dataclass(frozen=True)
class Deferred:
    """Too much work to do on the spot, or not waited for: what its job needs."""

    file: Body
    options: TrainOptions


@dataclass(frozen=True)
class Prepared:
    """A table that has been read for training, and what reading it found."""

    dataset: Dataset
    recipe: Recipe
    source: Source
    warnings: list[str]


def describe_stored(
    model: Model, trace: list[TraceRound] | None = None, root_path: str = ""
) -> str:
    path = f"{root_path}/models/{model.id}"
    links = Links(model=path, report=f"{path}/report")
    return TrainAnswer(**dict(model.summary()), links=links, trace=trace).model_dump_json()


def open_training(payload: Payload, limits: Limits) -> tuple[Upload, TrainOptions]:
    upload, options = open_request(payload, TrainOptions, limits)
    limits.rounds.check(options.n_estimators or 0, "rounds")
    return upload, options


def open_and_attempt(context: Context, payload: Payload, request_id: str) -> Created | Deferred:
    return attempt(context, *open_training(payload, context.settings.limits), request_id)


def attempt(
    context: Context, upload: Upload, options: TrainOptions, request_id: str
) -> Created | Deferred:
    """Train on the spot if that is quick, which only the table's classes and shape can tell."""
    if not options.wait or cost.is_job(cost.training(upload.file, options)):
        return Deferred(upload.file, options)
    prepared = read(upload, options, context.settings.limits)
    if cost.is_job(cost.training(upload.file, options, prepared.dataset)):
        return Deferred(upload.file, options)
    trained = learn(prepared, options, lambda share: None)
    return _store(context, trained.model, request_id, trained.trace)


def enqueue(context: Context, deferred: Deferred, request_id: str) -> Job:
    request = deferred.options.model_dump_json(exclude_unset=True)
    job = context.jobs.add(
        uuid.uuid4().hex, request, deferred.file, context.queue.enqueue, request_id
    )
    context.queue.wake()
    return job


def import_model(context: Context, payload: Payload, request_id: str) -> Created:
    limits = context.settings.limits
    document = unzip(payload.body, limits)
    limits.model_bytes.check(len(document), "bytes in the model document")
    return _store(context, accept_document(document[:], limits), request_id)


def _store(
    context: Context, model: Model, request_id: str, trace: list[TraceRound] | None = None
) -> Created:
    stored, is_new = context.models.add(model, request_id)
    return Created(stored.id, describe_stored(stored, trace, context.settings.root_path), is_new)


def fit(upload: Upload, options: TrainOptions, limits: Limits, progress: Progress) -> Trained:
    return learn(read(upload, options, limits), options, progress)


def read(upload: Upload, options: TrainOptions, limits: Limits) -> Prepared:
    table = upload.table(wanted_for_training(options, limits))
    if options.trace:
        rounds = options.n_estimators or _TRACE_ROUNDS
        limits.trace_cells.check(table.n_rows * rounds, f"rows times {rounds:,} rounds to trace")
    warnings = list(table.notes)
    dataset = prepare(table, options, limits, warnings)
    source = Source.model_validate(table, from_attributes=True)
    return Prepared(dataset, as_spelt(table, options), source, warnings)


def learn(prepared: Prepared, options: TrainOptions, progress: Progress) -> Trained:
    trained = train(prepared.dataset, prepared.recipe, progress)
    warnings = prepared.warnings + trained.model.warnings
    update = {"name": options.name, "source": prepared.source, "warnings": warnings}
    return Trained(trained.model.model_copy(update=update), trained.trace)
