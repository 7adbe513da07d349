"""What Newton boosting keeps for each row, and its one pass over the rows for a histogram.

Each loss keeps the quantity that a step changes most cheaply, so a pass needs no exp(). Arrays have
the shape (fits, outputs, rows), and `fits` picks some of the fits.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core import parallel
from core.arrays import Floats, Ints, sum_by
from core.fit.newton.steps import AMOUNTS, CLASSES, MANY_CLASSES, Damping, Histogram
from core.model.losses import Deviance, Target

Sums = NDArray[np.complex128]

_BLOCK_CELLS = 32_768


class RowStates(ABC):
    damping: Damping
    # Steps are in multiples of `unit`, and none is longer than `max_step`.
    unit, max_step = 1.0, np.inf
    # How a step, once `_prepared`, acts on the state.
    _act: np.ufunc = np.multiply
    _n_sums = 1
    _state: Floats

    def __init__(self, target: Target, weights: Floats, priors: Floats) -> None:
        self._target, self._weights = target, weights[:, None, :]
        self._start(np.repeat(priors[:, :, None], len(target), axis=2))
        self._pending: tuple[slice, Ints, Floats] | None = None

    def constant(self, fits: slice, codes: Ints, bins: int) -> Floats:
        """By bin, the sum that no step changes."""
        by_row = self._weights[fits] * self._unchanging()
        shape = (*by_row.shape[:2], bins)
        return sum_by(_cells(codes, shape), by_row.ravel(), np.prod(shape).item()).reshape(shape)

    def step(self, fits: slice, codes: Ints, step: Floats) -> None:
        """Add `step`, by bin, to the logits. The next pass does it, while rows are in the cache."""
        self._pending = fits, codes, self._prepared(step)

    def histogram(self, fits: slice, codes: Ints, constant: Floats) -> Histogram:
        block_rows = max(256, _BLOCK_CELLS // (constant.shape[0] * constant.shape[1]))

        def visit(part: slice) -> Sums:
            # Two sums ride in one complex number, for little more than the price of one.
            sums = np.zeros((self._n_sums, constant.size), complex)
            for start in range(part.start, part.stop, block_rows):
                rows = slice(start, min(start + block_rows, part.stop))
                self._catch_up(rows)
                cells = _cells(codes[rows], constant.shape)
                moments = np.empty((self._n_sums, *self._state[fits, :, rows].shape), complex)
                self._moments(fits, rows, moments)
                for total, by_row in zip(sums, moments, strict=True):
                    np.add.at(total, cells, by_row.ravel())
            return sums

        cost = self._state[fits].size * 3
        parts = parallel.each(visit, parallel.portions(len(codes), cost), cost)
        self._pending = None
        return self._from_sums(constant, sum(parts[1:], parts[0]).reshape(-1, *constant.shape))

    def logits(self, fit: int, rows: Ints) -> Floats:
        """(rows, outputs)"""
        self._catch_up(slice(None))
        self._pending = None
        return self._logits(self._state[fit][:, rows], rows).T

    def _catch_up(self, rows: slice) -> None:
        if self._pending:
            fits, codes, step = self._pending
            state = self._state[fits, :, rows]
            self._act(state, step.take(codes[rows].astype(np.intp), axis=2), out=state)

    def _prepared(self, step: Floats) -> Floats:
        return np.exp(step)

    @abstractmethod
    def _start(self, logits: Floats) -> None: ...

    @abstractmethod
    def _logits(self, state: Floats, rows: Ints) -> Floats: ...

    @abstractmethod
    def _unchanging(self) -> NDArray[Any]: ...

    @abstractmethod
    def _moments(self, fits: slice, rows: slice, out: Sums) -> None:
        """Write the quantities that are summed by bin."""

    @abstractmethod
    def _from_sums(self, constant: Floats, sums: Sums) -> Histogram: ...


class _Softmax(RowStates):
    """Keeps each class's odds. With the probability p, G = Σ w y - Σ w p and H = Σ w p - Σ w p²."""

    damping, max_step = MANY_CLASSES, 2.0

    def _start(self, logits: Floats) -> None:
        self._state = self._prepared(logits)

    def _logits(self, state: Floats, rows: Ints) -> Floats:
        return np.log(state + 1e-300)

    def _unchanging(self) -> NDArray[Any]:
        return self._target.observed().T

    def _probabilities(self, state: Floats) -> Floats:
        state *= 1 / state.sum(axis=1, keepdims=True)
        return state

    def _moments(self, fits: slice, rows: slice, out: Sums) -> None:
        probabilities = self._probabilities(self._state[fits, :, rows])
        np.multiply(probabilities, self._weights[fits, :, rows], out=out[0].real)
        np.multiply(probabilities, out[0].real, out=out[0].imag)

    def _from_sums(self, constant: Floats, sums: Sums) -> Histogram:
        return Histogram(constant - sums[0].real, np.maximum(sums[0].real - sums[0].imag, 0), None)


class _Logistic(_Softmax):
    """Keeps the odds against the positive class, whose probability is 1 / (1 + odds)."""

    damping = CLASSES

    def _prepared(self, step: Floats) -> Floats:
        return np.exp(-step)

    def _logits(self, state: Floats, rows: Ints) -> Floats:
        return -super()._logits(state, rows)

    def _probabilities(self, state: Floats) -> Floats:
        return np.reciprocal(state + 1)


class _Squared(RowStates):
    """Keeps the residual r. G = Σ w r and H = Σ w, and the variance of G is Σ w r²."""

    damping, _act = AMOUNTS, np.subtract

    def _start(self, logits: Floats) -> None:
        residuals = self._target.values - logits
        self.unit = float(np.abs(residuals).max()) or 1.0
        self._state = residuals / self.unit

    def _prepared(self, step: Floats) -> Floats:
        return step

    def _logits(self, state: Floats, rows: Ints) -> Floats:
        return np.asarray(self._target.values[rows] - state * self.unit)

    def _unchanging(self) -> NDArray[Any]:
        return np.ones(1)

    def _moments(self, fits: slice, rows: slice, out: Sums) -> None:
        residuals = self._state[fits, :, rows]
        np.multiply(residuals, self._weights[fits, :, rows], out=out[0].real)
        np.multiply(residuals, out[0].real, out=out[0].imag)

    def _from_sums(self, constant: Floats, sums: Sums) -> Histogram:
        return Histogram(sums[0].real.copy(), constant, sums[0].imag)


class _Multiplicative(RowStates):
    """Keeps the prediction m, with the target y, in units of the mean target.

    For the power p, a row's gradient is g = (y - m) m^(1 - p). G = Σ w g and H = Σ w m^(2 - p),
    and the variance of G is Σ w g².
    """

    damping, max_step, _n_sums = AMOUNTS, 1.0, 2

    def _start(self, logits: Floats) -> None:
        target = self._target
        assert isinstance(target.loss, Deviance)
        self._power, mean = target.loss.power, target.mean(target.values) or 1.0
        self._amounts = target.values / mean
        self._baseline = np.broadcast_to(
            (1.0 if target.exposure is None else target.exposure) / mean, len(target)
        )
        self._state = np.exp(logits) * self._baseline

    def _logits(self, state: Floats, rows: Ints) -> Floats:
        return np.asarray(np.log(state / self._baseline[rows]))

    def _unchanging(self) -> NDArray[Any]:
        return np.ones(1)

    def _moments(self, fits: slice, rows: slice, out: Sums) -> None:
        predicted, weights = self._state[fits, :, rows], self._weights[fits, :, rows]
        gradient = self._amounts[rows] - predicted
        if self._power != 1:
            factor = 1 / predicted ** (self._power - 1)
            gradient, predicted = gradient * factor, predicted * factor
        np.multiply(gradient, weights, out=out[0].real)
        np.multiply(gradient, out[0].real, out=out[0].imag)
        out[1] = predicted * weights

    def _from_sums(self, constant: Floats, sums: Sums) -> Histogram:
        return Histogram(sums[0].real.copy(), sums[1].real, sums[0].imag)


def row_states(target: Target, weights: Floats, priors: Floats) -> RowStates:
    """For fits with these `weights` (fits, rows), which start from `priors` (fits, outputs)."""
    if target.loss.n_classes:
        return (_Softmax if target.loss.n_classes > 2 else _Logistic)(target, weights, priors)
    return (_Squared if target.loss.name == "squared" else _Multiplicative)(target, weights, priors)


def _cells(codes: Ints, shape: tuple[int, ...]) -> NDArray[np.intp]:
    """Where each row goes in a flat (fits, outputs, bins) array, for each fit and output."""
    cells, lanes = codes.astype(np.intp), shape[0] * shape[1]
    return cells if lanes == 1 else (cells + np.arange(lanes)[:, None] * shape[2]).ravel()
