"""A training worker: takes one job at a time from the queue, with a heartbeat while it runs."""

import logging
import os
import signal
import threading
import uuid
from contextlib import suppress

from dbos import DBOS

from core.errors import InvalidInputError, StumpboostError, UnavailableError
from service.actions.context import Context
from service.actions.train import describe_stored, fit
from service.formats.reader import open_file
from service.jobs.recovery import recover_jobs
from service.options.training import TrainOptions
from service.runtime.processes import release_memory
from service.store import queue

log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 0.25
# A parser that takes a file whole holds the interpreter, and so the heartbeat, while it runs.
_SLOWEST_BYTES_A_SECOND = 5e6


class _SupersededError(Exception):
    """The job was cancelled, or given to another worker."""


class _Attempt:
    def __init__(self, context: Context, job_id: str, number: int) -> None:
        self._context, self._key = context, (job_id, number)
        self._progress, self._wanted = 0.0, True
        self._grace = 0.0
        self._over, self._beating = threading.Event(), threading.Lock()

    def run(self) -> None:
        jobs, fields = self._context.jobs, {"job_id": self._key[0], "attempt": self._key[1]}
        if not jobs.heartbeat(*self._key, 0.0):
            return
        log.info("Job started", extra={"fields": fields})
        threading.Thread(target=self._keep_beating, daemon=True).start()
        try:
            self._train()
        except _SupersededError:
            pass
        except UnavailableError as error:
            log.warning("Job will be tried again: %s", error, extra={"fields": fields})
        except StumpboostError as error:
            jobs.fail(*self._key, error)
        except MemoryError:
            jobs.fail(
                *self._key, InvalidInputError("The worker has too little memory for this table.")
            )
        except Exception:
            log.exception("Job crashed", extra={"fields": fields})
            jobs.fail(
                *self._key, StumpboostError("Training failed unexpectedly; see the worker's log.")
            )
        finally:
            self._over.set()
        release_memory()
        log.info("Job ended", extra={"fields": fields})

    def _train(self) -> None:
        limits, jobs = self._context.settings.limits, self._context.jobs
        if not (loaded := jobs.load(self._key[0])):
            return
        request, data = loaded
        self._grace = min(len(data), limits.json_bytes.most) / _SLOWEST_BYTES_A_SECOND
        self._beat()
        upload = open_file(data, limits)
        del data, loaded
        trained = fit(upload, TrainOptions.model_validate_json(request), limits, self._report)
        jobs.succeed(
            *self._key, trained.model, lambda stored: describe_stored(stored, trained.trace)
        )

    def _report(self, share: float) -> None:
        if not self._wanted:
            raise _SupersededError
        self._progress, self._grace = round(min(share, 0.99), 3), 0.0

    def _keep_beating(self) -> None:
        while self._wanted and not self._over.wait(_HEARTBEAT_SECONDS):
            self._beat()

    def _beat(self) -> None:
        with self._beating, suppress(UnavailableError):
            self._wanted = self._context.jobs.heartbeat(*self._key, self._progress, self._grace)


def work(context: Context) -> None:
    """Run until SIGTERM, and then give the job in hand `drain_seconds` to finish."""
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    DBOS(
        config={
            "name": queue.APPLICATION,
            "system_database_url": context.database.url,
            "system_database_engine": context.database.engine,
            "application_version": queue.VERSION,
            # DBOS recovers only an executor's own work, which fails a worker that is gone for
            # good. So each run is a new executor, and recovery goes by heartbeats.
            "executor_id": uuid.uuid4().hex,
            "use_listen_notify": False,
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )

    @DBOS.workflow(name=queue.WORKFLOW)
    def train(job_id: str, attempt: int) -> None:
        with suppress(UnavailableError):
            _Attempt(context, job_id, attempt).run()

    context.queue.register()
    DBOS.launch()
    log.info(
        "Worker ready", extra={"fields": {"pid": os.getpid(), "store": context.database.place}}
    )
    with suppress(KeyboardInterrupt):
        while not stopping.wait(min(1.0, context.settings.job_lease_seconds / 4)):
            try:
                recover_jobs(context)
            except UnavailableError:
                log.warning("The store is unavailable")
    DBOS.destroy(workflow_completion_timeout_sec=context.settings.drain_seconds)
    # A job that is still running is in a thread that would keep the process alive.
    os._exit(0)
