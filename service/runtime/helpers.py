"""Runs heavy work in helper processes, so that it can neither stall nor kill the API.

They also keep the API small: Arrow, plotting and ONNX load only there.
"""

import asyncio
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

from core.errors import StumpboostError, UnavailableError
from service.actions.context import Context
from service.runtime.channel import Channel

P = ParamSpec("P")
R = TypeVar("R")

# The orders that the template takes.
FORK, LOAD_PAGES, START_AFRESH = b"+", b"p", b"0"

_AT_ONCE = min(4, max(2, os.cpu_count() or 1))
_IDLE_SECONDS = 5
# A helper that worked for so long may be hoarding memory, and a new one costs next to nothing.
_LONG_TASK_SECONDS = 3
_PAGES_SECONDS = 20
_TEMPLATE = "from service.runtime.helper import run_template; run_template()"


class Pool:
    """The helpers that are idle, and the template from which more are forked."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._idle: dict[Channel, asyncio.TimerHandle] = {}
        self._orders: socket.socket
        self._drawing: asyncio.TimerHandle | None = None
        self._start_template()

    def take(self) -> Channel:
        """The helper used last goes first, so that the others can retire."""
        while self._idle:
            helper, retirement = self._idle.popitem()
            retirement.cancel()
            if not helper.has_hung_up():
                return helper
        if self._template.poll() is not None:
            self._orders.close()
            self._start_template()
        ours, theirs = socket.socketpair()
        with theirs:
            helper = Channel(ours)
            socket.send_fds(self._orders, [FORK], [theirs.fileno()])
        return helper

    def expect_pages(self) -> None:
        """Have the template hold what drawing needs, until no page has been drawn for a while."""
        if self._drawing:
            self._drawing.cancel()
        self._drawing = asyncio.get_running_loop().call_later(_PAGES_SECONDS, self._forget_pages)
        with suppress(OSError):
            self._orders.send(LOAD_PAGES)

    def give_back(self, helper: Channel) -> None:
        self._idle[helper] = asyncio.get_running_loop().call_later(
            _IDLE_SECONDS, self._retire, helper
        )

    def close(self) -> None:
        for helper in list(self._idle):
            helper.hang_up()
        self._orders.close()
        self._template.kill()
        self._template.wait()

    def _forget_pages(self) -> None:
        with suppress(OSError):
            self._orders.send(START_AFRESH)
            self._send_settings()

    def _send_settings(self) -> None:
        Channel(self._orders.dup()).send(self.context.settings)

    def _retire(self, helper: Channel) -> None:
        del self._idle[helper]
        helper.hang_up()

    def _start_template(self) -> None:
        self._orders, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-c", _TEMPLATE]
            self._template = subprocess.Popen(command, stdin=theirs.fileno())
        self._send_settings()
        # A template that has stopped reading must not stop the event loop too.
        self._orders.setblocking(False)


class Helpers:
    """A queue for a few of the pool's helpers. `load` is the tasks running or waiting."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self.load = pool, 0
        self._turns, self._threads = asyncio.Semaphore(_AT_ONCE), ThreadPoolExecutor(_AT_ONCE)

    async def run(
        self, task: Callable[Concatenate[Context, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Call `task`, which must be importable, with the helper's own context.

        If this is cancelled, the helper ends at once.
        """
        self.load += 1
        try:
            async with self._turns:
                kind, outcome = await self._run((task, args, kwargs))
        except (ConnectionError, BlockingIOError):
            kind, outcome = "error", MemoryError()
        finally:
            self.load -= 1
        if isinstance(outcome, MemoryError):
            raise UnavailableError(
                "The process doing this work stopped, most likely for lack of memory; "
                "try again, with a smaller table if need be."
            )
        if kind == "error":
            raise outcome
        result: R = outcome
        return result

    async def _run(self, call: object) -> tuple[str, Any]:
        helper, started = self._pool.take(), time.monotonic()
        try:
            outcome = await asyncio.wrap_future(self._threads.submit(self._converse, helper, call))
        except BaseException:
            helper.hang_up()
            raise
        if time.monotonic() - started < _LONG_TASK_SECONDS:
            self._pool.give_back(helper)
        else:
            helper.hang_up()
        return outcome

    def _converse(self, helper: Channel, call: object) -> tuple[str, Any]:
        """Send the call, and lend the helper the models it asks for until it has an outcome."""
        helper.send(call)
        while (message := helper.receive())[0] == "model":
            ref, held = message[1]
            try:
                key = hash(document := self._pool.context.registry.document(ref))
                helper.send((key, None if key in held else document))
            except StumpboostError as error:
                helper.send(error)
        return message[0], message[1]
