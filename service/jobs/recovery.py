"""Sees to it that every accepted job ends, whatever became of its worker."""

import logging
import time

from core.errors import UnavailableError
from service.actions.context import Context

log = logging.getLogger(__name__)


def recover_jobs(context: Context, in_hand: str | None = None) -> None:
    """Run by every worker. A job whose worker has fallen silent is tried again, a few times.

    This worker's own job, `in_hand`, is alive even if an outage has held up its heartbeat.
    """
    for job in context.jobs.silent(context.settings.job_lease_seconds):
        if job.id == in_hand or context.queue.is_waiting(job.id, job.attempt):
            context.jobs.keep_alive(job)
        else:
            retry_or_fail(context, job.id, job.attempt)
    _tidy(context)


def retry_or_fail(context: Context, job_id: str, attempt: int) -> None:
    if attempt < context.settings.job_attempts:
        log.warning("Running a job again", extra={"fields": {"job_id": job_id}})
        context.jobs.retry(job_id, attempt, context.queue.enqueue)
    else:
        cause = f"Training died {attempt} times, most likely for lack of memory or disk."
        context.jobs.fail(job_id, attempt, UnavailableError(cause))


def expire_jobs(context: Context, started: float) -> None:
    """Run by the API, for when there is no worker left to do even that.

    Silence from before the API `started` (by `time.monotonic`) does not count: after a long
    outage, workers may come up later than it does.
    """
    patience = context.settings.job_patience_seconds
    for job in context.jobs.silent(patience) if time.monotonic() - started >= patience else ():
        cause = f"No worker has been running for {patience:g} seconds; start `stumpboost worker`."
        context.jobs.fail(job.id, job.attempt, UnavailableError(cause))
    context.jobs.forget_old()
    _tidy(context)


def _tidy(context: Context) -> None:
    context.jobs.drop_leftovers()
    context.queue.keep_only(lambda: context.jobs.active(context.settings.job_lease_seconds))
