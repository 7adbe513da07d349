"""Prometheus metrics and the access log. No label or field is made from a caller's free text."""

import asyncio
import collections
import os
import sys
import time
from contextlib import suppress
from functools import cache
from operator import itemgetter

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from service.actions.context import Context
from service.api.gauges import Jobs, LiveDrifts, OfStoredModels

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300)
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"}
_LINE = (
    '{"time":%.3f,"level":"info","logger":"access","request_id":"%s","method":"%s",'
    '"route":"%s","status":%d,"ms":%.2f%s}\n'
)
_FLUSH_SECONDS = 0.02


class Telemetry:
    def __init__(self, context: Context) -> None:
        own, self._registry = CollectorRegistry(), CollectorRegistry()
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        counted = MultiProcessCollector(None) if shared else own  # type: ignore[no-untyped-call]
        for collector in OfStoredModels(context, counted), Jobs(context), LiveDrifts(context):
            self._registry.register(collector)
        requests = Counter(
            "stumpboost_requests", "Requests answered.", ["method", "route", "status"], registry=own
        )
        seconds = Histogram(
            "stumpboost_request_duration_seconds",
            "Time to answer.",
            ["route"],
            registry=own,
            buckets=_BUCKETS,
        )
        rows = Counter("stumpboost_rows_scored", "Rows scored.", ["model_id"], registry=own)
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        self._rows = rows.labels
        self._logging = context.settings.log_level in ("debug", "info")
        self._answered: list[tuple[float, str, str, str, int, float, str]] = []
        self._scored: dict[str, int] = collections.defaultdict(int)

    def record(
        self,
        request_id: str,
        method: str,
        route: str,
        status: int,
        seconds: float,
        model_id: str | None,
    ) -> None:
        """Counting and logging one by one would cost as much as scoring, so they are batched."""
        if not self._answered:
            asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self.flush)
        method = method if method in _METHODS else "OTHER"
        # An id has no character that JSON would escape.
        model = f',"model_id":"{model_id}"' if model_id else ""
        self._answered.append(
            (time.time(), request_id, method, route, status, seconds * 1e3, model)
        )

    def scored(self, model_id: str, rows: int) -> None:
        self._scored[model_id] += rows

    def flush(self) -> None:
        answered, self._answered = self._answered, []
        for labels, count in collections.Counter(map(itemgetter(2, 3, 4), answered)).items():
            self._requests(*labels).inc(count)
        for _, _, _, route, _, milliseconds, _ in answered:
            self._seconds(route).observe(milliseconds / 1e3)
        while self._scored:
            model_id, rows = self._scored.popitem()
            self._rows(model_id).inc(rows)
        if self._logging:
            with suppress(OSError):
                sys.stderr.write("".join(map(_LINE.__mod__, answered)))
                sys.stderr.flush()

    async def exposition(self) -> bytes:
        # Long enough for every process to have counted all that it answered before now.
        await asyncio.sleep(3 * _FLUSH_SECONDS)
        return await asyncio.to_thread(generate_latest, self._registry)
