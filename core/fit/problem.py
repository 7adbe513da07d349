"""What every learner is given, and what every fit comes to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from core import parallel
from core.arrays import Floats, Ints
from core.fit.binning import Binned, side_by_side
from core.fit.pairs.grid import Pair
from core.model.losses import Target
from core.model.recipe import Recipe

# Hears the share of the work that is done, and may raise to stop it.
Progress = Callable[[float], None]

_BLOCK_ROWS = 16_384


def between(progress: Progress, start: float, stop: float) -> Progress:
    """For a stage that takes the work from `start` to `stop`."""
    return lambda share: progress(start + (stop - start) * share)


@dataclass(frozen=True)
class Problem:
    """`given_weights` are the table's own, before any balancing of classes. The document describes
    the training rows under those."""

    binned: Binned
    target: Target
    recipe: Recipe
    given_weights: Floats | None = None

    @property
    def cells(self) -> int:
        return len(self.target) * len(self.binned.columns) * self.target.loss.n_outputs

    def at_default_rate(self) -> "Problem":
        """For a fit that only prepares the real one, which the caller's rate was not meant for."""
        return replace(self, recipe=self.recipe.model_copy(update={"learning_rate": None}))

    def take(self, rows: Ints) -> "Problem":
        weights = None if self.given_weights is None else self.given_weights[rows]
        return Problem(self.binned.take(rows), self.target.take(rows), self.recipe, weights)


@dataclass(frozen=True)
class Tables:
    """A fit's logits: `prior` plus an entry of `by_bin` (bins, outputs) for each column, and an
    entry (cells, outputs) for each pair."""

    prior: Floats
    by_bin: Floats
    by_pair: dict[Pair, Floats] = field(default_factory=dict)

    def times(self, factor: float) -> "Tables":
        by_pair = {pair: table * factor for pair, table in self.by_pair.items()}
        return Tables(self.prior, self.by_bin * factor, by_pair)

    def logits(self, binned: Binned) -> Floats:
        """Of all rows, (rows, outputs)."""
        own = [(c.codes, self.by_bin[binned.span(i)]) for i, c in enumerate(binned.columns)]
        varying = [(codes, table) for codes, table in own if (table != table[0]).any()]
        constant = self.prior + sum(table[0] for _, table in own if (table == table[0]).all())

        def add_up(block: slice) -> Floats:
            logits = np.tile(constant, (block.stop - block.start, 1))
            for codes, table in varying:
                logits += table.take(codes[block], axis=0)
            for pair, table in self.by_pair.items():
                logits += table.take(pair.cells(binned, block), axis=0)
            return logits

        n_rows = len(binned.columns[0].codes)
        blocks = parallel.blocks(n_rows, _BLOCK_ROWS)
        return np.concatenate(parallel.each(add_up, blocks, n_rows * len(varying)))


class Sample:
    """Some rows, ready to be scored again and again as boosting goes on."""

    def __init__(self, problem: Problem, rows: Ints) -> None:
        self.target, self._binned, self._rows = problem.target.take(rows), problem.binned, rows
        codes = [column.codes for column in self._binned.columns]
        self._bins = np.ascontiguousarray(side_by_side(codes, self._binned.offsets, rows).T)
        self._cells: dict[Pair, Ints] = {}

    def scores(self, tables: Tables) -> Floats:
        """The logits less the prior."""
        scores = np.zeros((len(self._rows), len(tables.prior)))
        step = max(1, 65_536 // scores.size)
        for start in range(0, len(self._bins), step):
            bins = self._bins[start : start + step].astype(np.intp)
            scores += tables.by_bin.take(bins, axis=0).sum(axis=0)
        for pair, table in tables.by_pair.items():
            if pair not in self._cells:
                self._cells[pair] = pair.cells(self._binned, self._rows)
            scores += table.take(self._cells[pair], axis=0)
        return scores
