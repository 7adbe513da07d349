"""Lays one of a model's axes along a line that runs from 0 to 1.

matplotlib never sees the values themselves, since it overflows on the largest and cannot tell
apart the closest.
"""

import math
from datetime import UTC, datetime, timedelta

import numpy as np
from matplotlib.dates import AutoDateLocator, num2date

from core.arrays import Bools, Floats, Ints
from core.model.axes import Axis
from core.model.calendar import EXTENTS, CalendarPart, part_text
from core.model.features import Feature
from core.model.notation import value_text
from service.report.plots.canvas import Ticks, round_numbers
from service.report.text import abbreviated, distinct, tick_texts

_CATEGORIES = 12
_BARS = 40
_DAY = 86_400
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Round numbers of seconds.
_CLOCK_STEPS = (1, 5, 15, 30, 60, 120, 300, 900, 1_800, 3_600, 7_200, 14_400, 21_600, 43_200, _DAY)
_CALENDAR_TICKS: dict[CalendarPart, range] = {
    "weekday": range(7),
    "day of year": range(1, 12 * 31, 2 * 31),
    "day of month": range(1, 32, 5),
    "time of day": range(0, _DAY, 4 * 3600),
}


class NumberRuler:
    """Spans the training range, every edge, and any `points`. `cuts` are the edges' places."""

    # A number is a point on the line, with no room around it.
    band = 0.0

    def __init__(self, axis: Axis, points: Floats | None = None) -> None:
        self.axis, self._range = axis, EXTENTS[axis.part] if axis.part else axis.range
        # A calendar's values are whole, so its steps are drawn halfway between two of them.
        values = np.floor(axis.bins.edges) + 0.5 if axis.part else np.array(axis.bins.edges)
        known = [*values, *(self._range or ())]
        if points is not None and len(present := points[self._is_ordinary(points)]):
            known += [present.min(), present.max()]
        known = known or [0.0]
        # Scaling by a power of two is exact, and keeps differences finite.
        self._power = math.frexp(max(map(abs, known)))[1]
        edges, (low, high) = self._shrink(values), self._shrink([min(known), max(known)])
        self._whole = bool(self._range and len(edges)) and (
            bool(axis.part) or axis.feature.type == "number"
        )
        self._whole &= all(abs(value) < 1e9 and value * 2 % 1 == 0 for value in known)
        self._whole &= all(end % 1 == 0 for end in self._range or ())
        if len(edges) >= 10 and not axis.part:
            # Nothing changes past the outer thresholds, so a far outlier gets no more than this.
            reach = (edges[-1] - edges[0]) / 3
            low, high = max(low, edges[0] - reach), min(high, edges[-1] + reach)
        margin = (high - low) * (0.03 if self._range else 0.25) or 0.25
        self._bars = _BARS
        if self._whole and (span := math.ldexp(high - low, self._power)) < 2 * _BARS:
            # A bar for each whole number.
            low, high = self._shrink(np.rint(np.ldexp([low, high], self._power)))
            margin, span = math.ldexp(0.5, -self._power), math.ldexp(high - low, self._power)
            self._bars = round(span) + 1
        self._low, self._span = low - margin, high - low + 2 * margin
        self.cuts = self.place(values)

    def place(self, values: Floats) -> Floats:
        """Values beyond either end are pinned to it."""
        places: Floats = np.clip((self._shrink(values) - self._low) / self._span, 0, 1)
        return places

    def place_rows(self, values: Floats) -> Floats:
        """NaN for missing and special values, which are not on the ruler."""
        return np.where(self._is_ordinary(values), self.place(values), np.nan)

    def bins_at(self, places: Floats) -> Ints:
        return np.searchsorted(self.cuts, places)

    def histogram(self) -> Floats:
        """The share of training rows in each of some equal bars."""
        ends = [0.0, 1.0]
        if self._range and self._bars == _BARS:
            ends = self.place(np.array(self._range)).tolist()
        bounds = np.maximum.accumulate([ends[0], *self.cuts, ends[1]])
        running = np.cumsum([0, *self.axis.shares[: self.axis.n_ordinary]])
        bars: Floats = np.diff(np.interp(np.linspace(0, 1, self._bars + 1), bounds, running))
        return bars

    def ticks(self) -> Ticks:
        with np.errstate(over="ignore"):
            ends = np.ldexp([self._low, self._low + self._span], self._power)
        low, high = np.nan_to_num(ends).tolist()
        feature, part = self.axis.feature, self.axis.part
        if part:
            values = list(map(float, _CALENDAR_TICKS[part]))
            texts = [abbreviated(part_text(part, value)) for value in values]
        elif feature.type == "date" and -5e10 < low < high - 5 < 2e11:
            values, texts = _date_ticks(feature, low, high)
        elif feature.notation in ("clock", "stopwatch") and 5 < high - low < 5 * _DAY:
            step = next(step for step in _CLOCK_STEPS if (high - low) / step <= 6)
            values = [float(n * step) for n in range(math.ceil(low / step), int(high // step) + 1)]
            texts = [value_text(feature, value) for value in values]
        else:
            values = [low * 0.85 + high * 0.15, low * 0.15 + high * 0.85]
            if abs(self._power) < 300 and self._span > 1e-9:
                found = round_numbers(6, self._whole).tick_values(low, high)
                values = [float(value) for value in found if low <= value <= high]
            texts = tick_texts(values)
        if max(map(len, texts), default=0) * len(texts) > 50:
            values, texts = values[::2], texts[::2]
        return self.place(np.array(values)).tolist(), texts

    def _is_ordinary(self, values: Floats) -> Bools:
        ordinary: Bools = ~np.isnan(values) & ~np.isin(values, self.axis.bins.special)
        return ordinary

    def _shrink(self, values: Floats | list[float]) -> Floats:
        shrunk: Floats = np.ldexp(np.asarray(values, float), -self._power)
        return shrunk


class CategoryRuler:
    """An equal band for each of the commonest categories."""

    def __init__(self, axis: Axis) -> None:
        self.axis = axis
        commonest = np.argsort(-axis.shares[: axis.n_ordinary], kind="stable")
        self._shown = np.sort(commonest[:_CATEGORIES])
        self._centres = (np.arange(len(self._shown)) + 0.5) / len(self._shown)
        self.band = 1 / len(self._shown)

    def place_rows(self, values: Floats) -> Floats:
        """The middle of each row's band; NaN if it is not shown."""
        centres = np.full(len(self.axis.categories) + 1, np.nan)
        centres[self._shown] = self._centres
        positions = np.nan_to_num(values, nan=len(centres) - 1).astype(np.intp)
        places: Floats = centres[positions]
        return places

    def bins_at(self, places: Floats) -> Ints:
        return self._shown[(places * len(self._shown)).astype(np.intp)]

    def ticks(self) -> Ticks:
        return self._centres.tolist(), distinct((self.axis.categories[i] for i in self._shown), 20)


Ruler = NumberRuler | CategoryRuler


def ruler_for(axis: Axis, points: Floats | None) -> Ruler:
    return CategoryRuler(axis) if axis.categories else NumberRuler(axis, points)


def _date_ticks(feature: Feature, low: float, high: float) -> Ticks:
    first, last = (_EPOCH + timedelta(seconds=end) for end in (low, high))
    days = AutoDateLocator(UTC, minticks=2, maxticks=6).tick_values(first, last)  # type: ignore[no-untyped-call]
    seconds = [round((day - _EPOCH).total_seconds()) for day in num2date(days, UTC)]  # type: ignore[no-untyped-call]
    values = [float(second) for second in seconds if low <= second <= high]
    texts = [value_text(feature, value) for value in values]
    for ending in ("-01", "-01") if high - low > 28 * _DAY else ():
        if all(text.endswith(ending) for text in texts):
            texts = [text.removesuffix(ending) for text in texts]
    return values, texts
