"""Runs heavy work in helper processes, so that it can neither stall nor kill the API.

They also keep the API small: plotting, ONNX and the readers of large files load only there.
"""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Concatenate, ParamSpec, TypeVar

from core.errors import UnavailableError
from service.context import Context
from service.logs import frames
from service.processes import become_child, release_memory, spawn
from service.settings import Settings

P = ParamSpec("P")
R = TypeVar("R")

# The context of this process, if it is a helper.
_context: list[Context] = []


class Helpers:
    """A pool of processes that start on first use. Each runs one task at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pool: ProcessPoolExecutor | None = None

    async def run(
        self, task: Callable[Concatenate[Context, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Call `task`, which must be importable, with the helper's own context."""
        pool = self._pool = self._pool or ProcessPoolExecutor(
            min(4, max(2, os.cpu_count() or 1)), spawn, _start, (self._settings,)
        )
        try:
            future = pool.submit(_call, task, args, kwargs)
            result: R = await asyncio.wrap_future(future)
        except (BrokenProcessPool, MemoryError):
            if self._pool is pool:
                self._pool = None
                pool.shutdown(wait=False)
            raise UnavailableError(
                "The process doing this work stopped, most likely for lack of memory; "
                "try again, with a smaller table if need be."
            ) from None
        return result

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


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
