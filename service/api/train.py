"""POST /train."""

import asyncio

from fastapi import APIRouter, Response

from core.errors import ConflictError, StumpboostError, UnavailableError
from service.actions import train as training
from service.actions.train import Created, Instant, TrainAnswer
from service.api.access import WRITES
from service.api.bodies import PayloadDep
from service.api.problems import STATUSES
from service.api.state import State, StateDep
from service.store.jobs import Job

router = APIRouter(tags=["Train and predict"])

_POLL_SECONDS = 0.025


@router.post(
    "/train",
    status_code=201,
    response_model=TrainAnswer,
    responses={202: {"model": Job, "description": "With `wait=false`: the job."}},
    dependencies=WRITES,
)
async def train(state: StateDep, payload: PayloadDep) -> Response:
    """Learn to predict the column `target` from the other columns, and store the model."""
    state.settings.check_queue(state.trainers.load)
    request = await state.handle(training.accept, payload)
    payload.close()
    if isinstance(request, Instant):
        if request.trivial:
            model = await asyncio.to_thread(training.train_now, state.context, request)
        else:
            model = await state.trainers.run(training.train_now, request)
    elif request.wait:
        model = await _outcome(state, request.job)
    else:
        location = {"Location": f"/jobs/{request.job.id}"}
        return Response(request.job.model_dump_json(), 202, location, "application/json")
    await state.catch_up()
    return created(model, 201)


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
