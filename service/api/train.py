"""POST /train."""

import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, Response

from core.errors import ConflictError, StumpboostError, UnavailableError
from service.actions import cost
from service.actions import train as training
from service.actions.train import Created, Deferred, TrainAnswer
from service.api.access import WRITES
from service.api.bodies import body_within
from service.api.declarations import LABELLED, takes_table
from service.api.parameters import RequestId
from service.api.problems import STATUSES
from service.api.state import State, StateDep
from service.formats.request import Payload
from service.options.training import TrainOptions
from service.runtime.spool import close
from service.store.jobs import Job

router = APIRouter(tags=["Train and predict"])

TablePayload = Annotated[
    Payload, body_within(lambda limits: limits.body_bytes, lambda settings: settings.spool_dir)
]


@router.post(
    "/train",
    status_code=201,
    response_model=TrainAnswer,
    responses={202: {"model": Job, "description": "With `wait=false`: the job."}},
    dependencies=WRITES,
    openapi_extra=takes_table(
        TrainOptions, {"target": "passed", "name": "exam", "n_estimators": 15, **LABELLED}
    ),
)
async def train(state: StateDep, payload: TablePayload, request_id: RequestId) -> Response:
    """Learn to predict the column `target` from the other columns, and store the model."""
    state.settings.check_queue(state.trainers.load)
    outcome = await _attempt(state, payload, request_id)
    if isinstance(outcome, Deferred):
        job = await asyncio.to_thread(training.enqueue, state.context, outcome, request_id)
        if not outcome.options.wait:
            location = {"Location": _path(state, job)}
            return Response(job.model_dump_json(), 202, location, "application/json")
        # The job has its own hold on the file now, and may run for long.
        close(outcome.file)
        close(payload.body)
        outcome = await _outcome(state, job)
    await state.catch_up()
    return created(state, outcome)


async def _attempt(state: State, payload: Payload, request_id: str) -> Created | Deferred:
    if cost.place(cost.opening(payload)) != "here":
        return await state.trainers.run(training.open_and_attempt, payload, request_id)
    upload, options = training.open_training(payload, state.settings.limits)
    if not options.wait:
        return Deferred(upload.file, options)
    if cost.place(cost.training_at_worst(upload, options), not upload.json) == "here":
        return await asyncio.to_thread(training.attempt, state.context, upload, options, request_id)
    return await state.trainers.run(training.attempt, upload, options, request_id)


def created(state: State, model: Created) -> Response:
    location = {"Location": f"{state.settings.root_path}/models/{model.model_id}"}
    return Response(model.answer, 201 if model.is_new else 200, location, "application/json")


def _path(state: State, job: Job) -> str:
    return f"{state.settings.root_path}/jobs/{job.id}"


async def _outcome(state: State, job: Job) -> Created:
    jobs, started = state.context.jobs, time.monotonic()
    try:
        while job.is_open:
            # Polling adds a fiftieth to the wait, however short or long the job.
            await asyncio.sleep(min(0.1, 0.005 + (time.monotonic() - started) / 50))
            job = await asyncio.to_thread(jobs.get, job.id)
        if job.model_id:
            return Created(job.model_id, await asyncio.to_thread(jobs.answer, job.id))
    except UnavailableError:
        raise UnavailableError(
            f"The store cannot be reached; the job is kept, so follow it at {_path(state, job)}."
        ) from None
    if job.status == "cancelled":
        raise ConflictError(f"The job {job.id} was cancelled.")
    kinds = {kind.__name__: kind for kind in STATUSES}
    raise kinds.get(job.error_kind or "", StumpboostError)(job.error)
