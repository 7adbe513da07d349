"""A scored table, before it is written in any format."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ints
from core.errors import InvalidInputError


@dataclass(slots=True)
class Predictions:
    """`values` and `slots` have the shape (features, rows); there are `slots` only to explain.

    `labels` are positions in the model's classes; regression has `amounts` instead.
    """

    values: Floats
    scores: Floats
    labels: Ints | None
    probabilities: Floats | None
    slots: NDArray[np.intp] | None
    kept: dict[str, Any]
    warnings: list[str]
    amounts: Floats | None = None

    def take(self, rows: slice) -> "Predictions":
        return Predictions(
            self.values[:, rows],
            self.scores[rows],
            None if self.labels is None else self.labels[rows],
            None if self.probabilities is None else self.probabilities[rows],
            None if self.slots is None else self.slots[:, rows],
            {name: cells[rows] for name, cells in self.kept.items()},
            self.warnings,
            None if self.amounts is None else self.amounts[rows],
        )


def as_list(cells: Any) -> list[Any]:
    """A kept column, which may be an Arrow array, as Python's own values."""
    try:
        return cells if isinstance(cells, list) else list(cells.to_pylist())
    except (OverflowError, ValueError):
        raise InvalidInputError(
            f"A kept column of type {cells.type} has a value out of range; accept Arrow instead."
        ) from None
