"""Counts the rows that this process scores, for live drift.

Counting takes as long for one row as for hundreds, so rows wait here for a moment, as slots.
"""

import asyncio

import numpy as np

from core.arrays import Floats
from core.inspect import drift
from core.model.scorer import Scorer, Slots
from service.actions.context import Context

_WAIT_SECONDS = 0.5
_MAX_WAITING_CELLS = 20_000


class LiveCounter:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._waiting: dict[Scorer, list[tuple[Slots, Floats]]] = {}
        self._cells = 0
        self._timer: asyncio.TimerHandle | None = None

    def add(self, scorer: Scorer, slots: Slots, scores: Floats) -> None:
        if not self._context.settings.live_counts:
            return
        self._waiting.setdefault(scorer, []).append((slots, scores))
        self._cells += slots.size + scores.size
        # Handing over costs by the size of the model, so a large one waits for more rows.
        if self._cells > max(_MAX_WAITING_CELLS, len(scorer.table)):
            self.flush()
        elif not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_WAIT_SECONDS, self.flush)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        waiting, self._waiting, self._cells, self._timer = self._waiting, {}, 0, None
        for scorer, runs in waiting.items():
            slots, scores = zip(*runs, strict=True)
            counts = drift.no_counts(scorer)
            drift.count(scorer, np.concatenate(slots, 1), np.concatenate(scores), counts)
            self._context.live.add(scorer.model.id, counts)
