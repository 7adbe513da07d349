"""Hands jobs to workers through DBOS. Each attempt at a job is one workflow.

DBOS keeps the order, gives each workflow to one worker, and holds a worker to one at a time. It
cannot tell that a worker is gone for good, so that is left to heartbeats and `jobs/recovery.py`.
"""

from collections.abc import Callable
from contextlib import suppress

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, error

from service.store.database import Database

APPLICATION = "stumpboost"
QUEUE = "training"
WORKFLOW = "train"
# DBOS runs only workflows of its own version, which is a hash of the code unless it is pinned.
VERSION = "1"

_POLL_SECONDS = 0.2


def migrate_queue(database: Database) -> None:
    with database.translating():
        DBOS.migrate(database.url)


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database
        with database.translating():
            self._client = DBOSClient(
                system_database_engine=database.engine,
                application_name=APPLICATION,
                retry_connection_errors=False,
            )

    def register(self) -> None:
        """Before a worker launches, since one that runs looks for new queues only once a second."""
        with self._database.translating():
            self._client.register_queue(
                QUEUE, worker_concurrency=1, polling_interval_sec=_POLL_SECONDS
            )

    def enqueue(self, connection: sa.Connection, job_id: str, attempt: int) -> None:
        """Within the job's own transaction, so that neither exists without the other."""
        self._client.enqueue_in_transaction(
            connection,
            {
                "queue_name": QUEUE,
                "workflow_name": WORKFLOW,
                "workflow_id": _workflow_id(job_id, attempt),
                "app_version": VERSION,
            },
            job_id,
            attempt,
        )

    def wake(self) -> None:
        """Spare the worker in this process, if there is one, the wait for its next poll."""
        with suppress(error.DBOSException):
            DBOS.wake_queue(QUEUE)

    def is_waiting(self, job_id: str, attempt: int) -> bool:
        with self._database.translating():
            ids = [_workflow_id(job_id, attempt)]
            return bool(self._client.list_workflows(workflow_ids=ids, status="ENQUEUED"))

    def keep_only(self, active_jobs: Callable[[], set[str]]) -> None:
        """Delete the workflows of all other jobs: finished, cancelled or left by a death.

        An active job keeps those of its earlier attempts too, since one may still be returning.
        """
        with self._database.translating():
            found = self._client.list_workflows(
                name=WORKFLOW, queue_name=QUEUE, limit=1000, load_input=False, load_output=False
            )
            ids = [workflow.workflow_id for workflow in found]
            # Asked for second, so that a job added meanwhile is not taken for one that is gone.
            active = active_jobs() if ids else set()
            if stale := [each for each in ids if each.partition(":")[0] not in active]:
                self._client.delete_workflows(stale)


def _workflow_id(job_id: str, attempt: int) -> str:
    return f"{job_id}:{attempt}"
