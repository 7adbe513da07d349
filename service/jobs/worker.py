"""A worker: takes one job at a time from the queue, and has a helper process train it.

The worker itself only waits and keeps up the heartbeat, so it can share a process with the API.
"""

import asyncio
import logging
import os
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress

from dbos import DBOS

from core.errors import UnavailableError
from service.jobs.attempt import run_attempt
from service.jobs.recovery import recover_jobs, retry_or_fail
from service.runtime.chores import repeat
from service.runtime.helpers import Helpers, Pool
from service.store import queue

log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 0.25
# Long enough for DBOS to have noted that a workflow has returned.
_WAKE_SECONDS = 0.02
_STOP_SECONDS = 2


class Worker:
    """`loop` is the pool's event loop. `start` and `stop` block, so call them from elsewhere."""

    def __init__(self, pool: Pool, loop: asyncio.AbstractEventLoop) -> None:
        self._context, self._helpers, self._loop = pool.context, Helpers(pool), loop
        self._in_hand: str | None = None
        self._stopping, self._out_of_time = threading.Event(), threading.Event()

    def start(self) -> None:
        context, database = self._context, self._context.database
        DBOS(
            config={
                "name": queue.APPLICATION,
                "system_database_url": database.url,
                "system_database_engine": database.engine,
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
            self._in_hand = job_id
            try:
                DBOS.run_step(None, self._run, job_id, attempt)
            finally:
                self._in_hand = None
                threading.Timer(_WAKE_SECONDS, context.queue.wake).start()

        context.queue.register()
        DBOS.launch()
        pause = min(2.0, context.settings.job_lease_seconds / 4)
        repeat(lambda: recover_jobs(context, self._in_hand), pause, self._stopping)
        log.info("Worker ready", extra={"fields": {"pid": os.getpid(), "store": database.place}})

    def stop(self) -> None:
        """The job in hand gets `drain_seconds` to finish, and then goes back to the queue."""
        self._stopping.set()
        seconds = self._context.settings.drain_seconds if self._in_hand else 0
        waiting = {"workflow_completion_timeout_sec": seconds and seconds + _STOP_SECONDS}
        # In a thread, since DBOS would wait for ever for a store that is down.
        stopping = threading.Thread(target=DBOS.destroy, kwargs=waiting, daemon=True)
        stopping.start()
        stopping.join(seconds)
        self._out_of_time.set()
        stopping.join(_STOP_SECONDS)

    def _run(self, job_id: str, attempt: int) -> None:
        fields = {"fields": {"job_id": job_id, "attempt": attempt}}
        # If the store is down, the job stays as it is until its heartbeat is missed.
        with suppress(UnavailableError):
            if not self._context.jobs.heartbeat(job_id, attempt):
                return
            log.info("Job started", extra=fields)
            training = asyncio.run_coroutine_threadsafe(
                self._helpers.run(run_attempt, job_id, attempt), self._loop
            )
            try:
                self._follow(training, job_id, attempt)
            except UnavailableError:
                retry_or_fail(self._context, job_id, attempt)
            finally:
                # This ends the helper, if it is still at work.
                training.cancel()
            log.info("Job ended", extra=fields)

    def _follow(self, training: Future[None], job_id: str, attempt: int) -> None:
        """Until training ends, or the job is cancelled or given to another worker."""
        while not wait([training], _HEARTBEAT_SECONDS).done:
            if self._out_of_time.is_set():
                # The job is not at fault, so it goes back even from its last attempt.
                self._context.jobs.retry(job_id, attempt, self._context.queue.enqueue)
                return
            with suppress(UnavailableError):
                if not self._context.jobs.heartbeat(job_id, attempt):
                    return
        training.result()


@contextmanager
def working_alone(pool: Pool) -> Iterator[None]:
    """A worker in a process that has no API, and so no event loop to share."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    worker = Worker(pool, loop)
    worker.start()
    try:
        yield
    finally:
        worker.stop()
