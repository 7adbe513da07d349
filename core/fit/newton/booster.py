"""Boosting on log loss or squared loss, a sweep over the features at a time."""

import numpy as np
from numpy.typing import NDArray

from core import parallel
from core.arrays import Floats, Ints, sum_by
from core.fit.binning import BinnedColumn, BinnedTable
from core.fit.newton import steps as newton
from core.fit.newton.steps import Histogram
from core.model.losses import Target

_BLOCK_CELLS = 32_768
_ROWS_PER_STUMP = 3_000
_MAX_STUMPS = 16
_GROWTH = 1.15
_MAX_LOGIT_STEP = 2.0


class LogitBoost:
    """Runs a fit on each set of `rows`, given as masks (fits, rows), all in step.

    One pass over the rows makes a feature's histogram, and several stumps are then fitted on the
    histogram alone. The next pass first applies their step, so each feature costs one pass.
    Weights count as numbers of rows: they decide how much evidence a split has.

    With `growing`, the effort spent on a feature starts small and grows from sweep to sweep,
    which finds a small table's best stopping point and a large one's in a few dozen sweeps.
    """

    def __init__(
        self,
        table: BinnedTable,
        target: Target,
        rows: NDArray[np.bool_],
        directions: list[int],
        learning_rate: float | None,
        growing: bool,
    ) -> None:
        self._table, self._directions, self._n_classes = table, directions, target.loss.n_classes
        self._weights = (rows * target.weights)[:, None, :]
        self.priors = np.array([target.take(np.flatnonzero(mask)).prior() for mask in rows])
        self._sums = np.zeros((*self.priors.shape, table.offsets[-1]))
        self._lanes = np.arange(self.priors.size).reshape(*self.priors.shape, 1)
        stumps = min(max(1.0, target.weights.sum() / _ROWS_PER_STUMP), _MAX_STUMPS)
        self._effort = stumps * (learning_rate or (0.1 if growing else 1.0))
        self._growth = _GROWTH if growing else 1.0
        self._pending: tuple[Ints, Floats] | None = None

        # Each row's state is what a step changes most cheaply: its residual, in units of `_unit`;
        # its odds against the positive class; or the odds of each class.
        start = np.repeat(self.priors[:, :, None], len(target.values), axis=2)
        if target.loss.n_classes:
            self._unit, self._state = 1.0, np.exp(-start if target.loss.n_classes == 2 else start)
            classes = np.arange(target.loss.n_classes)[-target.loss.n_outputs :, None]
            constant = (target.values == classes) * self._weights
        else:
            residuals = target.values - start
            self._unit = float(np.abs(residuals).max()) or 1.0
            self._state, constant = residuals / self._unit, self._weights
        # By bin, the weight of each class, or for regression all the weight.
        self._constant = [
            sum_by(
                self._cells(c.codes, len(c.mass)), constant.ravel(), self._lanes.size * len(c.mass)
            ).reshape(*self.priors.shape, -1)
            for c in table.columns
        ]

    @property
    def tables(self) -> Floats:
        return np.multiply(self._sums.transpose(0, 2, 1), self._unit, order="C")

    def advance(self) -> bool:
        """Sweep over the features. False when that changed nothing."""
        self._effort = min(self._effort * self._growth, _MAX_STUMPS)
        before = self._sums.copy()
        for position, column in enumerate(self._table.columns):
            start, stop = self._table.offsets[position : position + 2]
            sums = self._sums[:, :, start:stop]
            step = self._step(column, self._histogram(position), self._directions[position], sums)
            if self._n_classes and (reach := np.abs(step).max()) > _MAX_LOGIT_STEP:
                limit = (
                    np.abs(step).max(axis=2, keepdims=True)
                    if self._directions[position]
                    else np.abs(step)
                )
                step *= _MAX_LOGIT_STEP / np.clip(limit, _MAX_LOGIT_STEP, reach)
            sums += step
            if self._n_classes:
                step = np.exp(-step if self._n_classes == 2 else step)
            self._pending = column.codes, step
        return bool(np.abs(self._sums - before).max() > 1e-12)

    def _step(
        self, column: BinnedColumn, histogram: Histogram, direction: int, sums: Floats
    ) -> Floats:
        damping = newton.LOG_LOSS if self._n_classes else newton.SQUARED_LOSS
        gradient, curvature = histogram.gradient, histogram.curvature
        # What all bins have in common is the intercept's business, not evidence for the feature.
        level = gradient.sum(axis=2, keepdims=True) / (curvature.sum(axis=2, keepdims=True) + 1)
        gradient -= curvature * level
        noise = histogram.noise()
        if not column.ordered or (len(column.edges) < 2 and not direction):
            step = newton.level_step(histogram, damping, self._effort, noise)
            step += level / 2
            return step
        step = np.zeros_like(sums)
        if len(column.edges):
            present = histogram.bins(slice(-1))
            step[..., :-1] = newton.ordered_step(
                present, damping, self._effort, direction, sums[..., :-1]
            )
        if column.has_missing:
            step[..., -1:] = newton.level_step(
                histogram.bins(slice(-1, None)), damping, self._effort, noise
            )
        step += level / 2
        return step

    def _histogram(self, position: int) -> Histogram:
        """Apply the pending step, and sum the rows by this feature's bins, in one pass."""
        codes, constant = self._table.columns[position].codes, self._constant[position]
        block_rows = max(256, _BLOCK_CELLS // self._lanes.size)

        def visit(share: slice) -> NDArray[np.complex128]:
            # Two sums ride in one complex number, for little more than the price of one.
            sums = np.zeros(constant.size, complex)
            for start in range(share.start, share.stop, block_rows):
                rows = slice(start, min(start + block_rows, share.stop))
                np.add.at(
                    sums, self._cells(codes[rows], constant.shape[2]), self._moments(rows).ravel()
                )
            return sums

        cost = self._state.size * 3
        parts = parallel.each(visit, parallel.shares(len(codes), cost), cost)
        sums = sum(parts[1:], parts[0]).reshape(constant.shape)
        if self._n_classes:
            return Histogram(constant - sums.real, np.maximum(sums.real - sums.imag, 0), None)
        return Histogram(sums.real.copy(), constant, sums.imag)

    def _moments(self, rows: slice) -> NDArray[np.complex128]:
        """Weight times m, and times m squared, where m is the probability or the residual."""
        state = moment = self._state[:, :, rows]
        if self._pending:
            codes, step = self._pending
            change = step.take(codes[rows].astype(np.intp), axis=2)
            (np.multiply if self._n_classes else np.subtract)(state, change, out=state)
        if self._n_classes == 2:
            moment = np.reciprocal(state + 1)
        elif self._n_classes:
            state *= 1 / state.sum(axis=1, keepdims=True)
        both = np.empty(state.shape, complex)
        np.multiply(moment, self._weights[:, :, rows], out=both.real)
        np.multiply(moment, both.real, out=both.imag)
        return both

    def _cells(self, codes: Ints, bins: int) -> NDArray[np.intp]:
        cells = codes.astype(np.intp)
        return cells if self._lanes.size == 1 else (cells + self._lanes * bins).ravel()
