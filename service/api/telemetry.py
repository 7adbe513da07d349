"""Prometheus metrics and the access log. No label or field is made from a caller's free text."""

import asyncio
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from core.errors import UnavailableError
from service.context import Context
from service.store.jobs import Status

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300)
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"}
_LINE = (
    '{"time":%.3f,"level":"info","logger":"access","request_id":"%s","method":"%s",'
    '"route":"%s","status":%d,"ms":%.2f}\n'
)
_FLUSH_SECONDS = 0.05


class _Jobs(Collector):
    """Read from the store at each scrape, so that every replica tells the same."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with suppress(UnavailableError):
            counts = self._context.jobs.counts()
            family = GaugeMetricFamily("stumpboost_jobs", "Training jobs.", labels=["status"])
            for status in get_args(Status):
                family.add_metric([status], counts.get(status, 0))
            yield family


class Telemetry:
    def __init__(self, context: Context) -> None:
        self._registry = own = CollectorRegistry()
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            self._registry = CollectorRegistry()
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        self._registry.register(_Jobs(context))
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
        self._rows = lru_cache(4096)(rows.labels)
        self._logging = context.settings.log_level in ("debug", "info")
        self._lines: list[str] = []

    def record(self, request_id: str, method: str, route: str, status: int, seconds: float) -> None:
        method = method if method in _METHODS else "OTHER"
        self._requests(method, route, status).inc()
        self._seconds(route).observe(seconds)
        if self._logging:
            # The logging module would cost as much as a prediction, so lines go out in batches.
            if not self._lines:
                asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self.flush)
            self._lines.append(
                _LINE % (time.time(), request_id, method, route, status, seconds * 1e3)
            )

    def scored(self, model_id: str, rows: int) -> None:
        self._rows(model_id).inc(rows)

    def flush(self) -> None:
        lines, self._lines = self._lines, []
        with suppress(OSError):
            sys.stderr.write("".join(lines))
            sys.stderr.flush()

    def exposition(self) -> bytes:
        return generate_latest(self._registry)
