"""Metrics that are read from the store at each scrape, so that every replica tells the same."""

from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from core.errors import UnavailableError
from service.actions.context import Context
from service.store.jobs import Status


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
