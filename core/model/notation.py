"""How a training file wrote its cells, and how to write a value back for a person."""

from datetime import datetime, timedelta
from typing import Literal, Protocol

from core.model.fields import Frozen, absent, optional
from core.model.labels import FeatureType

# Times of day and durations are numbers of seconds. 2:05 is hours and minutes on a `clock`, and
# minutes and seconds on a `stopwatch`.
Notation = Literal["percent", "day_first", "month_first", "clock", "stopwatch"]


class Source(Frozen):
    """How the training file was written, which settles doubts about files sent for scoring.

    `decimals` has the features whose decimal mark was not the file's, and `currencies` those that
    had a currency sign. `unnamed_columns` is the width of a file that had no header.
    """

    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    decimals: dict[str, Literal[".", ","]] = {}
    currencies: dict[str, str] = optional({})
    unnamed_columns: int | None = absent()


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
    if feature.notation in ("clock", "stopwatch") and abs(value) < 1e12:
        return _clock_text(float(value), feature.notation == "stopwatch")
    unit = "%" if feature.notation == "percent" else f" {feature.unit}" if feature.unit else ""
    return f"{value:.12g}{unit}"


def _clock_text(value: float, stopwatch: bool) -> str:
    minutes, milliseconds = divmod(round(abs(value) * 1000), 60_000)
    sign, seconds = "-" * (value < 0), f"{milliseconds / 1000:06.3f}".rstrip("0").rstrip(".")
    if stopwatch:
        return f"{sign}{minutes}:{seconds}"
    return f"{sign}{minutes // 60:02}:{minutes % 60:02}" + f":{seconds}" * bool(milliseconds)
