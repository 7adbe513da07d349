"""One attempt at a job, as its helper process runs it: from the upload to the stored model."""

import logging
import time
from contextlib import suppress
from functools import partial

from core.errors import InvalidInputError, StumpboostError, UnavailableError
from core.fit.train import Progress
from service.actions.context import Context
from service.actions.train import describe_stored, fit
from service.formats.reader import open_file
from service.options.training import TrainOptions

log = logging.getLogger(__name__)

_REPORT_SECONDS = 0.25


def run_attempt(context: Context, job_id: str, attempt: int) -> None:
    """Ends the job, unless it raises `UnavailableError`, which is worth another attempt."""
    try:
        _train(context, job_id, attempt)
        return
    except UnavailableError:
        raise
    except StumpboostError as error:
        cause = error
    except MemoryError:
        cause = InvalidInputError("The worker has too little memory for this table.")
    except Exception:
        log.exception("Job crashed", extra={"fields": {"job_id": job_id, "attempt": attempt}})
        cause = StumpboostError("Training failed unexpectedly; see the worker's log.")
    context.jobs.fail(job_id, attempt, cause)


def _train(context: Context, job_id: str, attempt: int) -> None:
    if not (loaded := context.jobs.load(job_id)):
        return
    request, body = loaded
    limits, options = context.settings.limits, TrainOptions.model_validate_json(request)
    trained = fit(open_file(body, limits), options, limits, _reporter(context, job_id, attempt))
    answer = partial(describe_stored, trace=trained.trace, root_path=context.settings.root_path)
    context.jobs.succeed(job_id, attempt, trained.model, answer)


def _reporter(context: Context, job_id: str, attempt: int) -> Progress:
    due = time.monotonic() + _REPORT_SECONDS

    def report(share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            with suppress(UnavailableError):
                context.jobs.report(job_id, attempt, round(min(share, 0.99), 3))
            due = time.monotonic() + _REPORT_SECONDS

    return report
