"""What the routes of one API process share."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Concatenate, ParamSpec, TypeVar

from fastapi import Depends, Request

from service.actions.context import Context
from service.actions.registry import Compiled
from service.api.batching import Batcher
from service.api.telemetry import Telemetry
from service.formats.request import Payload
from service.runtime.helpers import Helpers
from service.settings import Settings

P = ParamSpec("P")
R = TypeVar("R")


class State:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.context = Context(settings)
        self.batcher = Batcher()
        self.telemetry = Telemetry(self.context)
        # Apart, so that scoring a large batch never waits behind training.
        self.helpers, self.trainers = Helpers(settings), Helpers(settings)

    async def model(self, ref: str) -> Compiled:
        registry = self.context.registry
        return registry.cached(ref) or await asyncio.to_thread(registry.get, ref)

    async def handle(
        self,
        task: Callable[Concatenate[Context, Payload, P], R],
        payload: Payload,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> R:
        """Run `task` in a thread if the payload is light, and otherwise in a trainer."""
        if payload.is_light():
            return await asyncio.to_thread(task, self.context, payload, *args, **kwargs)
        return await self.trainers.run(task, payload, *args, **kwargs)

    async def catch_up(self) -> None:
        """After a write, so that the caller's next request sees it."""
        await asyncio.to_thread(self.context.registry.refresh)

    def close(self) -> None:
        self.helpers.close()
        self.trainers.close()
        self.telemetry.flush()
        self.context.database.engine.dispose()


async def _state(request: Request) -> State:
    state: State = request.scope["stumpboost"]
    return state


StateDep = Annotated[State, Depends(_state)]
