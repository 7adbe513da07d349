"""An axis: one feature, or one calendar part of a date, cut into bins and slots.

Bins are the document's: ranges or categories, then special values, then (for categories) unseen
ones, then missing values. Slots are what scoring finds and counts. They are the bins, cut again
at the ends of the training range and on both sides of each special value.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Bools, Floats, Ints
from core.model.calendar import DAY_SECONDS, CalendarPart, axis_name, span_text
from core.model.features import Distribution, Feature
from core.model.notation import value_text
from core.model.stumps import Split


class Axis:
    """`position` is the feature's among the model's. Bins up to `n_ordinary` are ranges or
    categories; `special`, `unseen` and `missing` give the others.

    Slot i holds the values in (slot_edges[i-1], slot_edges[i]], and the last slot missing values.
    The value of a category is its position, and that of an unseen one is one past the last.
    """

    def __init__(
        self, feature: Feature, position: int, part: CalendarPart | None, bins: Distribution
    ) -> None:
        self.feature, self.position, self.part, self.bins = feature, position, part, bins
        self.name = axis_name(feature.name, part)
        self.categories = bins.categories
        self.n_ordinary = len(bins.categories) or len(bins.edges) + 1
        self.special = range(self.n_ordinary, len(bins.shares))
        self.unseen = len(bins.shares) if bins.categories else None
        self.missing = len(bins.shares) + bool(bins.categories)
        self.shares = self.by_bin([*bins.shares, bins.missing_share])
        # The bins that training knows nothing of. An empty range has its neighbours to go by,
        # unless all of them are empty.
        first = self.n_ordinary if self.shares[: self.n_ordinary].any() else 0
        self.untrained = first + np.flatnonzero(self.shares[first:] == 0)
        self.range = None if part else feature.range
        self.slot_edges, self.bin_of_slot = self._slots()

    def by_bin(self, recorded: Sequence[Any]) -> Floats:
        """Entries for the document's bins and for missing values, with zero for unseen ones."""
        entries: Floats = np.array(recorded, float)
        return entries if self.unseen is None else np.insert(entries, self.unseen, 0, axis=0)

    @cached_property
    def bin_of_key(self) -> dict[str | float, int]:
        """The bin of each category, or the bin that each edge closes."""
        keys: Sequence[str | float] = self.categories or self.bins.edges
        return dict(zip(keys, range(len(keys)), strict=True))

    def special_bins(self, values: list[float]) -> NDArray[np.intp]:
        return self.n_ordinary + np.searchsorted(self.bins.special, values)

    def above(self, split: Split) -> Bools:
        """Which bins a split puts above."""
        above = np.zeros(self.missing + 1, bool)
        if split.threshold is not None:
            above[self.bin_of_key[split.threshold] + 1 : self.n_ordinary] = True
        above[[self.bin_of_key[category] for category in split.categories or ()]] = True
        above[self.special_bins(split.special or [])] = True
        above[self.missing] = split.missing == "above"
        return above

    def outside(self) -> tuple[Bools, Bools]:
        """The slots below the training range, and those above it."""
        low, high = self.range or (-np.inf, np.inf)
        tops = np.append(self.slot_edges, (np.inf, np.nan))
        ordinary = self.bin_of_slot < self.n_ordinary
        return ordinary & (tops < low), ordinary & (tops > high)

    def range_text(self, lower: float | None, upper: float | None) -> str:
        """The values in (`lower`, `upper`], in words."""
        if lower is None and upper is None:
            return "any value"
        if self.part:
            return span_text(self.part, lower, upper)
        words = ("after", "up to") if self.feature.type == "date" else ("above", "at most")
        if self._whole_days:
            lower, upper = (None if b is None else b - b % DAY_SECONDS for b in (lower, upper))
        bounds = zip(words, (lower, upper), strict=True)
        return ", ".join(f"{w} {value_text(self.feature, b)}" for w, b in bounds if b is not None)

    @cached_property
    def _whole_days(self) -> bool:
        """Whether it holds dates without a time, whose edges lie midway between two midnights."""
        if self.feature.type != "date" or not self.range:
            return False
        halves = np.mod(self.bins.edges, DAY_SECONDS / 2)
        return not (np.mod(self.range, DAY_SECONDS).any() or halves.any())

    def _slots(self) -> tuple[Floats, Ints]:
        if self.categories:
            return np.arange(0.5, len(self.categories), dtype=float), np.arange(self.missing + 1)
        edges, special = np.array(self.bins.edges, float), self.bins.special
        # A slot is closed on the right, so one that starts at x has the edge just below x.
        starts, ends = special + list(self.range or ())[:1], special + list(self.range or ())[1:]
        with np.errstate(over="ignore"):
            cuts = np.unique(np.concatenate([edges, np.nextafter(starts, -np.inf), ends]))
        cuts = cuts[np.isfinite(cuts)]
        bins = np.append(edges.searchsorted(cuts), (len(edges), self.missing))
        bins[cuts.searchsorted(special)] = self.special
        return cuts, bins


def axes_of(features: list[Feature]) -> list[Axis]:
    """An axis for each feature, in order, and then one for each calendar part."""
    axes = [
        Axis(feature, position, part, bins)
        for position, feature in enumerate(features)
        for part, bins in feature.distributions()
    ]
    return sorted(axes, key=lambda axis: axis.part is not None)
