"""How a training file wrote its cells, and how to write a value back for a person."""

from datetime import datetime, timedelta
from typing import Literal, Protocol

from core.model.fields import Frozen
from core.model.labels import FeatureType

Notation = Literal["percent", "day_first", "month_first"]


class Source(Frozen):
    """How the training file was written, which settles doubts about files sent for scoring.

    `decimals` has the features whose decimal mark was not the file's.
    """

    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    decimals: dict[str, Literal[".", ","]] = {}


class Written(Protocol):
    """A column or a feature."""

    @property
    def type(self) -> FeatureType: ...
    @property
    def notation(self) -> Notation | None: ...
    @property
    def unit(self) -> str | None: ...


def value_text(feature: Written, value: float) -> str:
    """A number or date as a person would write it."""
    if feature.type == "date" and -6.2e10 < value < 2.5e11:
        moment = datetime(1970, 1, 1) + timedelta(seconds=value)
        return moment.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return f"{value:.12g}"
