"""Connections, transactions and locks: what differs between SQLite and PostgreSQL."""

import fcntl
import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from core.errors import UnavailableError
from service.settings import Settings

log = logging.getLogger(__name__)

# Keys of PostgreSQL's advisory locks.
_WRITE_LOCK = 0x7374756D70
_SETUP_LOCK = _WRITE_LOCK + 1
_SQLITE_PRAGMAS = (
    "journal_size_limit = 33554432",
    "synchronous = FULL",
    "foreign_keys = ON",
    "secure_delete = ON",
)
_FAULTS = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
)


class Database:
    """`file` is SQLite's, or None for PostgreSQL. `now` is the store's clock, in seconds."""

    def __init__(self, settings: Settings) -> None:
        self.file: Path | None = None
        self._patience = settings.database_timeout_seconds
        self._down, self._trying = False, threading.Lock()
        if settings.database_url:
            from service.store.postgresql import create_engine

            url = sa.make_url(settings.database_url).set(drivername="postgresql+psycopg")
            self.engine = create_engine(url, self._patience)
            self.now = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)
        else:
            self.file = settings.data_dir / "stumpboost.db"
            url = sa.URL.create("sqlite", database=str(self.file))
            self.engine = sa.create_engine(
                url, hide_parameters=True, connect_args={"timeout": self._patience}
            )
            sa.event.listen(self.engine, "connect", _configure_sqlite)
            self.now = sa.cast((sa.func.julianday("now") - 2440587.5) * 86400, sa.Double)
        self.url = url.render_as_string(hide_password=False)
        self.place = str(self.file or url.set(query={}).render_as_string(hide_password=True))

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self.translating(), self._connect() as connection, connection.begin():
            yield connection

    @contextmanager
    def exclusive(self) -> Iterator[sa.Connection]:
        """A transaction that no other exclusive one overlaps, for reading and then writing."""
        with self.transaction() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                # The timeout frees the lock if this replica freezes or is cut off while it has it.
                timeout = "idle_in_transaction_session_timeout", f"{self._patience:g}s", True
                lock = sa.func.pg_advisory_xact_lock(_WRITE_LOCK)
                connection.execute(sa.select(sa.func.set_config(*timeout), lock))
            yield connection

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        """Lets processes that start together take turns, over any number of transactions."""
        if self.file:
            with self.file.with_suffix(".lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
            return
        # The holder builds indexes concurrently, which waits for every transaction that has a
        # snapshot. So no transaction waits for the lock, and the holder's ends on a SET, with none.
        attempt = sa.select(sa.func.pg_try_advisory_xact_lock(_SETUP_LOCK))
        while True:
            with self.transaction() as connection:
                if connection.scalar(attempt):
                    connection.exec_driver_sql(
                        "SET LOCAL idle_in_transaction_session_timeout = '10min'"
                    )
                    yield
                    return
            time.sleep(0.05)

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Turn the faults of a database that is down or full into `UnavailableError`."""
        try:
            yield
        except _FAULTS as error:
            cause = str(getattr(error, "orig", "all connections are in use")).partition("\n")[0]
            log.debug("The store failed: %s", cause)
            raise unavailable(full="full" in cause or "No space" in cause) from error

    def _connect(self) -> sa.Connection:
        """While the store is down, one thread at a time waits for it, and the others give up."""
        alone = self._down
        if alone and not self._trying.acquire(timeout=0.25):
            raise unavailable()
        try:
            connection = self.engine.connect()
            self._down = False
        except sa.exc.OperationalError:
            self._down = True
            raise
        finally:
            if alone:
                self._trying.release()
        return connection


def unavailable(full: bool = False) -> UnavailableError:
    trouble = "is out of disk space" if full else "cannot be reached or written"
    return UnavailableError(f"The store {trouble}; try again shortly.")


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
