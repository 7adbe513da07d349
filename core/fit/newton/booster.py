"""Boosting by Newton steps, a sweep over the features and pairs at a time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats
from core.fit.binning import REMEMBERED_ROWS, Binned, BinnedColumn
from core.fit.newton.grid_steps import grid_step
from core.fit.newton.rows import RowStates, row_states
from core.fit.newton.steps import Histogram, ordered_step, separate_step
from core.fit.pairs.grid import Pair
from core.fit.problem import Problem, Tables

_ROWS_PER_STUMP = 3_000
_MAX_STUMPS = 16
_GROWTH = 1.15
_FINE_LEVELS, _MOST_CELLS, _CELLS_PER_ROW = 100, 20_000, 2
_ALL = slice(None)


class _PairFit:
    """One fit's pair. `sums` is what it has learnt, with the shape (1, outputs, cells).

    Its grid starts coarse, and is refined whenever its gain, in z², outgrows its levels.
    """

    def __init__(self, pair: Pair, binned: Binned, states: RowStates, fit: int) -> None:
        self._binned, self._states, self._fits = binned, states, slice(fit, fit + 1)
        self._use(pair)
        self.sums, self._gain, self._may_refine = np.zeros_like(self._constant), 0.0, True

    def visit(self, rate: float) -> None:
        cells = self.pair.cells(self._binned) if self._cells is None else self._cells
        histogram = self._states.histogram(self._fits, cells, self._constant)
        step = grid_step(self.pair, histogram, self._states.damping, rate)
        np.clip(step, -self._states.max_step, self._states.max_step, out=step)
        self.sums += step
        self._states.step(self._fits, cells, step)
        self._gain += float((step * histogram.gradient / histogram.noise()).sum())
        levels = max(side.n_ordinary * side.ordered for side in self.pair.sides)
        if self._may_refine and self._gain > levels * len(step[0]):
            finer, room = (
                self.pair.refined(self._binned),
                min(_MOST_CELLS, _CELLS_PER_ROW * len(cells)),
            )
            self._may_refine = levels < _FINE_LEVELS and self.pair.size < finer.size < room
            if self._may_refine:
                self.sums = self.pair.regrid(self.sums[0].T, finer, self._binned).T[None].copy()
                self._use(finer)

    def _use(self, pair: Pair) -> None:
        cells = pair.cells(self._binned)
        self.pair, self._constant = pair, self._states.constant(self._fits, cells, pair.size)
        self._cells = cells if len(cells) <= REMEMBERED_ROWS else None


class NewtonBoost:
    """Runs a fit on each set of `rows`, given as masks (fits, rows), all in step.

    One pass over the rows makes a feature's histogram, and several stumps are then fitted on the
    histogram alone. The next pass first applies their step, so each feature costs one pass.
    Weights count as numbers of rows: they decide how much evidence a split has.

    With `growing`, the effort spent on a feature starts small and grows from sweep to sweep,
    which finds a small table's best stopping point and a large one's in a few dozen sweeps.
    `before_sweep` hears the number of sweeps done, and may add pairs.
    """

    def __init__(
        self,
        problem: Problem,
        rows: NDArray[np.bool_],
        growing: bool,
        before_sweep: "Callable[[NewtonBoost, int], None] | None" = None,
    ) -> None:
        self._binned, target, rate = problem.binned, problem.target, problem.recipe.learning_rate
        self._priors = np.array([target.take(np.flatnonzero(mask)).prior() for mask in rows])
        self.rows, self.states = rows, row_states(target, rows * target.weights, self._priors)
        self._sums = np.zeros((*self._priors.shape, self._binned.offsets[-1]))
        self._constants = [
            self.states.constant(_ALL, column.codes, len(column.mass))
            for column in self._binned.columns
        ]
        self._pairs: list[list[_PairFit]] = [[] for _ in rows]
        stumps = min(max(1.0, target.weights.sum() / _ROWS_PER_STUMP), _MAX_STUMPS)
        self._effort = stumps * (rate or (0.1 if growing else 1.0))
        self._growth, self._pair_rate = _GROWTH if growing else 1.0, rate or 1.0
        self._before_sweep, self._sweeps = before_sweep, 0

    def tables(self) -> list[Tables]:
        unit = self.states.unit
        by_bin = np.multiply(self._sums.transpose(0, 2, 1), unit, order="C")
        return [
            Tables(
                prior, own, {fit.pair: np.multiply(fit.sums[0].T, unit, order="C") for fit in pairs}
            )
            for prior, own, pairs in zip(self._priors, by_bin, self._pairs, strict=True)
        ]

    def add_pair(self, fit: int, pair: Pair) -> None:
        self._pairs[fit].append(_PairFit(pair, self._binned, self.states, fit))

    def advance(self) -> bool:
        """Sweep over the features, and each fit's pairs. False if that changed nothing."""
        if self._before_sweep:
            self._before_sweep(self, self._sweeps)
        self._sweeps += 1
        if not any(self._pairs):
            self._effort = min(self._effort * self._growth, _MAX_STUMPS)
        before = self._sums.copy()
        for position, column in enumerate(self._binned.columns):
            sums = self._sums[:, :, self._binned.span(position)]
            histogram = self.states.histogram(_ALL, column.codes, self._constants[position])
            step = self._capped(self._step(column, histogram, sums), bool(column.direction))
            sums += step
            self.states.step(_ALL, column.codes, step)
        for pairs in self._pairs:
            for pair in pairs:
                pair.visit(self._pair_rate)
        return any(self._pairs) or bool(np.abs(self._sums - before).max() > 1e-12)

    def _capped(self, step: Floats, as_a_whole: bool) -> Floats:
        """No longer than is safe. A monotone feature's is shortened `as_a_whole`."""
        most = self.states.max_step
        if (reach := np.abs(step).max()) > most:
            sizes = np.abs(step).max(axis=2, keepdims=True) if as_a_whole else np.abs(step)
            step *= most / np.clip(sizes, most, reach)
        return step

    def _step(self, column: BinnedColumn, histogram: Histogram, sums: Floats) -> Floats:
        gradient, curvature, damping = histogram.gradient, histogram.curvature, self.states.damping
        # What all bins have in common is the intercept's business, not evidence for the feature.
        common: Floats = gradient.sum(axis=2, keepdims=True) / (
            curvature.sum(axis=2, keepdims=True) + 1
        )
        gradient -= curvature * common
        noise = histogram.noise()
        if not column.ordered or (len(column.edges) < 2 and not column.direction):
            return separate_step(histogram, damping, self._effort, noise) + common / 2
        step, ordinary = np.zeros_like(sums), slice(column.n_ordinary)
        if len(column.edges):
            step[..., ordinary] = ordered_step(
                histogram.bins(ordinary),
                damping,
                self._effort,
                column.direction,
                sums[..., ordinary],
            )
        if column.has_missing or column.special:
            others = slice(column.n_ordinary, None)
            step[..., others] = separate_step(histogram.bins(others), damping, self._effort, noise)
        return step + common / 2
