"""Reads dates and times as whole seconds since 1970, UTC."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from core.arrays import Floats
from service.cells.numbers import MISSING

_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
_TIME = rf"((?:[T ]|, ){_CLOCK} ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.年](\d\d?)[-/.月](\d\d?)日?{_TIME}")
_YEAR_LAST = re.compile(
    rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|(?<!\.)\d\d|(?<=\d\d\.\d\d\.)\d\d){_TIME}"
)
_IN_WORDS = re.compile(rf"(?:\d\d?[- ]{_MONTH}[- ]|{_MONTH} \d\d?,? )(?:\d{{4}}|\d\d){_TIME}", re.I)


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
    if not isinstance(cell, str):
        return isinstance(cell, date)
    return any(shape.fullmatch(cell.strip()) for shape in (_YEAR_FIRST, _YEAR_LAST, _IN_WORDS))


def read_dates(cells: list[Any], day_first: bool | None) -> Dates:
    """Without `day_first`, a day past 12 anywhere in the column settles the order."""
    import pandas as pd

    texts = [_text(cell) for cell in cells]
    loose = {i: parts for i, text in enumerate(texts) if (parts := _YEAR_LAST.fullmatch(text))}
    settled = day_first is not None
    if not settled:
        lean = sum((int(p[1]) > 12) - (int(p[3]) > 12) for p in loose.values())
        dotted = any(parts[2] == "." for parts in loose.values())
        day_first = lean > 0 if lean else dotted or None
        settled = day_first is not None and not _year_may_be_first(list(loose.values()))
    doubtful = [i for i, p in loose.items() if not settled and int(p[1]) != int(p[3])]

    def as_iso(position: int, text: str) -> str | None:
        if parts := loose.get(position):
            day, month = (parts[1], parts[3]) if day_first else (parts[3], parts[1])
            year = (
                parts[4] if len(parts[4]) == 4 else ("20" if parts[4] < "69" else "19") + parts[4]
            )
            return f"{year}-{month:0>2}-{day:0>2}{parts[5] or ''}"
        if parts := _YEAR_FIRST.fullmatch(text):
            return f"{parts[1]}-{parts[2]:0>2}-{parts[3]:0>2}{parts[4] or ''}"
        return text if _IN_WORDS.fullmatch(text) else None

    normal = [as_iso(i, text) for i, text in enumerate(texts)]
    moments = pd.to_datetime(normal, format="mixed", utc=True, errors="coerce")
    seconds = np.where(moments.isna(), np.nan, moments.as_unit("s").asi8)
    strays = [
        i for i in np.flatnonzero(np.isnan(seconds)).tolist() if texts[i].lower() not in MISSING
    ]
    return Dates(seconds, strays, doubtful, day_first if loose else None)


def _year_may_be_first(dates: list[re.Match[str]]) -> bool:
    """As in 24-03-17, where the last part ranges more widely than the first, as days do."""
    if not all(int(p[1]) > 12 >= int(p[3]) and int(p[4]) <= 31 for p in dates):
        return False
    return len({parts[4] for parts in dates}) > 2 * len({parts[1] for parts in dates})


def _text(cell: Any) -> str:
    if cell is None or cell != cell:
        return ""
    # Fractions of a second are dropped, so that they cannot narrow pandas' range of years.
    return re.sub(
        r"(?<=:\d\d)[.,]\d+", "", cell.isoformat() if isinstance(cell, date) else str(cell).strip()
    )
