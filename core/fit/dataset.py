"""A typed table, ready to be learnt from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Bools, Floats, Ints
from core.model.labels import FeatureType, Label
from core.model.notation import Notation


@dataclass(frozen=True)
class Column:
    """One feature. `values` holds numbers, seconds since 1970 or positions in `categories`.

    NaN is missing. A long column is given as a function that fetches it, so that only a few are in
    memory at once. `notation` and `unit` say how the source wrote the cells.
    """

    name: str
    values: Floats | Callable[[], Floats]
    type: FeatureType = "number"
    categories: tuple[str, ...] = ()
    notation: Notation | None = None
    unit: str | None = None

    def read(self) -> Floats:
        return self.values() if callable(self.values) else self.values

    def positions(self) -> Ints:
        """Each row's position in `categories`, or one past the last if it is missing."""
        return np.nan_to_num(self.read(), nan=len(self.categories)).astype(np.intp)

    def take(self, rows: Ints) -> "Column":
        return replace(self, values=lambda: self.read()[rows])


@dataclass(frozen=True)
class Dataset:
    """Features and a target: positions in `classes`, or numbers when `classes` is None.

    `exposure` multiplies a row's prediction, `test` rows are only for judging the finished model,
    and `time` orders the rows.
    """

    columns: list[Column]
    target_name: str
    target: NDArray[Any]
    classes: list[Label] | None
    weights: Floats | None = None
    groups: Ints | None = None
    exposure: Floats | None = None
    test: Bools | None = None
    time: Floats | None = None

    def take(self, rows: Ints) -> "Dataset":
        by_row = ("target", "weights", "groups", "exposure", "test", "time")
        taken = {n: getattr(self, n)[rows] for n in by_row if getattr(self, n) is not None}
        return replace(self, columns=[column.take(rows) for column in self.columns], **taken)
