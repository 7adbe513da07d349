"""What the routes of one API process share."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import Depends, Request

from service.actions.registry import Compiled
from service.api.batching import Batcher
from service.api.counting import LiveCounter
from service.api.telemetry import Telemetry
from service.runtime.helpers import Helpers, Pool


class State:
    def __init__(self, pool: Pool) -> None:
        self.pool, self.context, self.settings = pool, pool.context, pool.context.settings
        self.counter = LiveCounter(self.context)
        self.batcher = Batcher(self.counter)
        self.telemetry = Telemetry(self.context)
        # Apart, so that none waits behind another: work on a caller's table, training, and
        # views of a stored model, such as pages and exports.
        self.helpers, self.trainers, self.viewers = Helpers(pool), Helpers(pool), Helpers(pool)
        self.lanes = {"quick helper": Helpers(pool), "helper": self.helpers}
        # The requests whose bodies are on their way or in hand.
        self.bodies = self.bytes_in_flight = 0
        self.intake = asyncio.Semaphore(2)
        # Threads of their own, since the usual ones may all be waiting to write to the store.
        self._loaders = ThreadPoolExecutor(thread_name_prefix="loader")

    async def model(self, ref: str) -> Compiled:
        registry = self.context.registry
        if compiled := registry.cached(ref):
            return compiled
        return await asyncio.get_running_loop().run_in_executor(self._loaders, registry.get, ref)

    async def catch_up(self) -> None:
        """After a write, so that the caller's next request sees it."""
        await asyncio.to_thread(self.context.registry.refresh)

    def close(self) -> None:
        self.pool.close()
        self.telemetry.flush()
        self.context.database.engine.dispose()


async def _state(request: Request) -> State:
    state: State = request.scope["stumpboost"]
    return state


StateDep = Annotated[State, Depends(_state)]
