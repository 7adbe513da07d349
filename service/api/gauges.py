"""Metrics that are read from the store at each scrape, so that every replica tells the same."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from core.errors import NotFoundError, UnavailableError
from core.inspect.drift import Verdict
from service.actions.context import Context
from service.actions.live import live_drift
from service.store.jobs import Status

_DRIFT_HOURS = (1, 24)
_DRIFT_GAUGES = {
    "rows": "Rows scored in that time.",
    "level": "The verdict: 0 is stable, 1 moderate and 2 significant.",
    "feature_psi": "The largest population stability index of any feature.",
    "score_psi": "The population stability index of the score.",
}
# With very many models, figures are reused for as long as it takes to stay within this.
_SHARE_OF_A_CORE = 0.05


class Jobs(Collector):
    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[Metric]:
        with suppress(UnavailableError):
            counts = self._context.jobs.counts()
            family = GaugeMetricFamily("stumpboost_jobs", "Training jobs.", labels=["status"])
            for status in get_args(Status):
                family.add_metric([status], counts.get(status, 0))
            yield family


class OfStoredModels(Collector):
    """`counted`, less the series of deleted models, which several processes cannot remove."""

    def __init__(self, context: Context, counted: Collector) -> None:
        self._context, self._counted = context, counted

    def collect(self) -> list[Metric]:
        families = list(self._counted.collect())
        with suppress(UnavailableError):
            kept = {None, *self._context.models.ids()}
            for family in families:
                family.samples = [s for s in family.samples if s.labels.get("model_id") in kept]
        return families


class LiveDrifts(Collector):
    """The drift of each model that has an alias. No label is a feature's name: those are many."""

    def __init__(self, context: Context) -> None:
        self._context, self._lock = context, threading.Lock()
        self._families: list[Metric] = []
        self._stale_at = 0.0

    def collect(self) -> list[Metric]:
        with self._lock:
            if time.monotonic() >= self._stale_at:
                self._families, started = [], time.thread_time()
                with suppress(UnavailableError):
                    self._families = self._measure()
                spent = time.thread_time() - started
                self._stale_at = time.monotonic() + spent / _SHARE_OF_A_CORE
            return self._families

    def _measure(self) -> list[Metric]:
        labels = ["name", "alias", "model_id", "hours"]
        families = {
            key: GaugeMetricFamily(f"stumpboost_drift_{key}", meaning, labels=labels)
            for key, meaning in _DRIFT_GAUGES.items()
        }
        aliases = self._context.models.all_aliases()
        for hours in _DRIFT_HOURS:
            counted = self._context.live.counted_models(hours)
            for name, alias, model_id in aliases:
                values = self._values(model_id, hours) if model_id in counted else {"rows": 0}
                for key, value in values.items():
                    families[key].add_metric([name, alias, model_id, str(hours)], value)
        return list(families.values())

    def _values(self, model_id: str, hours: int) -> dict[str, float]:
        try:
            found = live_drift(self._context, model_id, hours)
        except NotFoundError:
            return {}
        values: dict[str, float] = {"rows": found.rows}
        if found.verdict:
            values["level"] = get_args(Verdict).index(found.verdict)
            values["feature_psi"] = max(feature.psi for feature in found.features)
        if found.score:
            values["score_psi"] = found.score.psi
        return values
