"""Lays a feature along an axis that runs from 0 to 1.

matplotlib never sees the values themselves, since it overflows on the largest and cannot tell
apart the closest.
"""

import math
from datetime import UTC, datetime, timedelta

import numpy as np
from matplotlib.dates import AutoDateLocator, num2date

from core.arrays import Floats, Ints
from core.model.features import Feature
from core.model.notation import value_text
from service.report.canvas import round_numbers
from service.report.text import legible, tick_texts

_CATEGORIES = 12
_BARS = 40
_DAY = 86_400
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Ticks = tuple[list[float], list[str]]


class NumberRuler:
    """Spans a number's or a date's training range, every threshold, and any `points`."""

    def __init__(self, feature: Feature, points: Floats | None = None) -> None:
        self.feature = feature
        known = [*feature.edges, *(feature.range or ())]
        if points is not None and len(present := points[~np.isnan(points)]):
            known += [present.min(), present.max()]
        known = known or [0.0]
        # Scaling by a power of two is exact, and keeps differences finite.
        self._power = math.frexp(max(map(abs, known)))[1]
        edges, (low, high) = self._shrink(feature.edges), self._shrink([min(known), max(known)])
        self._whole = bool(feature.range and feature.edges) and feature.type == "number"
        self._whole &= all(abs(value) < 1e9 and value * 2 % 1 == 0 for value in known)
        self._whole &= all(end % 1 == 0 for end in feature.range or ())
        if len(edges) >= 10:
            # Nothing changes past the outer thresholds, so a far outlier gets no more than this.
            reach = (edges[-1] - edges[0]) / 3
            low, high = max(low, edges[0] - reach), min(high, edges[-1] + reach)
        margin = (high - low) * (0.03 if feature.range else 0.25) or 0.25
        self._bars = _BARS
        if self._whole and (span := math.ldexp(high - low, self._power)) < 2 * _BARS:
            # A bar for each whole number.
            low, high = self._shrink(np.rint(np.ldexp([low, high], self._power)))
            margin, span = math.ldexp(0.5, -self._power), math.ldexp(high - low, self._power)
            self._bars = round(span) + 1
        self._low, self._span = low - margin, high - low + 2 * margin
        self.cuts = self.place(np.array(feature.edges))

    def place(self, values: Floats) -> Floats:
        """Values beyond either end are pinned to it."""
        places: Floats = np.clip((self._shrink(values) - self._low) / self._span, 0, 1)
        return places

    def bins_at(self, places: Floats) -> Ints:
        return np.searchsorted(self.cuts, places)

    def histogram(self) -> Floats:
        """The share of training rows in each of some equal bars."""
        ends = [0.0, 1.0]
        if self.feature.range and self._bars == _BARS:
            ends = self.place(np.array(self.feature.range)).tolist()
        bounds = np.maximum.accumulate([ends[0], *self.cuts, ends[1]])
        running = np.cumsum([0, *self.feature.shares])
        bars: Floats = np.diff(np.interp(np.linspace(0, 1, self._bars + 1), bounds, running))
        return bars

    def ticks(self) -> Ticks:
        with np.errstate(over="ignore"):
            ends = np.ldexp([self._low, self._low + self._span], self._power)
        low, high = np.nan_to_num(ends).tolist()
        if self.feature.type == "date" and -5e10 < low < high - 5 < 2e11:
            values, texts = _date_ticks(self.feature, low, high)
        else:
            values = [low * 0.85 + high * 0.15, low * 0.15 + high * 0.85]
            if abs(self._power) < 300 and self._span > 1e-9:
                found = round_numbers(6, self._whole).tick_values(low, high)
                values = [float(value) for value in found if low <= value <= high]
            texts = tick_texts(values)
        if max(map(len, texts), default=0) * len(texts) > 50:
            values, texts = values[::2], texts[::2]
        return self.place(np.array(values)).tolist(), texts

    def _shrink(self, values: Floats | list[float]) -> Floats:
        shrunk: Floats = np.ldexp(np.asarray(values, float), -self._power)
        return shrunk


class CategoryRuler:
    """An equal band for each of the commonest categories."""

    def __init__(self, feature: Feature) -> None:
        self.feature = feature
        self._shown = np.sort(np.argsort(-np.array(feature.shares), kind="stable")[:_CATEGORIES])
        self._centres = (np.arange(len(self._shown)) + 0.5) / len(self._shown)

    def place(self, values: Floats) -> Floats:
        """Spread within their bands, so that they do not hide each other; NaN if not shown."""
        centres = np.full(len(self.feature.categories) + 1, np.nan)
        centres[self._shown] = self._centres
        positions = np.nan_to_num(values, nan=len(centres) - 1).astype(np.intp)
        # Seeded by the name, or two categorical axes would spread their points along diagonals.
        spread = np.random.default_rng(list(self.feature.name.encode()[:64]))
        places: Floats = centres[positions]
        return places + spread.uniform(-0.3, 0.3, len(values)) / len(self._shown)

    def bins_at(self, places: Floats) -> Ints:
        return self._shown[(places * len(self._shown)).astype(np.intp)]

    def ticks(self) -> Ticks:
        return self._centres.tolist(), [
            legible(self.feature.categories[i], 18) for i in self._shown
        ]


Ruler = NumberRuler | CategoryRuler


def ruler_for(feature: Feature, points: Floats | None) -> Ruler:
    return CategoryRuler(feature) if feature.categories else NumberRuler(feature, points)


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
