"""What a process needs to do the service's work. Each process builds its own."""

from functools import cached_property
from typing import TYPE_CHECKING

from service.actions.registry import Registry
from service.settings import Settings
from service.store.database import Database
from service.store.jobs import JobStore
from service.store.live import LiveCounts
from service.store.models import ModelStore

if TYPE_CHECKING:
    from service.store.queue import Queue


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.models = ModelStore(self.database)
        self.jobs = JobStore(self.database, settings)
        self.live = LiveCounts(self.database)
        self.registry = Registry(self.models, settings.cache_bytes)

    @cached_property
    def queue(self) -> "Queue":
        from service.store.queue import Queue

        return Queue(self.database)
