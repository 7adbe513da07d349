"""Training jobs."""

from typing import Annotated

from fastapi import APIRouter, Path, Request
from pydantic import BaseModel, Field

from core.errors import UnavailableError
from service.api.access import WRITES
from service.api.parameters import Before, Limit, next_page
from service.api.state import StateDep
from service.store.jobs import Job

router = APIRouter(prefix="/jobs", tags=["Jobs"])

JobId = Annotated[str, Path(description="From `GET /jobs`, or from /train with `wait=false`.")]


class JobPage(BaseModel):
    items: list[Job]
    next: str | None = Field(description="The path of the next page, if there is one.")


@router.get("")
def list_jobs(
    request: Request, state: StateDep, limit: Limit = 50, before: Before = None
) -> JobPage:
    """Newest first."""
    jobs, before = state.context.jobs.page(limit, before)
    return JobPage(items=[_shown(request, job) for job in jobs], next=next_page(request, before))


@router.get("/{job_id}")
def get_job(request: Request, state: StateDep, job_id: JobId) -> Job:
    job = state.context.jobs.get(job_id)
    if job.model_id:
        # Whoever sees that the job has succeeded must also see its model under its name.
        state.context.registry.refresh()
    return _shown(request, job)


@router.delete("/{job_id}", dependencies=WRITES)
def cancel_job(state: StateDep, job_id: JobId) -> Job:
    """A cancelled job never stores a model."""
    return state.context.jobs.cancel(job_id)


def _shown(request: Request, job: Job) -> Job:
    """An error may quote the table, which a read key has no right to see."""
    if request.scope["may_write"] or job.error_kind in (None, UnavailableError.__name__):
        return job
    return job.model_copy(update={"error": "Training failed; a full key can see the cause."})
