"""Runs heavy work in helper processes, so that it can neither stall nor kill the API.

They also keep the API small: plotting, ONNX and the readers of large files load only there.
"""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

from core.errors import UnavailableError
from service.actions.context import Context
from service.runtime.logs import frames
from service.runtime.processes import become_child, release_memory, spawn
from service.settings import Settings

P = ParamSpec("P")
R = TypeVar("R")

# The context of this process, if it is a helper.
_context: list[Context] = []


class _Helper:
    """One process, started on first use. An executor of several would fail all if one died."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._executor: ProcessPoolExecutor | None = None

    def submit(self, *call: Any) -> Future[Any]:
        if self._executor:
            with suppress(BrokenProcessPool):
                return self._executor.submit(_call, *call)
        self._executor = ProcessPoolExecutor(1, spawn, _start, (self._settings,))
        return self._executor.submit(_call, *call)

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)


class Helpers:
    """A few processes that each run one task at a time. `load` is the tasks running or waiting."""

    def __init__(self, settings: Settings) -> None:
        self._all = [_Helper(settings) for _ in range(min(4, max(2, os.cpu_count() or 1)))]
        # The one used last goes first, so that the others need not start.
        self._idle: asyncio.LifoQueue[_Helper] = asyncio.LifoQueue()
        for helper in self._all:
            self._idle.put_nowait(helper)
        self.load = 0

    async def run(
        self, task: Callable[Concatenate[Context, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Call `task`, which must be importable, with the helper's own context."""
        self.load += 1
        helper = None
        try:
            helper = await self._idle.get()
            result: R = await asyncio.wrap_future(helper.submit(task, args, kwargs))
        except (BrokenProcessPool, MemoryError):
            raise UnavailableError(
                "The process doing this work stopped, most likely for lack of memory; "
                "try again, with a smaller table if need be."
            ) from None
        finally:
            self.load -= 1
            if helper:
                self._idle.put_nowait(helper)
        return result

    def close(self) -> None:
        for helper in self._all:
            helper.close()


def _start(settings: Settings) -> None:
    become_child(settings)
    _context.append(Context(settings))


def _call(task: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    _context[0].registry.refresh()
    try:
        return task(_context[0], *args, **kwargs)
    except Exception as error:
        # Tracebacks do not survive pickling.
        error.__dict__["frames"] = frames(error)
        raise
    finally:
        release_memory()
