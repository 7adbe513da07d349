"""Step 1 of an AdaBoost round: the stump with the least weighted error."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Bools, Floats
from core.fit.binning import Binned, BinnedColumn

# Advantages closer than this are ties: patched histograms are not exact to the last digit.
TIE = 1e-11


@dataclass(frozen=True)
class Choice:
    """A stump over bins. It votes `polarity`, per output, in the bins that are `above`.

    `advantage` is the weight it gets right less the weight it gets wrong. The constant vote has no
    `feature`. A pair's vote has the `cut`: the last level below on each side.
    """

    feature: int | None
    above: Bools
    polarity: Floats
    advantage: float
    cut: tuple[int, int] | None = None


class StumpSearch:
    """Tries every split of every feature at once, on a histogram of signed weights."""

    def __init__(self, binned: Binned, n_outputs: int) -> None:
        self._binned = binned
        self._starts, self._missing = binned.offsets[:-1], binned.offsets[1:] - 1
        self._resets = (self._missing + binned.offsets[-1] * np.arange(n_outputs)[:, None]).ravel()
        self._owner = np.repeat(np.arange(len(self._starts)), np.diff(binned.offsets))
        ordered = np.array([column.ordered for column in binned.columns])
        gaps = np.array([c.has_missing or bool(c.special) for c in binned.columns])
        directions = np.array([column.direction for column in binned.columns])
        last = self._missing - np.array([len(column.special) + 1 for column in binned.columns])
        place = np.arange(len(self._owner))
        self._special = np.flatnonzero(
            (place > last[self._owner]) & (place < self._missing[self._owner])
        )
        # The candidate at a bin has that bin and all before it below. At a feature's last
        # value this leaves the missing values alone above.
        usable = ordered[self._owner]
        usable[self._missing] = usable[self._special] = False
        self._direction = directions[self._owner] * usable
        self._direction[last] = 0
        usable[last] = False
        usable &= np.concatenate([_has_rows_on_both_sides(column) for column in binned.columns])
        self._gappy = np.flatnonzero(usable & gaps[self._owner])
        self._gap_of = self._missing[self._owner[self._gappy]]
        usable[last] = ordered & gaps
        self._unusable = np.flatnonzero(~usable)
        self._constrained = directions.any()
        self._categorical = np.flatnonzero(~ordered)
        self._categories = np.flatnonzero(~ordered[self._owner])
        sizes = np.diff(binned.offsets)[self._categorical]
        self._category_starts = np.cumsum(sizes) - sizes
        self._category_owner = np.repeat(np.arange(len(sizes)), sizes)

    def best(self, signed: Floats) -> Choice:
        """`signed` sums weight times label, with the shape (outputs, bins)."""
        if len(self._special):
            # At a threshold, special values go with the missing ones. Each may also stand alone.
            special, signed = signed[:, self._special], signed.copy()
            np.add.at(signed.T, self._missing[self._owner[self._special]], special.T)
            signed[:, self._special] = 0
        totals = np.add.reduceat(signed, self._starts, axis=1)
        total = totals[:, :1]
        # Each feature's last bin takes its total away, so one running sum serves them all.
        margins = signed * -2.0
        np.add.at(margins.reshape(-1), self._resets, totals.reshape(-1) * 2)
        margins[:, :1] += total
        margins.cumsum(axis=1, out=margins)
        advantages = self._advantages(margins, self._direction)
        advantages[self._unusable] = -1
        if len(self._gappy):
            lowered = margins[:, self._gappy] - 2 * signed[:, self._gap_of]
            lowered_advantages = self._advantages(lowered, self._direction[self._gappy])
            better = lowered_advantages > advantages[self._gappy] - TIE
            margins[:, self._gappy[better]] = lowered[:, better]
            advantages[self._gappy[better]] = lowered_advantages[better]
        if len(self._special):
            margins[:, self._special] = alone = 2 * special - total
            advantages[self._special] = np.abs(alone).sum(axis=0)
        if len(self._categorical):
            sides, category_margins = self._split_categories(signed[:, self._categories])
            margins[:, self._starts[self._categorical]] = category_margins
            advantages[self._starts[self._categorical]] = np.abs(category_margins).sum(axis=0)

        best = int(advantages.argmax())
        top, constant = float(advantages[best]), sum(map(abs, total[:, 0].tolist()))
        if constant > top + TIE:
            return _constant_vote(total)
        at = int((advantages[: best + 1] >= top - TIE).argmax())
        feature = int(self._owner[at])
        column = self._binned.columns[feature]
        if at - self._starts[feature] >= column.n_ordinary:
            above = np.arange(len(column.mass)) == at - self._starts[feature]
        elif column.ordered:
            above = np.arange(len(column.mass)) > at - self._starts[feature]
            if (column.has_missing or column.special) and above[: column.n_ordinary].any():
                above[column.n_ordinary :] = not better[np.searchsorted(self._gappy, at)]
        else:
            above = sides[self._category_owner == np.searchsorted(self._categorical, feature)] > 0
            held = above[column.mass > 0]
            if held.all() or not held.any():
                return _constant_vote(total)
        return Choice(feature, above, signs(margins[:, at]), float(advantages[at]))

    def _advantages(self, margins: Floats, direction: Floats) -> Floats:
        advantages: Floats = (
            np.abs(margins[0]) if len(margins) == 1 else np.abs(margins).sum(axis=0)
        )
        if self._constrained:
            advantages[margins[0] * direction < 0] = 0
        return advantages

    def _split_categories(self, signed: Floats) -> tuple[Floats, Floats]:
        """A side for each category, and each feature's margins.

        With one output, every category votes its majority. With more, sides and votes depend on
        each other: start from the class that the feature tells most about, and alternate.
        """
        starts, owner = self._category_starts, self._category_owner
        leading = np.add.reduceat(np.abs(signed), starts, axis=1).argmax(axis=0)
        sides = signs(signed[leading[owner], np.arange(len(owner))])
        margins = np.add.reduceat(signed * sides, starts, axis=1)
        for _ in range(2 if len(signed) > 1 else 0):
            sides = signs((signed * signs(margins)[:, owner]).sum(axis=0))
            margins = np.add.reduceat(signed * sides, starts, axis=1)
        return sides, margins


def _has_rows_on_both_sides(column: BinnedColumn) -> Bools:
    """Of a threshold after each bin. Past the last rows, where a cut by hand may lie, a stump would
    be a constant vote in training, and the opposite vote for the values out there."""
    filled = np.cumsum((column.mass > 0) & (np.arange(len(column.mass)) < column.n_ordinary))
    return np.asarray((filled > 0) & (filled < filled[-1]))


def _constant_vote(total: Floats) -> Choice:
    return Choice(None, np.ones(1, bool), signs(total[:, 0]), float(np.abs(total).sum()))


def signs(values: Floats) -> Floats:
    """Zero, within rounding, counts as positive."""
    return np.asarray(np.copysign(1.0, values + TIE / 100))
