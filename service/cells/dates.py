"""Reads dates and times as whole seconds since 1970, UTC.

A day is told by its shape: which of its parts are a year, a small number or a month's name.
"""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from core.arrays import Floats
from service.cells.durations import clock_seconds
from service.cells.numbers import is_missing

_MOMENT = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?P<day>.{5,30}?)"
    r"(?:(?:[t:_]|,? (?:at )?)(?P<time>\d\d?(?::\d\d){1,2}(?:[.,]\d+)?(?: ?[ap]\.?m\.?)?)"
    r" ?(?:z|utc|gmt|(?P<hours>[-+]\d\d):?(?P<minutes>\d\d)?)?(?P<year> \d{4})?)?",
    re.A,
)
_MONTH_NAMES = "january february march april may june july august september october november"
_MONTHS = {
    name[:length]: number
    for number, name in enumerate([*_MONTH_NAMES.split(), "december"], 1)
    for length in (3, 4, None)
}
_FILLER = re.compile(r"[-/.,' 年月日년월일]+|(?<=\d)(?:st|nd|rd|th|m(?=\d))|\bof\b")
_PART = re.compile(r"[0-9]+|[^0-9 ]+")
# A shape has Y for four digits, n for one or two, and b for a month's name. Its parts are then the
# year, month, day, quarter or week; those marked _ are only the letter Q or W.
_SHAPES = {
    **{"Ynn": "ymd", "Ybn": "ymd", "nbY": "dmy", "nbn": "dmy", "bnY": "mdy", "bnn": "mdy"},
    **{"Yn": "ym", "Yb": "ym", "nY": "my", "bY": "my", "bn": "my"},
    **{"Yqn": "y_q", "qnY": "_qy", "Ywn": "y_w", "nnY": "dmy", "nnn": "dmy"},
}
# Shapes that versions, fractions and codes also have count only when written in these ways.
_SPELLINGS = {
    "nnY": re.compile(r"\d+([-/.]) ?\d+\1 ?\d+"),
    "nnn": re.compile(r"\d+([-/])\d+\1\d\d|\d\d\.\d\d\.\d\d"),
    "Yn": re.compile(r"(1[89]|2[01])\d\d([-/m](0\d|1[0-2])|年\d+月)"),
    "nY": re.compile(r"(0?\d|1[0-2])[-/](1[89]|2[01])\d\d"),
    "bn": re.compile(r"[a-z]+(-| ')\d\d"),
}
_EPOCH = date(1970, 1, 1)
_LONGEST = 80


class _Reading(NamedTuple):
    """A cell's seconds in either order; NaN if there is no such day. If the order matters,
    `parts` are its three numbers as written."""

    day_first: float
    month_first: float
    parts: tuple[int, ...] = ()
    dotted: bool = False


_NO_DATE = _Reading(math.nan, math.nan)


@dataclass(frozen=True)
class Dates:
    """Distinct cells as seconds, NaN if missing.

    `strays` are the positions of cells that are no date, and `doubtful` those whose order of day
    and month nothing settles. `day_first` is the order used, where any cell needed one.
    """

    values: Floats
    strays: list[int]
    doubtful: list[int]
    day_first: bool | None


def looks_like_date(cell: Any) -> bool:
    return _read(cell) is not None


def read_dates(cells: Sequence[Any], day_first: bool | None) -> Dates:
    """Without `day_first`, a day past 12 anywhere in the column settles the order."""
    readings = [_read(cell) or _NO_DATE for cell in cells]
    loose = [reading.parts for reading in readings if reading.parts]
    settled = day_first is not None
    if not settled:
        lean = sum((first > 12) - (second > 12) for first, second, _ in loose)
        day_first = lean > 0 if lean else any(reading.dotted for reading in readings) or None
        settled = day_first is not None and not _year_may_be_first(loose)
    seconds = np.array([r.day_first if day_first else r.month_first for r in readings], float)
    return Dates(
        values=seconds,
        strays=[i for i in np.flatnonzero(np.isnan(seconds)).tolist() if not is_missing(cells[i])],
        doubtful=[] if settled else [i for i, r in enumerate(readings) if len({*r.parts[:2]}) > 1],
        day_first=day_first if loose else None,
    )


def _year_may_be_first(dates: list[tuple[int, ...]]) -> bool:
    """As in 24-03-17, where the last part ranges more widely than the first, as days do."""
    if not all(first > 12 >= second and last <= 31 for first, second, last in dates):
        return False
    return len({parts[2] for parts in dates}) > 2 * len({parts[0] for parts in dates})


def _read(cell: Any) -> _Reading | None:
    if not isinstance(cell, str | date) or len(text := str(cell).strip()) > _LONGEST:
        return None
    # Digits alone are a number, though ISO 8601 allows 20240317.
    if text[4:5] == text[7:8] == "-" or text[8:9] == "T":
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            seconds = moment.replace(microsecond=0, tzinfo=moment.tzinfo or UTC).timestamp()
            return _Reading(seconds, seconds)
    found = _MOMENT.fullmatch(" ".join(text.lower().split()))
    day = _read_day(found["day"] + (found["year"] or "")) if found else None
    if not (found and day and found["time"]):
        return day
    time = clock_seconds(found["time"])
    zone = float(found["hours"] or 0)
    zone = math.copysign(abs(zone) * 3600 + int(found["minutes"] or 0) * 60, zone)
    shift = math.nan if time is None or time > 86_400 else time // 1 - zone
    return _Reading(day.day_first + shift, day.month_first + shift, day.parts, day.dotted)


@lru_cache(4096)
def _read_day(text: str) -> _Reading | None:
    parts = _PART.findall(_FILLER.sub(" ", text))
    shape = "".join(map(_kind, parts))
    if shape not in _SHAPES or (shape in _SPELLINGS and not _SPELLINGS[shape].fullmatch(text)):
        return None
    numbers = tuple(int(part) if part.isdecimal() else _MONTHS.get(part, 0) for part in parts)

    def seconds(order: str) -> float:
        return _midnight(dict(zip(order, numbers, strict=True)), "Y" in shape)

    if shape.startswith("nn"):
        return _Reading(seconds("dmy"), seconds("mdy"), numbers, "." in text)
    return _Reading(seconds(_SHAPES[shape]), seconds(_SHAPES[shape]))


def _kind(part: str) -> str:
    if part.isascii() and part.isdecimal():
        return {1: "n", 2: "n", 4: "Y"}.get(len(part), "?")
    return "b" if part in _MONTHS else part if part in ("q", "w") else "?"


def _midnight(parts: dict[str, int], has_century: bool) -> float:
    """A month, quarter or week stands for its first day."""
    year = parts["y"] + (0 if has_century else 2000 if parts["y"] < 69 else 1900)
    try:
        if "w" in parts:
            day = date.fromisocalendar(year, parts["w"], 1)
        else:
            day = date(year, parts["m"] if "m" in parts else 3 * parts["q"] - 2, parts.get("d", 1))
    except ValueError:
        return math.nan
    return (day - _EPOCH).total_seconds()
