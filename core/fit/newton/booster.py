"""Boosting by Newton steps, a sweep over the features and pairs at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ints
from core.fit.binning import BinnedColumn
from core.fit.newton.grid_steps import grid_step
from core.fit.newton.rows import row_states
from core.fit.newton.steps import Histogram, ordered_step, separate_step
from core.fit.pairs.grid import Pair
from core.fit.problem import Problem, Tables

_ROWS_PER_STUMP = 3_000
_MAX_STUMPS = 16
_GROWTH = 1.15
_FINE_LEVELS, _MOST_CELLS, _CELLS_PER_ROW = 100, 20_000, 2
_ALL = slice(None)


@dataclass
class _PairFit:
    """One fit's pair: each row's cell, and sums of the shape (1, outputs, cells).

    Its grid starts coarse, and is refined whenever its `gain`, in z², outgrows its levels.
    """

    pair: Pair
    cells: Ints
    constant: Floats
    sums: Floats
    gain: float = 0.0
    may_refine: bool = True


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
        cells = pair.cells(self._binned)
        constant = self.states.constant(slice(fit, fit + 1), cells, pair.size)
        self._pairs[fit].append(_PairFit(pair, cells, constant, np.zeros_like(constant)))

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
        for fit, pairs in enumerate(self._pairs):
            for pair in pairs:
                self._visit(slice(fit, fit + 1), pair)
        return any(self._pairs) or bool(np.abs(self._sums - before).max() > 1e-12)

    def _visit(self, fits: slice, fit: _PairFit) -> None:
        histogram = self.states.histogram(fits, fit.cells, fit.constant)
        step = grid_step(fit.pair, histogram, self.states.damping, self._pair_rate)
        fit.sums += (step := self._capped(step, False))
        self.states.step(fits, fit.cells, step)
        fit.gain += float((step * histogram.gradient / histogram.noise()).sum())
        levels = max(side.n_ordinary * side.ordered for side in fit.pair.sides)
        if fit.may_refine and fit.gain > levels * len(step[0]):
            finer = fit.pair.refined(self._binned)
            room = min(_MOST_CELLS, _CELLS_PER_ROW * len(fit.cells))
            fit.may_refine = levels < _FINE_LEVELS and fit.pair.size < finer.size < room
            if fit.may_refine:
                fit.sums = fit.pair.regrid(fit.sums[0].T, finer, self._binned).T[None].copy()
                fit.pair, fit.cells = finer, finer.cells(self._binned)
                fit.constant = self.states.constant(fits, fit.cells, finer.size)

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
