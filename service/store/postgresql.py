"""Connections to PostgreSQL that give up on a silent server, and that work through PgBouncer."""

from collections.abc import Generator
from typing import Any

import psycopg
import sqlalchemy as sa

_PING_SECONDS = 2


class _Connection(psycopg.Connection[Any]):
    """A frozen server's kernel still acknowledges packets, so no timeout of libpq notices it."""

    patience: float = _PING_SECONDS

    def wait(self, gen: Generator[Any, Any, Any], *args: Any, **kwargs: Any) -> Any:
        try:
            return super().wait(gen, *args, **{"timeout": self.patience, **kwargs})
        except psycopg.OperationalError as error:
            # With no word from the server, there is no telling what state the session is in.
            if error.sqlstate is None:
                self.close()
            raise


# On every pool, since DBOS migrates its tables through an engine of its own.
@sa.event.listens_for(sa.Pool, "connect")
def _prepare_nothing(connection: object, _: object) -> None:
    """A pooler hands each transaction to another session, which has no prepared statements."""
    if isinstance(connection, psycopg.Connection):
        connection.prepare_threshold = None


def create_engine(url: sa.URL, statement_seconds: float) -> sa.Engine:
    engine = sa.create_engine(
        url,
        # Each statement must see what was committed while it waited for the write lock.
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        pool_timeout=5,
        hide_parameters=True,
        connect_args={"connect_timeout": 3},
    )

    @sa.event.listens_for(engine, "do_connect")
    def connect(dialect: Any, record: Any, args: Any, kwargs: Any) -> _Connection:
        return _Connection.connect(*args, **kwargs)

    # The pool pings a connection before it lends it. A ping is quick; real work may not be.
    @sa.event.listens_for(engine, "checkout")
    def lend(connection: _Connection, *_: Any) -> None:
        connection.patience = statement_seconds

    @sa.event.listens_for(engine, "checkin")
    def take_back(connection: _Connection | None, *_: Any) -> None:
        if connection:
            connection.patience = _PING_SECONDS

    return engine
