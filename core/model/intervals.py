"""Bounds for an amount, from how far held-out rows with a like prediction fell from theirs."""

import numpy as np

from core.arrays import Floats
from core.errors import InvalidInputError
from core.model.document import Model


def error_units(amounts: Floats, power: float, floor: float) -> Floats:
    """What the errors of these predictions are measured in, as larger amounts vary more."""
    return np.asarray(np.maximum(amounts, floor) ** power)


def bounds(model: Model, amounts: Floats, coverage: float) -> tuple[Floats, Floats]:
    """Lower and upper bounds, between which the share `coverage` of rows is expected."""
    if model.classes:
        raise InvalidInputError("interval applies only to regression.")
    if not (errors := model.residuals):
        raise InvalidInputError(
            "interval needs the errors on held-out rows, which this model does not have: it was "
            "edited, or trained on too few rows or by stumpboost 0.1. Train it again."
        )
    offsets = np.array([_offsets(own, coverage) for own in errors.quantiles])
    units = error_units(amounts, errors.power, errors.floor)
    ends = amounts + units * offsets[np.searchsorted(errors.edges, amounts)].T
    lower, upper = np.maximum(ends, 0) if model.non_negative else ends
    return lower, upper


def _offsets(quantiles: list[float], coverage: float) -> Floats:
    """With equal shares of errors below and above; or with all above, if the lower one would fall
    among errors that are tied for least, as those of a target of mostly zeros are."""
    levels, below = np.linspace(0, 1, len(quantiles)), (1 - coverage) / 2
    if np.interp(below, levels, quantiles) == quantiles[0]:
        below = 0
    return np.asarray(np.interp((below, below + coverage), levels, quantiles))
