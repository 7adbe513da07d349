"""Scores in one call the small requests that arrive together.

NumPy takes about as long for twenty rows as for one. Nothing waits for company: a batch is what
has come in by the next turn of the event loop. A row scores the same to the bit in any batch.
"""

import asyncio

import numpy as np

from core.arrays import Floats
from service.actions.predict import score
from service.actions.registry import Compiled
from service.columns.encoder import Encoded
from service.options.scoring import PredictOptions

_PLAIN = PredictOptions(model="")


class Batcher:
    def __init__(self) -> None:
        self._waiting: dict[Compiled, list[tuple[Floats, asyncio.Future[bytes]]]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    def predictions(self, compiled: Compiled, values: Floats) -> asyncio.Future[bytes]:
        """What `JsonWriter.predictions` gives for `values`, with default options."""
        if not (self._waiting and self._loop):
            self._loop = asyncio.get_running_loop()
            self._loop.call_soon(self._run)
        future = self._loop.create_future()
        self._waiting.setdefault(compiled, []).append((values, future))
        return future

    def _run(self) -> None:
        waiting, self._waiting = self._waiting, {}
        for compiled, requests in waiting.items():
            try:
                _answer(compiled, [request for request in requests if not request[1].cancelled()])
            except Exception as error:
                for _, future in requests:
                    if not future.done():
                        future.set_exception(error)


def _answer(compiled: Compiled, requests: list[tuple[Floats, asyncio.Future[bytes]]]) -> None:
    rows = Encoded(np.concatenate([values for values, _ in requests], 1), [])
    lines = compiled.writer.predictions(score(compiled.scorer, rows, _PLAIN), b"\n").split(b"\n")
    start = 0
    for values, future in requests:
        stop = start + values.shape[1]
        future.set_result(b",".join(lines[start:stop]))
        start = stop
