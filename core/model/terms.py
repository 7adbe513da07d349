"""A term: one or two axes and a table. A score is the baseline plus one entry of each term."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from core.arrays import Floats, Ints, sum_by
from core.model.axes import Axis
from core.model.notation import value_text


@dataclass(frozen=True)
class Level:
    """Bins that a term treats alike: a range (`lower` < value <= `upper`), some `categories`, a
    special value (which is both bounds), unseen categories, or missing values."""

    kind: Literal["range", "category", "special", "unseen", "missing"]
    label: str
    lower: float | None = None
    upper: float | None = None
    categories: tuple[str, ...] = ()


@dataclass(frozen=True)
class Side:
    """An axis as one term sees it: its bins, gathered into levels. Ranges come first, in order."""

    axis: Axis
    level_of_bin: Ints

    @classmethod
    def of(cls, axis: Axis, ordinary: Ints) -> "Side":
        """From the levels of the ranges or categories. Each other bin is a level of its own."""
        others = np.arange(axis.missing + 1 - axis.n_ordinary) + ordinary.max() + 1
        return cls(axis, np.concatenate([ordinary, others]))

    def __len__(self) -> int:
        return int(self.level_of_bin[-1]) + 1

    @cached_property
    def level_of_slot(self) -> Ints:
        return self.level_of_bin[self.axis.bin_of_slot]

    @cached_property
    def first_bins(self) -> Ints:
        """The first bin of each level."""
        return np.unique(self.level_of_bin, return_index=True)[1]

    @cached_property
    def shares(self) -> Floats:
        """Of the training rows in each level."""
        return sum_by(self.level_of_bin, self.axis.shares)

    def target_means(self) -> Floats | None:
        """(levels, outputs), NaN where training had no rows; None if the document has none."""
        if self.axis.bins.target_means is None:
            return None
        totals = self.axis.by_bin(self.axis.bins.target_means) * self.axis.shares[:, None]
        sums = np.array([sum_by(self.level_of_bin, total) for total in totals.T])
        means: Floats = (sums / np.where(self.shares > 0, self.shares, np.nan)).T
        return means

    @cached_property
    def levels(self) -> list[Level]:
        axis, count = self.axis, int(self.level_of_bin[: self.axis.n_ordinary].max()) + 1
        if axis.categories:
            groups: list[list[str]] = [[] for _ in range(count)]
            for category, level in zip(axis.categories, self.level_of_bin.tolist(), strict=False):
                groups[level].append(category)
            levels = [Level("category", ", ".join(g), categories=tuple(g)) for g in groups]
            levels.append(Level("unseen", "unseen"))
        else:
            bounds = [None, *(axis.bins.edges[i - 1] for i in self.first_bins[1:count]), None]
            ranges = pairwise(bounds)
            levels = [Level("range", axis.range_text(*ends), *ends) for ends in ranges]
            levels += [
                Level("special", f"special {value_text(axis.feature, value)}", value, value)
                for value in axis.bins.special
            ]
        return [*levels, Level("missing", "missing")]


@dataclass(frozen=True)
class Term:
    """`shares`, of the training rows, has a dimension for the levels of each side. `table` has one
    more, for the outputs. It averages zero over the training rows, along either side of a pair."""

    sides: tuple[Side, ...]
    table: Floats
    shares: Floats

    @cached_property
    def importance(self) -> float:
        """The mean absolute entry on the training rows."""
        return float((np.abs(self.table).mean(axis=-1) * self.shares).sum())
