"""Hands jobs to workers through DBOS. Each attempt at a job is one workflow."""

import sqlalchemy as sa
from dbos import DBOS, DBOSClient

from service.store.database import Database

APPLICATION = "stumpboost"
QUEUE = "training"
WORKFLOW = "train"
# DBOS runs only workflows of its own version, which is a hash of the code unless it is pinned.
VERSION = "1"


class Queue:
    def __init__(self, database: Database) -> None:
        with database.translating():
            DBOS.migrate(database.engine.url.render_as_string(hide_password=False))
        self._database = database
        self._client = DBOSClient(
            system_database_engine=database.engine,
            application_name=APPLICATION,
            retry_connection_errors=False,
        )

    def enqueue(self, connection: sa.Connection, job_id: str, attempt: int) -> None:
        """Within the job's own transaction, so that neither exists without the other."""
        self._client.enqueue_in_transaction(
            connection,
            {
                "queue_name": QUEUE,
                "workflow_name": WORKFLOW,
                "workflow_id": f"{job_id}:{attempt}",
                "app_version": VERSION,
            },
            job_id,
            attempt,
        )

    def is_waiting(self, job_id: str, attempt: int) -> bool:
        with self._database.translating():
            ids = [f"{job_id}:{attempt}"]
            return bool(self._client.list_workflows(workflow_ids=ids, status="ENQUEUED"))

    def forget_finished(self) -> None:
        with self._database.translating():
            finished = self._client.list_workflows(status=["SUCCESS", "ERROR"], limit=500)
            if finished:
                self._client.delete_workflows([workflow.workflow_id for workflow in finished])
