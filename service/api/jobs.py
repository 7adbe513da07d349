"""Training jobs."""

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from service.api.access import WRITES
from service.api.parameters import Before, Limit, next_page
from service.api.state import StateDep
from service.store.jobs import Job

router = APIRouter(prefix="/jobs", tags=["Jobs"])


class JobPage(BaseModel):
    items: list[Job]
    next: str | None = Field(description="The path of the next page, if there is one.")


@router.get("")
def list_jobs(
    request: Request, state: StateDep, limit: Limit = 50, before: Before = None
) -> JobPage:
    """Newest first."""
    jobs, before = state.context.jobs.page(limit, before)
    return JobPage(items=jobs, next=next_page(request, before))


@router.get("/{job_id}")
def get_job(state: StateDep, job_id: str) -> Job:
    job = state.context.jobs.get(job_id)
    if job.model_id:
        # Whoever sees that the job has succeeded must also see its model under its name.
        state.context.registry.refresh()
    return job


@router.delete("/{job_id}", dependencies=WRITES)
def cancel_job(state: StateDep, job_id: str) -> Job:
    """A cancelled job never stores a model."""
    return state.context.jobs.cancel(job_id)
