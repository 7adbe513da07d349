"""Sees to it that every accepted job ends, whatever became of its worker."""

import logging

from core.errors import UnavailableError
from service.actions.context import Context

log = logging.getLogger(__name__)


def recover_jobs(context: Context) -> None:
    """Run by every worker. A job whose worker has fallen silent is tried again, a few times."""
    settings, jobs, queue = context.settings, context.jobs, context.queue
    for job in jobs.silent(settings.job_lease_seconds):
        if queue.is_waiting(job.id, job.attempt):
            jobs.keep_waiting(job)
        elif job.attempt < settings.job_attempts:
            log.warning("Running a job again", extra={"fields": {"job_id": job.id}})
            jobs.retry(job, queue.enqueue)
        else:
            cause = f"Training died {job.attempt} times, most likely for lack of memory or disk."
            jobs.fail(job.id, job.attempt, UnavailableError(cause))
    _tidy(context)


def expire_jobs(context: Context) -> None:
    """Run by the API, for when there is no worker left to do even that."""
    patience = context.settings.job_patience_seconds
    for job in context.jobs.silent(patience):
        cause = f"No worker has been running for {patience:g} seconds; start `stumpboost worker`."
        context.jobs.fail(job.id, job.attempt, UnavailableError(cause))
    context.jobs.forget_old()
    _tidy(context)


def _tidy(context: Context) -> None:
    context.jobs.drop_leftovers()
    context.queue.keep_only(lambda: context.jobs.attempts(context.settings.job_lease_seconds))
