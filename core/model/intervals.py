"""Bounds for an amount, from how far held-out rows with a like prediction fell from theirs."""

import numpy as np

from core.arrays import Floats
from core.errors import InvalidInputError
from core.model.document import Model


def bounds(model: Model, amounts: Floats, coverage: float) -> tuple[Floats, Floats]:
    """Lower and upper bounds, with equal shares of rows expected below and above them."""
    if model.classes:
        raise InvalidInputError("interval applies only to regression.")
    if not model.residuals:
        raise InvalidInputError(
            "interval needs the errors on held-out rows, which this model does not have: it was "
            "edited, or trained on too few rows or by stumpboost 0.1. Train it again."
        )
    levels = np.linspace(0, 1, len(model.residuals.quantiles[0]))
    tails = (1 - coverage) / 2, (1 + coverage) / 2
    offsets = np.array([np.interp(tails, levels, own) for own in model.residuals.quantiles])
    ends = amounts + offsets[np.searchsorted(model.residuals.edges, amounts)].T
    lower, upper = np.maximum(ends, 0) if model.non_negative else ends
    return lower, upper
