"""What the document records of the held-out errors, from which intervals are made."""

import numpy as np

from core.arrays import Floats
from core.fit.describe import significant
from core.model.intervals import error_units
from core.model.losses import Target
from core.model.record import Residuals

_BAND_ROWS, _MAX_BANDS = 400, 10
# Even levels from 0 to 1. Errors have no bounds, so the two ends stand for a thousandth.
_LEVELS = np.linspace(0, 1, 201).clip(0.001, 0.999)
_POWERS = (0.0, 0.25, 0.5, 0.75, 1.0)
_FLOOR_QUANTILE = 0.05


def residuals(target: Target, logits: Floats, either_way: bool = False) -> Residuals:
    """From rows that the `logits` were not learnt on. With `either_way`, each error also counts
    with the opposite sign, as a trend that caused it may turn."""
    predicted = target.predictions(logits)[:, 0]
    errors = target.values - predicted
    power, floor = _growth(target, predicted, np.abs(errors))
    errors = np.clip(errors / error_units(predicted, power, floor), -1e110, 1e110)
    bands = int(np.clip(len(target) // _BAND_ROWS, 1, _MAX_BANDS))
    edges = np.unique(np.quantile(predicted, np.arange(1, bands) / bands, method="lower"))
    edges = edges[edges < predicted.max()]
    band = edges.searchsorted(predicted)
    signs, quantiles = [1, -1] if either_way else [1], []
    for rows in (band == k for k in range(len(edges) + 1)):
        own, weights = (
            np.outer(signs, errors[rows]).ravel(),
            np.tile(target.weights[rows], len(signs)),
        )
        quantiles.append(significant(_quantiles(own, weights), 8).tolist())
    return Residuals(power=power, floor=floor, edges=edges.tolist(), quantiles=quantiles)


def _growth(target: Target, predicted: Floats, sizes: Floats) -> tuple[float, float]:
    """The power of the prediction that errors of these `sizes` grow with, and the floor below
    which they do not shrink. Errors of counts grow as its root, and those of prices in proportion.

    Laplace errors in units u are likeliest where ln mean(size / u) + mean(ln u) is least.
    """
    if predicted.min() < 0 or not predicted.any():
        return 0.0, 1.0
    floor = max(float(np.quantile(predicted[predicted > 0], _FLOOR_QUANTILE)), 1e-150)
    if target.mean(target.values == 0) > 0.5:
        # Only in proportion do all zeros have the same error, so that a bound can lie right on 0.
        return 1.0, floor

    def misfit(power: float) -> float:
        units = error_units(predicted, power, floor)
        return float(np.log(target.mean(sizes / units) + 1e-300)) + target.mean(np.log(units))

    return min(_POWERS, key=misfit), floor


def _quantiles(errors: Floats, weights: Floats) -> Floats:
    """At `_LEVELS`. Few rows do not reach the outer ones, so their tails go on exponentially, at
    the pace of their outermost fifth."""
    order, count = np.argsort(errors), len(errors)
    errors, running = errors[order], np.cumsum(weights[order])
    # The i-th of n errors is on average the i / (n + 1) quantile.
    inner = np.interp(_LEVELS, running / (running[-1] * (1 + 1 / count)), errors)
    beyond = np.maximum(-np.log(_LEVELS * (count + 1)), 0)
    fifth = count // 5
    lower, upper = (np.abs(own[:fifth] - own[fifth]).sum() for own in (errors, errors[::-1]))
    return np.asarray(inner + (upper * beyond[::-1] - lower * beyond) / max(fifth, 1))
