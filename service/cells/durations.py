"""Reads times of day and durations as seconds: 02:05, 2:05 PM, 1:23.45, 1h 30m, 2 days 03:00:00."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time, timedelta
from typing import Any

import numpy as np

from core.arrays import Floats
from service.cells.numbers import is_missing

_CLOCK = re.compile(r"(\d{1,4})(?::([0-5]\d)(?::([0-5]\d))?([.,]\d+)?)? ?(?:([ap])\.?m\.?)?", re.A)
_SECONDS_IN = {
    word: seconds
    for words, seconds in {
        "w wk wks week weeks": 604_800,
        "d day days": 86_400,
        "h hr hrs hour hours": 3_600,
        "m min mins minute minutes": 60,
        "s sec secs second seconds": 1,
    }.items()
    for word in words.split()
}
_TERM = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?([a-z]+),? ?", re.A)
# ISO 8601 writes P1DT2H30M. Before its T, an M would be months.
_ISO = re.compile(r"p([0-9.wd]*)(?:t([0-9.hms]+))?")
_LONGEST = 80


@dataclass(frozen=True)
class Durations:
    """Distinct cells as seconds, NaN if missing. `strays` are the positions of the other cells."""

    values: Floats
    strays: list[int]


def read_durations(cells: Sequence[Any], stopwatch: bool) -> Durations:
    seconds = [math.nan if is_missing(cell) else _read(cell, stopwatch) for cell in cells]
    return Durations(np.array(seconds, float), [i for i, s in enumerate(seconds) if s is None])


def looks_like_duration(cell: Any) -> bool:
    return _read(cell, stopwatch=False) is not None


def needs_stopwatch(cells: Sequence[Any]) -> bool:
    """Whether 2:05 is minutes and seconds here, as it is beside 1:23.45, or 59:30 and 1:02:10."""
    clocks = [
        c for cell in cells if isinstance(cell, str) and (c := _CLOCK.fullmatch(cell.strip()))
    ]
    short = [clock for clock in clocks if clock[2] and not clock[3]]
    mixed = any(clock[3] for clock in clocks)
    return any(clock[4] or (mixed and int(clock[1]) > 24) for clock in short)


def clock_seconds(text: str, stopwatch: bool = False) -> float | None:
    """Of a clock reading in lower case."""
    clock = _CLOCK.fullmatch(text)
    if not clock or not (clock[2] or clock[5]):
        return None
    hours, minutes, seconds = (int(part or 0) for part in clock.groups()[:3])
    if clock[5]:
        if hours > 12:
            return None
        hours = hours % 12 + 12 * (clock[5] == "p")
    elif not clock[3] and (stopwatch or clock[4]):
        hours, minutes, seconds = 0, hours, minutes
    return hours * 3600 + minutes * 60 + seconds + float((clock[4] or "0").replace(",", "."))


def _read(cell: Any, stopwatch: bool) -> float | None:
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if not isinstance(cell, str | time) or len(text := " ".join(str(cell).split())) > _LONGEST:
        return None
    sign, text = (-1, text[1:].lower()) if text.startswith("-") else (1, text.lower())
    if (seconds := clock_seconds(text, stopwatch)) is not None:
        return sign * seconds
    if iso := _ISO.fullmatch(text):
        text = "".join(iso.groups(""))
    total, end = 0.0, 0
    while (term := _TERM.match(text, end)) and term[2] in _SECONDS_IN:
        total, end = total + float(term[1]) * _SECONDS_IN[term[2]], term.end()
    # In "-1 days +23:00:00" the sign is of the days alone.
    rest = clock_seconds(text[end:].removeprefix("+")) if text[end:] else 0
    return sign * total + rest if end and rest is not None else None
