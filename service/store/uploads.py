"""Where a job's table waits for its worker: in a file beside SQLite, or inside PostgreSQL."""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Protocol

import sqlalchemy as sa

from service.runtime.spool import Body, Spool, blocks, collect
from service.store.database import Database, unavailable
from service.store.schema import uploads

# Few enough for a transaction to be short.
_PARTS_AT_ONCE = 16


class Uploads(Protocol):
    def save(self, job_id: str, body: Body) -> None:
        """Returns once the upload would outlast a power cut."""

    def load(self, job_id: str) -> Body | None:
        """None if its file is gone."""

    def drop(self, job_id: str) -> None: ...

    def ages(self) -> dict[str, float]:
        """For each job with an upload, the seconds since that was last written to."""


class FileUploads:
    """A file for each job, which only the server's user can read."""

    def __init__(self, database_file: Path) -> None:
        # Strays in it are deleted, so its name must be one that no user's own folder has.
        self.folder = database_file.with_name(f"{database_file.name}-uploads")

    def save(self, job_id: str, body: Body) -> None:
        path = self.folder / job_id
        with _translating():
            if isinstance(body, Spool):
                body.save(path)
            else:
                path.touch(0o600)
                path.write_bytes(body)
            sync(path)
            sync(self.folder)

    def load(self, job_id: str) -> Body | None:
        with _translating(), suppress(FileNotFoundError):
            return Spool.open(self.folder / job_id)
        return None

    def drop(self, job_id: str) -> None:
        with _translating():
            (self.folder / job_id).unlink(missing_ok=True)

    def ages(self) -> dict[str, float]:
        ages = {}
        with _translating():
            for file in filter(Path.is_file, self.folder.iterdir()):
                with suppress(FileNotFoundError):
                    ages[file.name] = time.time() - file.stat().st_ctime
        return ages


class TableUploads:
    """Rows of the table `uploads`, which a worker on any machine can reach."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, job_id: str, body: Body) -> None:
        rows = ({"job_id": job_id, "part": n, "data": data} for n, data in enumerate(blocks(body)))
        while some := list(islice(rows, _PARTS_AT_ONCE)):
            with self._database.transaction() as connection:
                connection.execute(uploads.insert().values(created_at=self._database.now), some)

    def load(self, job_id: str) -> Body:
        query = sa.select(uploads.c.data).filter_by(job_id=job_id)
        with self._database.transaction() as connection:
            numbers = self._numbers(connection, job_id)
            return collect(connection.scalar(query.filter_by(part=n)) or b"" for n in numbers)

    def drop(self, job_id: str) -> None:
        delete = uploads.delete().filter_by(job_id=job_id)
        with self._database.transaction() as connection:
            numbers = iter(self._numbers(connection, job_id))
            while some := list(islice(numbers, _PARTS_AT_ONCE)):
                connection.execute(delete.where(uploads.c.part.in_(some)))

    def ages(self) -> dict[str, float]:
        age = self._database.now - sa.func.max(uploads.c.created_at)
        with self._database.transaction() as connection:
            query = sa.select(uploads.c.job_id, age.label("age")).group_by(uploads.c.job_id)
            return {row.job_id: row.age for row in connection.execute(query)}

    @staticmethod
    def _numbers(connection: sa.Connection, job_id: str) -> list[int]:
        query = sa.select(uploads.c.part).filter_by(job_id=job_id).order_by("part")
        return list(connection.scalars(query))


def uploads_for(database: Database) -> Uploads:
    return FileUploads(database.file) if database.file else TableUploads(database)


def sync(path: Path) -> None:
    """Force a file's bytes, or a folder's names, onto the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _translating() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unavailable(full=error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)) from error
