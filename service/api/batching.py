"""Scores in one call the small requests that arrive together.

NumPy takes about as long for twenty rows as for one. Nothing waits for company: a batch is what
has come in by the next turn of the event loop. A row scores the same to the bit in any batch.
"""

import asyncio

import numpy as np

from service.actions.cost import Size
from service.actions.predict import Answer, Order
from service.actions.registry import Compiled
from service.answers.outliers import Outliers
from service.answers.predictions import Run
from service.api.counting import LiveCounter
from service.columns.encoder import Encoded
from service.formats.reader import Upload
from service.options.reading import ReadOptions

# The options that have had their say once the rows are read.
_BATCHABLE = {"model", "strict", *ReadOptions.model_fields}
_FEW_ROWS = 32

_Waiting = list[tuple[Encoded, asyncio.Future[Answer]]]


class Batcher:
    def __init__(self, counter: LiveCounter) -> None:
        self._counter = counter
        self._waiting: dict[Compiled, _Waiting] = {}

    def takes(self, order: Order, size: Size) -> bool:
        return (
            size.rows <= _FEW_ROWS
            and isinstance(order.source, Upload)
            and order.options.model_fields_set <= _BATCHABLE
        )

    def answer(self, compiled: Compiled, rows: Encoded) -> asyncio.Future[Answer]:
        """The answer in JSON, with default options."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._run)
        future = loop.create_future()
        self._waiting.setdefault(compiled, []).append((rows, future))
        return future

    def _run(self) -> None:
        waiting, self._waiting = self._waiting, {}
        for compiled, requests in waiting.items():
            try:
                _answer(compiled, requests, self._counter)
            except Exception as error:
                for _, future in requests:
                    if not future.done():
                        future.set_exception(error)


def _answer(compiled: Compiled, requests: _Waiting, counter: LiveCounter) -> None:
    scorer, writer = compiled.scorer, compiled.writer
    values = np.concatenate([rows.values for rows, _ in requests], 1)
    predicted, far = scorer.predict(values), scorer.far_outside(values)
    counter.add(scorer, predicted.slots, predicted.scores)
    lines = writer.predictions(Run(values, predicted), separator=b"\n").split(b"\n")
    start, any_far = 0, far.any()
    for rows, future in requests:
        stop, warnings = start + rows.values.shape[1], rows.warnings
        if any_far:
            outliers = Outliers(compiled.model)
            outliers.add(far[:, start:stop], rows.values)
            warnings = warnings + outliers.warnings()
        body = writer.document(b",".join(lines[start:stop]), warnings)
        if not future.cancelled():
            future.set_result(Answer(body, compiled.model.id, stop - start, warnings))
        start = stop
