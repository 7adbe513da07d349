"""Connections, transactions and migrations: all that differs between SQLite and PostgreSQL."""

import fcntl
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from core.errors import StumpboostError, UnavailableError
from service.settings import Settings
from service.store.schema import REVISION

log = logging.getLogger(__name__)

_WRITE_LOCK = 0x7374756D70
_SQLITE_PRAGMAS = (
    "journal_size_limit = 33554432",
    "synchronous = FULL",
    "foreign_keys = ON",
    # Freed pages are cut off the file anyway; overwriting them first would write uploads twice.
    "secure_delete = FAST",
)


class Database:
    def __init__(self, settings: Settings) -> None:
        self._file: Path | None = None
        if settings.database_url:
            url = sa.make_url(settings.database_url).set(drivername="postgresql+psycopg")
            timeouts = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 5}
            self.engine = sa.create_engine(
                url, pool_pre_ping=True, pool_timeout=5, hide_parameters=True, connect_args=timeouts
            )
            self.now = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)
        else:
            self._file = settings.data_dir.expanduser().absolute() / "stumpboost.db"
            url = sa.URL.create("sqlite", database=str(self._file))
            self.engine = sa.create_engine(url, hide_parameters=True, connect_args={"timeout": 30})
            sa.event.listen(self.engine, "connect", _configure_sqlite)
            self.now = sa.cast((sa.func.julianday("now") - 2440587.5) * 86400, sa.Double)
        self.place = str(self._file or url.set(query={}).render_as_string(hide_password=True))

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self.translating(), self.engine.begin() as connection:
            yield connection

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Turn the faults of a database that is down or full into `UnavailableError`."""
        try:
            yield
        except (
            sa.exc.OperationalError,
            sa.exc.InterfaceError,
            sa.exc.InternalError,
            sa.exc.TimeoutError,
        ) as error:
            cause = str(getattr(error, "orig", "all connections are in use")).partition("\n")[0]
            log.debug("The store failed: %s", cause)
            full = "full" in cause or "No space" in cause
            raise UnavailableError(
                f"The store {'is out of disk space' if full else 'cannot be reached or written'}; "
                "try again shortly."
            ) from error

    @contextmanager
    def exclusive(self) -> Iterator[sa.Connection]:
        """A transaction that no other exclusive one overlaps, for reading and then writing."""
        with self.transaction() as connection:
            if self._file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_WRITE_LOCK)))
            yield connection

    def migrate(self) -> None:
        """Create or upgrade the tables. Any number of processes may do so at once."""
        if self._file:
            self._create_file(self._file)
        with self.transaction() as connection:
            if _revision(connection) == REVISION:
                return
        from alembic import command
        from alembic.config import Config

        with self.exclusive() as connection:
            if (found := _revision(connection)) > REVISION:
                raise StumpboostError(
                    f"The store at {self.place} was made by a newer stumpboost (schema {found}; "
                    f"this release knows {REVISION}), and was left untouched. Upgrade stumpboost."
                )
            config = Config(attributes={"connection": connection})
            folder = str(Path(__file__).with_name("migrations"))
            config.set_main_option("script_location", folder.replace("%", "%%"))
            command.upgrade(config, "head")

    def _create_file(self, file: Path) -> None:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Switching to WAL does not wait for SQLite's own lock, so starters take turns.
        with file.with_suffix(".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not file.exists():
                file.touch(0o600)
            with self.transaction() as connection:
                if not file.stat().st_size:
                    connection.exec_driver_sql("PRAGMA page_size = 32768")
                    connection.exec_driver_sql("PRAGMA auto_vacuum = FULL")
                if _revision(connection) <= REVISION:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _revision(connection: sa.Connection) -> str:
    if not sa.inspect(connection).has_table("alembic_version"):
        return ""
    return str(connection.scalar(sa.text("SELECT version_num FROM alembic_version")) or "")
