"""A typed table, ready to be learnt from."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Label = bool | int | float | str
FeatureType = Literal["number", "date", "category"]


@dataclass(frozen=True)
class Column:
    """One feature. `values` holds numbers, seconds since 1970 or positions in `categories`.

    NaN is missing. `notation` is how the source wrote the cells (a date order, a percent sign);
    the core only carries it into the model.
    """

    name: str
    values: Floats
    type: FeatureType = "number"
    categories: tuple[str, ...] = ()
    notation: str | None = None

    def positions(self) -> Ints:
        """Each row's position in `categories`, or one past the last if it is missing."""
        return np.nan_to_num(self.values, nan=len(self.categories)).astype(np.intp)


@dataclass(frozen=True)
class Dataset:
    """Features and a target: positions in `classes`, or numbers when `classes` is None."""

    columns: list[Column]
    target_name: str
    target: NDArray[Any]
    classes: list[Label] | None
    weights: Floats | None = None
    groups: Ints | None = None


def label_text(label: Label) -> str:
    """A class as a JSON key or a CSV cell."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def label_type(classes: list[Label]) -> type:
    """For a column, which has one type: classes of several types become text."""
    kinds = set(map(type, classes))
    return float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else str


def sum_by(keys: Ints, weights: Floats | None, size: int = 0) -> Floats:
    """The total weight of each key, from 0 to at least `size` - 1."""
    return np.bincount(keys, weights, size).astype(float, copy=False)
