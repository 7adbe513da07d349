"""Where a date is in the day, the week or the year, by arithmetic that every engine has.

Engines' own date functions differ, depend on the session's time zone or, in ONNX, do not exist.
"""

from typing import Literal

import numpy as np

from core.arrays import Floats
from core.model.calendar import DAY_SECONDS, CalendarPart, calendar_values

# An operator and its right operand. "/" gives the whole quotient.
Step = tuple[Literal["+", "*", "/", "%"], int]

_DAYS_IN_4_YEARS, _DAYS_IN_400_YEARS = 1_461, 146_097
# Counts from Wednesday, 1 March of the year -1,000,000. No date is then negative, where engines
# disagree about quotients and remainders, and a leap day is the last of its year.
_FROM_ORIGIN: Step = ("+", (2_500 * _DAYS_IN_400_YEARS + 719_468) * DAY_SECONDS)
_DAYS: list[Step] = [_FROM_ORIGIN, ("/", DAY_SECONDS)]


def _day_within(quarter_days: int) -> list[Step]:
    """(4d + 3) mod n div 4: the day d within its period, if periods average n / 4 days and every
    fourth has one day more. So it is with centuries, and with the years of a century."""
    return [("*", 4), ("+", 3), ("%", quarter_days), ("/", 4)]


_SINCE_MARCH = [*_DAYS, *_day_within(_DAYS_IN_400_YEARS), *_day_within(_DAYS_IN_4_YEARS)]

# From seconds since 1970 to a part's phase: the number that an export searches in its place.
PHASE_STEPS: dict[CalendarPart, list[Step]] = {
    "time of day": [_FROM_ORIGIN, ("%", DAY_SECONDS)],
    "weekday": [*_DAYS, ("+", 2), ("%", 7)],
    "day of year": _SINCE_MARCH,
    "day of month": _SINCE_MARCH,
}


def phase_ranges(part: CalendarPart | None, edges: Floats) -> tuple[Floats, Floats]:
    """Ranges of the phase that no edge of the part cuts through: their edges, and the part's value
    in each. A feature, a weekday and a time of day are their own phase."""
    if part is None or PHASE_STEPS[part] != _SINCE_MARCH:
        return edges, np.append(edges, np.finfo(float).max)
    year = np.arange("1999-03-01", "2000-03-01", dtype="datetime64[D]")
    seconds = year.astype("datetime64[s]").astype(float)
    return np.arange(len(year) - 1, dtype=float), calendar_values(part, seconds)
