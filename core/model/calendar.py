"""The parts of a date that come round again, as numbers and in words. All are in UTC."""

import math
from typing import Literal

import numpy as np

from core.arrays import Floats

CalendarPart = Literal["weekday", "day of year", "day of month", "time of day"]

DAY_SECONDS = 86_400
# The least and the greatest value of each part.
EXTENTS: dict[CalendarPart, tuple[int, int]] = {
    "weekday": (0, 6),
    "day of year": (1, 12 * 31),
    "day of month": (1, 31),
    "time of day": (0, DAY_SECONDS - 1),
}
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
# The Gregorian calendar repeats after 400 years, which have this many days.
_CYCLE_DAYS = 146_097


def axis_name(feature: str, part: CalendarPart | None) -> str:
    return f"{feature} ({part})" if part else feature


def calendar_values(part: CalendarPart, seconds: Floats) -> Floats:
    """A part of each of `seconds` since 1970. NaN stays NaN.

    Monday is weekday 0. The day of the year is 31 × (month - 1) + day, so that a holiday has the
    same number in leap years. The time of day is in seconds.
    """
    days: Floats = np.floor(seconds / DAY_SECONDS)
    if part == "time of day":
        return seconds - days * DAY_SECONDS
    if part == "weekday":
        return (days + 3) % 7
    dates = np.nan_to_num(days % _CYCLE_DAYS).astype(np.int64).view("datetime64[D]")
    months = dates.astype("datetime64[M]")
    day = (dates - months).view(np.int64) + 1
    if part == "day of year":
        day += 31 * (months.view(np.int64) % 12)
    return np.where(np.isnan(seconds), np.nan, day)


def part_text(part: CalendarPart, value: float) -> str:
    """One value of a part: "Sunday", "25 December", "13" or "08:30"."""
    whole = min(max(math.floor(value), EXTENTS[part][0]), EXTENTS[part][1])
    if part == "weekday":
        return _WEEKDAYS[whole]
    if part == "day of year":
        month, day = divmod(whole - 1, 31)
        return f"{day + 1} {_MONTHS[month]}"
    return str(whole) if part == "day of month" else f"{whole // 3600:02}:{whole // 60 % 60:02}"


def span_text(part: CalendarPart, lower: float | None, upper: float | None) -> str:
    """The values in (`lower`, `upper`]: "a Sunday", or "Monday to Friday"."""
    first = part_text(part, EXTENTS[part][0] if lower is None else lower + 1)
    last = part_text(part, EXTENTS[part][1] if upper is None else upper)
    text = first if first == last else f"{first} to {last}"
    if part == "day of month":
        return f"day {text} of the month"
    return f"a {text}" if part == "weekday" and first == last else text
