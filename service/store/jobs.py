"""The record of each training job, and its upload.

Every write by a worker names its attempt, so a worker that was given up on can change nothing.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from core.errors import ConflictError, NotFoundError, StumpboostError, UnavailableError, quoted
from core.model.document import Model
from service.runtime.spool import Body
from service.settings import Settings
from service.store import models
from service.store.database import Database
from service.store.paging import page
from service.store.schema import jobs
from service.store.uploads import uploads_for

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Enqueue = Callable[[sa.Connection, str, int], None]

# An upload is saved just before its job is; one that has no job after so long never will.
_ORPHAN_SECONDS = 300
_ANSWER_SECONDS = 3600
_KEPT_SECONDS = 30 * 86_400
OPEN = jobs.c.status.in_(["queued", "running"])
_SHOWN = [column for column in jobs.c if column.name not in ("request", "answer")]


class Job(BaseModel):
    id: str
    status: Status
    progress: float = Field(description="From 0 to 1.")
    created_at: datetime
    attempt: int = Field(description="More than 1 if a worker died and the job was run again.")
    model_id: str | None
    error: str | None
    error_kind: str | None = Field(exclude=True, default=None)

    @property
    def is_open(self) -> bool:
        return self.status in ("queued", "running")


class JobStore:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings, self._now = database, settings, database.now
        self._uploads = uploads_for(database)

    def add(
        self, job_id: str, request: str, body: Body, enqueue: Enqueue, request_id: str | None = None
    ) -> Job:
        """Save the upload, and then the job with its place in the queue."""
        with self._database.transaction() as connection:
            self._check_room(connection)
        job = {"id": job_id, "request": request, "request_id": request_id}
        fresh = {"status": "queued", "attempt": 1, "progress": 0}
        times = {"created_at": self._now, "heartbeat": self._now}
        try:
            self._uploads.save(job_id, body)
            with self._database.exclusive() as connection:
                self._check_room(connection)
                connection.execute(jobs.insert().values(**job, **fresh, **times))
                enqueue(connection, job_id, 1)
                return _get(connection, job_id)
        except StumpboostError:
            # A commit whose reply was lost has made the job after all.
            with suppress(UnavailableError):
                if not self._are_open([job_id]):
                    self._uploads.drop(job_id)
            raise

    def get(self, job_id: str) -> Job:
        with self._database.transaction() as connection:
            return _get(connection, job_id)

    def answer(self, job_id: str) -> str:
        """What a waiting request is told once the job has succeeded."""
        with self._database.transaction() as connection:
            return str(connection.scalar(sa.select(jobs.c.answer).filter_by(id=job_id)))

    def page(self, limit: int, before: int | None) -> tuple[list[Job], int | None]:
        with self._database.transaction() as connection:
            rows, before = page(connection, sa.select(*_SHOWN), limit, before)
        return list(map(_job, rows)), before

    def counts(self) -> dict[str, int]:
        query = sa.select(jobs.c.status, sa.func.count()).group_by(jobs.c.status)
        with self._database.transaction() as connection:
            return {status: count for status, count in connection.execute(query)}  # noqa: C416

    def cancel(self, job_id: str) -> Job:
        with self._database.exclusive() as connection:
            job = _get(connection, job_id)
            if job.status in ("succeeded", "failed"):
                raise ConflictError(f"The job has already {job.status}.")
            connection.execute(
                jobs.update().filter_by(id=job_id).values(status="cancelled", request=None)
            )
        self._uploads.drop(job_id)
        return job.model_copy(update={"status": "cancelled"})

    def heartbeat(self, job_id: str, attempt: int) -> bool:
        """Say that the attempt lives. False if it has lost the job."""
        return self._update(job_id, attempt, status="running", heartbeat=self._now)

    def report(self, job_id: str, attempt: int, progress: float) -> None:
        self._update(job_id, attempt, progress=progress)

    def load(self, job_id: str) -> tuple[str, Body] | None:
        """The request and the upload, unless the job has ended."""
        body = self._uploads.load(job_id)
        with self._database.transaction() as connection:
            request = connection.scalar(sa.select(jobs.c.request).filter_by(id=job_id))
        if request is None:
            return None
        if body is None:
            raise ConflictError("The job's table is no longer in the store; send it again.")
        return request, body

    def succeed(
        self, job_id: str, attempt: int, model: Model, answer: Callable[[Model], str]
    ) -> None:
        """Store the model and end the job as one step, so that there is exactly one model."""
        with self._database.exclusive() as connection:
            ending = {"status": "succeeded", "progress": 1, "model_id": model.id, "request": None}
            end = _attempt(job_id, attempt).values(ending).returning(jobs.c.request_id)
            if not (job := connection.execute(end).first()):
                return
            stored, _ = models.insert(connection, model, job.request_id)
            connection.execute(jobs.update().filter_by(id=job_id).values(answer=answer(stored)))
        self._uploads.drop(job_id)

    def fail(self, job_id: str, attempt: int, error: StumpboostError) -> None:
        # PostgreSQL's text cannot hold a NUL, which a quoted cell might.
        cause = {"error": str(error).replace("\0", "\\0"), "error_kind": type(error).__name__}
        if self._update(
            job_id, attempt, status="failed", request=None, heartbeat=self._now, **cause
        ):
            self._uploads.drop(job_id)

    def silent(self, seconds: float) -> list[Job]:
        """The open jobs that have had no heartbeat for so long."""
        query = sa.select(*_SHOWN).where(OPEN, jobs.c.heartbeat < self._now - seconds)
        with self._database.transaction() as connection:
            return list(map(_job, connection.execute(query)))

    def active(self, seconds: float) -> set[str]:
        """The ids of jobs that a worker may have in hand: open, or with so recent a heartbeat."""
        recent = jobs.c.heartbeat > self._now - seconds
        with self._database.transaction() as connection:
            return set(connection.scalars(sa.select(jobs.c.id).where(OPEN | recent)))

    def keep_alive(self, job: Job) -> None:
        """A heartbeat that leaves the status as it is, as a job that waits in the queue needs."""
        self._update(job.id, job.attempt, heartbeat=self._now)

    def retry(self, job_id: str, attempt: int, enqueue: Enqueue) -> None:
        again = {"status": "queued", "attempt": attempt + 1, "progress": 0, "heartbeat": self._now}
        with self._database.exclusive() as connection:
            if connection.execute(_attempt(job_id, attempt).values(again)).rowcount:
                enqueue(connection, job_id, attempt + 1)

    def drop_leftovers(self) -> None:
        """Delete the uploads that a crash left behind: of ended jobs, or of no job."""
        ages = self._uploads.ages()
        are_open = self._are_open(list(ages)) if ages else {}
        for job_id, age in ages.items():
            if not are_open.get(job_id, age < _ORPHAN_SECONDS):
                self._uploads.drop(job_id)

    def forget_old(self) -> None:
        """An ended job's answer and error may quote its table, so they are not kept for ever."""
        idle = self._now - jobs.c.heartbeat
        answered = jobs.update().where(jobs.c.answer.is_not(None), idle > _ANSWER_SECONDS)
        with self._database.transaction() as connection:
            connection.execute(answered.values(answer=None))
            connection.execute(jobs.delete().where(~OPEN, idle > _KEPT_SECONDS))

    def _are_open(self, ids: list[str]) -> dict[str, bool]:
        """For those of these jobs that there are."""
        query = sa.select(jobs.c.id, OPEN.label("is_open")).where(jobs.c.id.in_(ids))
        with self._database.transaction() as connection:
            return {job.id: job.is_open for job in connection.execute(query)}

    def _update(self, job_id: str, attempt: int, **values: Any) -> bool:
        with self._database.transaction() as connection:
            return bool(connection.execute(_attempt(job_id, attempt).values(values)).rowcount)

    def _check_room(self, connection: sa.Connection) -> None:
        self._settings.check_queue(connection.scalar(sa.select(sa.func.count()).where(OPEN)) or 0)


def _attempt(job_id: str, attempt: int) -> sa.Update:
    return jobs.update().where(OPEN).filter_by(id=job_id, attempt=attempt)


def _get(connection: sa.Connection, job_id: str) -> Job:
    query = sa.select(*_SHOWN).where(jobs.c.id == job_id)
    if re.fullmatch("[0-9a-f]{32}", job_id) and (row := connection.execute(query).first()):
        return _job(row)
    raise NotFoundError(f"There is no job {quoted(job_id)}.")


def _job(row: Any) -> Job:
    return Job(**{**row._mapping, "created_at": datetime.fromtimestamp(row.created_at, UTC)})
