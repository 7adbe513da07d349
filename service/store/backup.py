"""Copies a live SQLite store, with the uploads of its waiting jobs, into one file."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from core.errors import StumpboostError
from service.runtime.spool import Body, blocks
from service.store.database import Database
from service.store.uploads import FileUploads, sync


def back_up(database: Database, target: Path) -> None:
    """`target` is replaced only once the copy is whole. The store itself is only read."""
    if not database.file:
        raise StumpboostError("The store is in PostgreSQL; back it up with pg_dump.")
    if not database.file.exists():
        raise StumpboostError(f"There is no store at {database.file}; set STUMPBOOST_DATA_DIR.")
    if str(target.resolve()).startswith(str(database.file.resolve())):
        raise StumpboostError(f"{target} is the store's own name; choose another for the back-up.")
    if target.is_dir() or not target.parent.is_dir():
        raise StumpboostError(f"{target} must be a file in a folder that exists.")
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=target.parent) as folder:
        draft = Path(folder, target.name)
        draft.touch(0o600)
        files = FileUploads(database.file)
        try:
            with closing(sqlite3.connect(database.file)) as live:
                # Opened first: a job may end, and its file be deleted, while the copy is made.
                held = {job_id: files.load(job_id) for job_id in _waiting(live)}
                live.execute("VACUUM INTO ?", [str(draft)])
            with closing(sqlite3.connect(draft)) as copy, copy:
                _include_uploads(copy, files, held)
        except sqlite3.Error as error:
            raise StumpboostError(f"No back-up was made: {error}.") from None
        sync(draft)
        draft.replace(target)
    sync(target.parent)


def _waiting(store: sqlite3.Connection) -> list[str]:
    rows = store.execute("SELECT id FROM jobs WHERE status IN ('queued', 'running')")
    return [job_id for (job_id,) in rows]


def _include_uploads(
    copy: sqlite3.Connection, files: FileUploads, held: dict[str, Body | None]
) -> None:
    # This tells the server that opens the copy to move them out again.
    copy.execute("PRAGMA user_version = 0")
    for job_id in _waiting(copy):
        body = held.get(job_id) or files.load(job_id) or b""
        copy.executemany(
            "REPLACE INTO uploads (job_id, part, created_at, data) VALUES (?, ?, 0, ?)",
            ((job_id, *part) for part in enumerate(blocks(body))),
        )
