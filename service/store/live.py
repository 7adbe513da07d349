"""Live counts: for each model and hour, how many of the rows scored fell into each bin.

A process adds them up in memory, and adds its sums to the store's every few seconds.
"""

import logging
import threading
import time
import uuid
import zlib
from collections import deque
from itertools import count, islice

import numpy as np
import sqlalchemy as sa

from core.inspect.drift import Counts
from service.store.database import Database
from service.store.schema import live_counts, live_writers, models

log = logging.getLogger(__name__)

KEPT_HOURS = 90 * 24
FLUSH_SECONDS = 4

_HOUR = 3600
_BUFFER_BYTES = 128 << 20
# Few enough that other writers are not kept waiting.
_SUMS_AT_ONCE = 50

# By model id and hour since 1970.
_Sums = dict[tuple[str, int], Counts]


class LiveCounts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._sums: _Sums = {}
        self._bytes, self._overflowed = 0, False
        self._unsent: deque[tuple[int, _Sums]] = deque()
        self._writer, self._batch_numbers = uuid.uuid4().hex, count(1)
        self._adding, self._flushing = threading.Lock(), threading.Lock()

    def add(self, model_id: str, counts: Counts) -> None:
        """Never waits for the store. Once that is down and the buffer full, counts are lost."""
        key = model_id, int(time.time() // _HOUR)
        with self._adding:
            total = self._sums.get(key)
            if total is not None and len(total) == len(counts):
                total += counts
            elif self._bytes + counts.nbytes <= _BUFFER_BYTES:
                self._sums[key] = counts.astype(np.int64)
                self._bytes += counts.nbytes
            else:
                self._overflowed = True

    def flush(self) -> None:
        """Add the buffer to the store. What fails to get there is tried again at the next flush."""
        with self._flushing:
            self._send()
            with self._adding:
                sums, self._sums, self._bytes = iter(self._sums.items()), {}, 0
                overflowed, self._overflowed = self._overflowed, False
            if overflowed:
                log.warning("Some live counts were lost, since their buffer was full")
            while batch := dict(islice(sums, _SUMS_AT_ONCE)):
                self._unsent.append((next(self._batch_numbers), batch))
            self._send()

    def total(self, model_id: str, hours: int) -> Counts | None:
        """The sum over every hour of the clock that overlaps the last `hours`."""
        query = sa.select(live_counts.c.counts).filter_by(model_id=model_id).where(_within(hours))
        total = None
        with self._database.transaction() as connection:
            for packed in connection.scalars(query.order_by(live_counts.c.hour)):
                total = _plus(total, _unpack(packed))
        return total

    def counted_models(self, hours: int) -> set[str]:
        query = sa.select(live_counts.c.model_id).distinct().where(_within(hours))
        with self._database.transaction() as connection:
            return set(connection.scalars(query))

    def forget_old(self) -> None:
        with self._database.transaction() as connection:
            connection.execute(live_counts.delete().where(~_within(KEPT_HOURS)))
            oldest = self._database.now - KEPT_HOURS * _HOUR
            connection.execute(live_writers.delete().where(live_writers.c.written_at < oldest))

    def _send(self) -> None:
        while self._unsent:
            number, sums = self._unsent[0]
            with self._database.exclusive() as connection:
                if self._claim(connection, number):
                    _add_to_store(connection, sums)
            self._unsent.popleft()

    def _claim(self, connection: sa.Connection, number: int) -> bool:
        """False if the batch is in already: a commit can succeed and its reply be lost."""
        last = connection.scalar(sa.select(live_writers.c.batch).filter_by(id=self._writer))
        write = live_writers.update().filter_by(id=self._writer) if last else live_writers.insert()
        now = self._database.now
        connection.execute(write.values(id=self._writer, batch=number, written_at=now))
        return bool(last != number)


def _add_to_store(connection: sa.Connection, sums: _Sums) -> None:
    ids, hours = map(set, zip(*sums, strict=True))
    known = set(connection.scalars(sa.select(models.c.id).where(models.c.id.in_(ids))))
    these = live_counts.c.model_id.in_(ids) & live_counts.c.hour.in_(hours)
    totals = {
        (row.model_id, row.hour): _unpack(row.counts)
        for row in connection.execute(sa.select(live_counts).where(these))
    }
    totals |= {key: _plus(totals.get(key), new) for key, new in sums.items() if key[0] in known}
    if totals:
        rows = [{"model_id": m, "hour": h, "counts": _pack(c)} for (m, h), c in totals.items()]
        connection.execute(live_counts.delete().where(these))
        connection.execute(live_counts.insert(), rows)


def _plus(earlier: Counts | None, later: Counts) -> Counts:
    # Lengths differ only if a model was deleted and another imported under its id within a flush.
    return earlier + later if earlier is not None and len(earlier) == len(later) else later


def _within(hours: int) -> sa.ColumnElement[bool]:
    return live_counts.c.hour >= int(time.time() // _HOUR) - hours


def _pack(counts: Counts) -> bytes:
    return zlib.compress(counts.astype("<i8").tobytes(), 1)


def _unpack(packed: bytes) -> Counts:
    return np.frombuffer(zlib.decompress(packed), "<i8")
