"""The record of each training job, and its upload.

Every write by a worker names its attempt, so a worker that was given up on can change nothing.
"""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import islice
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from core.errors import ConflictError, NotFoundError, StumpboostError, quoted
from core.model.document import Model
from service.runtime.spool import Body, blocks, collect
from service.settings import Settings
from service.store import models
from service.store.database import Database
from service.store.schema import jobs, uploads

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Enqueue = Callable[[sa.Connection, str, int], None]

_CHUNKS_AT_ONCE = 16
_ORPHAN_SECONDS = 3600
_ANSWER_SECONDS = 3600
_KEPT_SECONDS = 30 * 86_400
_OPEN = jobs.c.status.in_(["queued", "running"])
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

    def add(self, job_id: str, request: str, body: Body, enqueue: Enqueue) -> Job:
        """Store the upload in chunks, so that other writers get their turn; then the job."""
        with self._database.transaction() as connection:
            self._check_room(connection)
        try:
            chunks = (
                {"job_id": job_id, "part": part, "data": data}
                for part, data in enumerate(blocks(body))
            )
            while some := list(islice(chunks, _CHUNKS_AT_ONCE)):
                with self._database.transaction() as connection:
                    connection.execute(uploads.insert().values(created_at=self._now), some)
            with self._database.exclusive() as connection:
                self._check_room(connection)
                times = {"created_at": self._now, "heartbeat": self._now}
                fresh = {"status": "queued", "attempt": 1, "progress": 0, "request": request}
                connection.execute(jobs.insert().values(id=job_id, **fresh, **times))
                enqueue(connection, job_id, 1)
                return _get(connection, job_id)
        except StumpboostError:
            self.drop_upload(job_id)
            raise

    def get(self, job_id: str) -> Job:
        with self._database.transaction() as connection:
            return _get(connection, job_id)

    def answer(self, job_id: str) -> str:
        """What a waiting request is told once the job has succeeded."""
        with self._database.transaction() as connection:
            return str(connection.scalar(sa.select(jobs.c.answer).filter_by(id=job_id)))

    def page(self, limit: int, before: int | None) -> tuple[list[Job], int | None]:
        query = sa.select(*_SHOWN).order_by(jobs.c.seq.desc()).limit(limit + 1)
        with self._database.transaction() as connection:
            rows = connection.execute(query.where(jobs.c.seq < before) if before else query).all()
        return list(map(_job, rows[:limit])), rows[-2].seq if len(rows) > limit else None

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
        self.drop_upload(job_id)
        return job.model_copy(update={"status": "cancelled"})

    def beat(self, job_id: str, attempt: int, progress: float, grace: float = 0) -> bool:
        """Vouch for the attempt, `grace` seconds ahead. False if it has lost the job."""
        return self._update(
            job_id, attempt, status="running", progress=progress, heartbeat=self._now + grace
        )

    def load(self, job_id: str) -> tuple[str | None, Body]:
        """The request and the upload. There is no request once the job has ended."""
        parts = sa.select(uploads.c.part).filter_by(job_id=job_id).order_by("part")
        chunk = sa.select(uploads.c.data).filter_by(job_id=job_id)
        with self._database.transaction() as connection:
            body = collect(
                connection.scalar(chunk.filter_by(part=part)) or b""
                for part in connection.scalars(parts).all()
            )
            return connection.scalar(sa.select(jobs.c.request).filter_by(id=job_id)), body

    def succeed(
        self, job_id: str, attempt: int, model: Model, answer: Callable[[Model], str]
    ) -> None:
        """Store the model and end the job as one step, so that there is exactly one model."""
        with self._database.exclusive() as connection:
            ending = {"status": "succeeded", "progress": 1, "model_id": model.id, "request": None}
            if connection.execute(_attempt(job_id, attempt).values(ending)).rowcount:
                stored, _ = models.insert(connection, model)
                connection.execute(jobs.update().filter_by(id=job_id).values(answer=answer(stored)))

    def fail(self, job_id: str, attempt: int, error: StumpboostError) -> None:
        # PostgreSQL's text cannot hold a NUL, which a quoted cell might.
        cause = {"error": str(error).replace("\0", "\\0"), "error_kind": type(error).__name__}
        self._update(job_id, attempt, status="failed", request=None, heartbeat=self._now, **cause)

    def silent(self, seconds: float) -> list[Job]:
        """The open jobs that no worker has vouched for in so long."""
        query = sa.select(*_SHOWN).where(_OPEN, jobs.c.heartbeat < self._now - seconds)
        with self._database.transaction() as connection:
            return list(map(_job, connection.execute(query)))

    def vouch(self, job: Job) -> None:
        self._update(job.id, job.attempt, heartbeat=self._now)

    def retry(self, job: Job, enqueue: Enqueue) -> None:
        again = {
            "status": "queued",
            "attempt": job.attempt + 1,
            "progress": 0,
            "heartbeat": self._now,
        }
        with self._database.exclusive() as connection:
            if connection.execute(_attempt(job.id, job.attempt).values(again)).rowcount:
                enqueue(connection, job.id, job.attempt + 1)

    def drop_upload(self, job_id: str) -> None:
        """Delete the upload, unless its job still needs it."""
        needed = sa.exists().where(_OPEN, jobs.c.id == job_id)
        with self._database.transaction() as connection:
            connection.execute(uploads.delete().where(uploads.c.job_id == job_id, ~needed))

    def drop_leftovers(self) -> None:
        """Delete the uploads that a crash left behind: of ended jobs, or of no job."""
        ended = sa.exists().where(~_OPEN, jobs.c.id == uploads.c.job_id)
        query = sa.select(uploads.c.job_id).where(
            ended | (uploads.c.created_at < self._now - _ORPHAN_SECONDS)
        )
        with self._database.transaction() as connection:
            leftovers = set(connection.scalars(query))
        for job_id in leftovers:
            self.drop_upload(job_id)

    def forget_old(self) -> None:
        """An ended job's answer and error may quote its table, so they are not kept for ever."""
        idle = self._now - jobs.c.heartbeat
        answered = jobs.update().where(jobs.c.answer.is_not(None), idle > _ANSWER_SECONDS)
        with self._database.transaction() as connection:
            connection.execute(answered.values(answer=None))
            connection.execute(jobs.delete().where(~_OPEN, idle > _KEPT_SECONDS))

    def _update(self, job_id: str, attempt: int, **values: Any) -> bool:
        with self._database.transaction() as connection:
            return bool(connection.execute(_attempt(job_id, attempt).values(values)).rowcount)

    def _check_room(self, connection: sa.Connection) -> None:
        self._settings.check_queue(connection.scalar(sa.select(sa.func.count()).where(_OPEN)) or 0)


def _attempt(job_id: str, attempt: int) -> sa.Update:
    return jobs.update().where(_OPEN).filter_by(id=job_id, attempt=attempt)


def _get(connection: sa.Connection, job_id: str) -> Job:
    query = sa.select(*_SHOWN).where(jobs.c.id == job_id)
    if re.fullmatch("[0-9a-f]{32}", job_id) and (row := connection.execute(query).first()):
        return _job(row)
    raise NotFoundError(f"There is no job {quoted(job_id)}.")


def _job(row: Any) -> Job:
    return Job(**{**row._mapping, "created_at": datetime.fromtimestamp(row.created_at, UTC)})
