"""Scored rows, before they are written in any format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from core.arrays import Floats
from core.errors import InvalidInputError
from core.model.scorer import Predicted
from service.options.scoring import PredictOptions


@dataclass(slots=True)
class Run:
    """Consecutive rows of a table, few enough to be written in one piece.

    `values` is (inputs, rows). `bounds` are the lower and upper ends of an amount's interval.
    `errors` has the rows that could not be read, by position in the run: their predictions mean
    nothing and must not be shown.
    """

    values: Floats
    predicted: Predicted
    bounds: tuple[Floats, Floats] | None = None
    kept: dict[str, Any] = field(default_factory=dict)
    errors: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.predicted.scores)

    def amounts(self) -> dict[str, Floats]:
        """Regression's fields, in the order of an answer."""
        assert self.predicted.amounts is not None
        fields = {"value": self.predicted.amounts, "score": self.predicted.scores[:, 0]}
        return fields | dict(zip(("lower", "upper"), self.bounds or (), strict=False))


class Scored(Protocol):
    """A table that is read and scored while its answer is being written."""

    options: PredictOptions

    def runs(self, as_column: Callable[[Any], Any] = ...) -> Iterator[Run]:
        """At least one. `as_column` converts a kept column before it is cut into runs."""

    def warnings(self) -> list[str]:
        """Whole only after the last run."""


def as_list(cells: Any) -> list[Any]:
    """A kept column, which may be an Arrow array, as Python's own values."""
    try:
        return cells if isinstance(cells, list) else list(cells.to_pylist())
    except (OverflowError, ValueError):
        raise InvalidInputError(
            f"A kept column of type {cells.type} has a value out of range; accept Arrow instead."
        ) from None
