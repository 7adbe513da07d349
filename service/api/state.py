"""What the routes of one API process share."""

import asyncio
from typing import Annotated

from fastapi import Depends, Request

from service.actions.context import Context
from service.actions.registry import Compiled
from service.api.batching import Batcher
from service.api.telemetry import Telemetry
from service.runtime.helpers import Helpers, Pool
from service.settings import Settings


class State:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.context = Context(settings)
        self._pool = Pool(self.context)
        self.batcher = Batcher()
        self.telemetry = Telemetry(self.context)
        # Apart, so that scoring a large batch never waits behind training.
        self.helpers, self.trainers = Helpers(self._pool), Helpers(self._pool)
        self.lanes = {"quick helper": Helpers(self._pool), "helper": self.helpers}
        # The requests whose bodies are on their way or in hand.
        self.bodies = self.bytes_in_flight = 0

    async def model(self, ref: str) -> Compiled:
        registry = self.context.registry
        return registry.cached(ref) or await asyncio.to_thread(registry.get, ref)

    async def catch_up(self) -> None:
        """After a write, so that the caller's next request sees it."""
        await asyncio.to_thread(self.context.registry.refresh)

    def close(self) -> None:
        self._pool.close()
        self.telemetry.flush()
        self.context.database.engine.dispose()


async def _state(request: Request) -> State:
    state: State = request.scope["stumpboost"]
    return state


StateDep = Annotated[State, Depends(_state)]
