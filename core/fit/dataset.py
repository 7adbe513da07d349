"""A typed table, ready to be learnt from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ints
from core.model.labels import FeatureType, Label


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
