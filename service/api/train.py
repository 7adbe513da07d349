"""POST /train."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Response

from core.errors import ConflictError, StumpboostError, UnavailableError
from service.actions import cost
from service.actions import train as training
from service.actions.train import Created, Deferred, TrainAnswer
from service.api.access import WRITES
from service.api.bodies import body_within
from service.api.declarations import LABELLED, takes_table
from service.api.problems import STATUSES
from service.api.state import State, StateDep
from service.formats.request import Payload
from service.options.training import TrainOptions
from service.runtime.spool import close
from service.store.jobs import Job

router = APIRouter(tags=["Train and predict"])

_POLL_SECONDS = 0.025

TablePayload = Annotated[Payload, body_within(lambda limits: limits.body_bytes)]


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
async def train(state: StateDep, payload: TablePayload) -> Response:
    """Learn to predict the column `target` from the other columns, and store the model."""
    state.settings.check_queue(state.trainers.load)
    outcome = await _attempt(state, payload)
    if isinstance(outcome, Deferred):
        job = await asyncio.to_thread(training.enqueue, state.context, outcome)
        if not outcome.options.wait:
            location = {"Location": f"/jobs/{job.id}"}
            return Response(job.model_dump_json(), 202, location, "application/json")
        # The job has its own hold on the file now, and may run for long.
        close(outcome.file)
        close(payload.body)
        outcome = await _outcome(state, job)
    await state.catch_up()
    return created(outcome, 201)


async def _attempt(state: State, payload: Payload) -> Created | Deferred:
    if cost.place(cost.opening(payload)) != "here":
        return await state.trainers.run(training.open_and_attempt, payload)
    upload, options = training.open_training(payload, state.settings.limits)
    if not options.wait:
        return Deferred(upload.file, options)
    if cost.place(cost.training_unread(upload, options), not upload.json) == "here":
        return await asyncio.to_thread(training.attempt, state.context, upload, options)
    return await state.trainers.run(training.attempt, upload, options)


def created(model: Created, status: int) -> Response:
    return Response(
        model.answer, status, {"Location": f"/models/{model.model_id}"}, "application/json"
    )


async def _outcome(state: State, job: Job) -> Created:
    jobs = state.context.jobs
    try:
        while job.is_open:
            await asyncio.sleep(_POLL_SECONDS)
            job = await asyncio.to_thread(jobs.get, job.id)
        if job.model_id:
            return Created(job.model_id, await asyncio.to_thread(jobs.answer, job.id))
    except UnavailableError:
        raise UnavailableError(
            f"The store cannot be reached; the job is kept, so follow it at /jobs/{job.id}."
        ) from None
    if job.status == "cancelled":
        raise ConflictError(f"The job {job.id} was cancelled.")
    kinds = {kind.__name__: kind for kind in STATUSES}
    raise kinds.get(job.error_kind or "", StumpboostError)(job.error)
