"""Step 1 of an AdaBoost round: the stump with the least weighted error."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Bools, Floats
from core.fit.binning import BinnedTable

# Edges closer than this are ties: patched histograms are not exact to the last digit.
TIE = 1e-11


@dataclass(frozen=True)
class Choice:
    """A stump over bins. It votes `polarity`, per output, in the bins that are `above`.

    `edge` is the weight it gets right less the weight it gets wrong. The constant vote has no
    `feature`.
    """

    feature: int | None
    above: Bools
    polarity: Floats
    edge: float


class StumpSearch:
    """Tries every split of every feature at once, on a histogram of signed weights."""

    def __init__(self, table: BinnedTable, directions: list[int], n_outputs: int) -> None:
        self._table = table
        self._starts, self._missing = table.offsets[:-1], table.offsets[1:] - 1
        self._resets = (self._missing + table.offsets[-1] * np.arange(n_outputs)[:, None]).ravel()
        self._owner = np.repeat(np.arange(len(self._starts)), np.diff(table.offsets))
        ordered = np.array([column.ordered for column in table.columns])
        gaps = np.array([column.has_missing for column in table.columns])
        # The candidate at a slot has that bin and all before it below. At a feature's last
        # value this leaves the missing values alone above.
        usable = ordered[self._owner]
        usable[self._missing] = False
        self._direction = np.array(directions)[self._owner] * usable
        self._direction[self._missing - 1] = 0
        usable[self._missing - 1] = False
        self._gappy = np.flatnonzero(usable & gaps[self._owner])
        self._gap_of = self._missing[self._owner[self._gappy]]
        usable[self._missing - 1] = ordered & gaps
        self._unusable = np.flatnonzero(~usable)
        self._constrained = any(directions)
        self._categorical = np.flatnonzero(~ordered)
        self._categories = np.flatnonzero(~ordered[self._owner])
        sizes = np.diff(table.offsets)[self._categorical]
        self._category_starts = np.cumsum(sizes) - sizes
        self._category_owner = np.repeat(np.arange(len(sizes)), sizes)

    def best(self, signed: Floats) -> Choice:
        """`signed` sums weight times label, with the shape (outputs, slots)."""
        totals = np.add.reduceat(signed, self._starts, axis=1)
        total = totals[:, :1]
        # Each feature's last slot takes its total away, so one running sum serves them all.
        margins = signed * -2.0
        np.add.at(margins.reshape(-1), self._resets, totals.reshape(-1) * 2)
        margins[:, :1] += total
        margins.cumsum(axis=1, out=margins)
        edges = self._edges(margins, self._direction)
        edges[self._unusable] = -1
        if len(self._gappy):
            lowered = margins[:, self._gappy] - 2 * signed[:, self._gap_of]
            edges_lowered = self._edges(lowered, self._direction[self._gappy])
            better = edges_lowered > edges[self._gappy] - TIE
            margins[:, self._gappy[better]] = lowered[:, better]
            edges[self._gappy[better]] = edges_lowered[better]
        if len(self._categorical):
            sides, category_margins = self._split_categories(signed[:, self._categories])
            margins[:, self._starts[self._categorical]] = category_margins
            edges[self._starts[self._categorical]] = np.abs(category_margins).sum(axis=0)

        best = int(edges.argmax())
        top, constant = float(edges[best]), sum(map(abs, total[:, 0].tolist()))
        if constant > top + TIE:
            return _constant_vote(total)
        slot = int((edges[: best + 1] >= top - TIE).argmax())
        feature = int(self._owner[slot])
        column = self._table.columns[feature]
        if column.ordered:
            above = np.arange(len(column.mass)) > slot - self._starts[feature]
            if column.has_missing and above[:-1].any():
                above[-1] = not better[np.searchsorted(self._gappy, slot)]
        else:
            above = sides[self._category_owner == np.searchsorted(self._categorical, feature)] > 0
            held = above[column.mass > 0]
            if held.all() or not held.any():
                return _constant_vote(total)
        return Choice(feature, above, _signs(margins[:, slot]), float(edges[slot]))

    def _edges(self, margins: Floats, direction: Floats) -> Floats:
        edges: Floats = np.abs(margins[0]) if len(margins) == 1 else np.abs(margins).sum(axis=0)
        if self._constrained:
            edges[margins[0] * direction < 0] = 0
        return edges

    def _split_categories(self, signed: Floats) -> tuple[Floats, Floats]:
        """A side for each category, and each feature's margins.

        With one output, every category votes its majority. With more, sides and votes depend on
        each other: start from the class that the feature tells most about, and alternate.
        """
        starts, owner = self._category_starts, self._category_owner
        leading = np.add.reduceat(np.abs(signed), starts, axis=1).argmax(axis=0)
        sides = _signs(signed[leading[owner], np.arange(len(owner))])
        margins = np.add.reduceat(signed * sides, starts, axis=1)
        for _ in range(2 if len(signed) > 1 else 0):
            sides = _signs((signed * _signs(margins)[:, owner]).sum(axis=0))
            margins = np.add.reduceat(signed * sides, starts, axis=1)
        return sides, margins


def _constant_vote(total: Floats) -> Choice:
    return Choice(None, np.ones(1, bool), _signs(total[:, 0]), float(np.abs(total).sum()))


def _signs(values: Floats) -> Floats:
    """Zero, within rounding, counts as positive."""
    signs: Floats = np.copysign(1.0, values + TIE / 100)
    return signs
