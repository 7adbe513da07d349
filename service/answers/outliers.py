"""The warning about values far outside the range that training saw."""

import numpy as np

from core.arrays import Bools, Floats
from core.errors import quoted
from core.model.document import Model
from core.model.notation import value_text

_MAX_WARNINGS = 20


class Outliers:
    """Adds up over a table. For each feature: how many rows, the first of them, and its value."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._found: dict[int, tuple[int, int, float]] = {}

    def add(self, far: Bools, values: Floats, first_row: int = 0) -> None:
        """`far` is what `Scorer.far_outside` gave for `values`."""
        if not far.any():
            return
        for j in np.flatnonzero(far.any(axis=1)).tolist():
            at = int(far[j].argmax())
            count, row, value = self._found.get(j, (0, first_row + at, values[j, at]))
            self._found[j] = count + int(np.count_nonzero(far[j])), row, value

    def warnings(self) -> list[str]:
        warnings = [self._warning(j) for j in sorted(self._found)[:_MAX_WARNINGS]]
        if more := len(self._found) - len(warnings):
            warnings.append(f"{more:,} more features have values far outside their range.")
        return warnings

    def _warning(self, position: int) -> str:
        feature, (count, row, value) = self._model.columns[position], self._found[position]
        low, high = (value_text(feature, end) for end in feature.range or ())
        return (
            f"{quoted(feature.name)} is far outside its training range of {low} to {high} in "
            f"{count:,} row(s), first {quoted(value_text(feature, value))} in row {row + 1}; "
            "it is scored as the nearest end of that range."
        )
