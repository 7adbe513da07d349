"""Classes, and the types of features."""

from typing import Literal

Label = bool | int | float | str

FeatureType = Literal["number", "date", "category"]


def label_text(label: Label) -> str:
    """A class as a JSON key or a CSV cell."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def label_type(classes: list[Label]) -> type:
    """For a column, which has one type: classes of several types become text."""
    kinds = set(map(type, classes))
    return float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else str
