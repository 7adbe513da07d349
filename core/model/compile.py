"""From a document's stumps and grids to terms.

Every entry is rounded to a multiple of one power of two, the `unit`, which is 2^-51 of the largest
score that the model can give. A float holds 53 bits, so sums of such entries are exact in any
order, and so is moving an amount from one term to another. That is why a row scores the same to
the bit alone, in a batch, as explained, in ONNX and in SQL.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.model.axes import Axis, axes_of
from core.model.predictor import AxisKey, Predictor
from core.model.purification import shared_effects
from core.model.stumps import GridSide, PairVote, StepStump, Stump, VoteStump
from core.model.terms import Side, Term

# What purification moves can be larger than any entry of the grid, so the unit leaves it room.
_GRID_HEADROOM = 64


@dataclass
class _Sums:
    """What stumps add: to all rows, by bin of each axis that they use, and by cell of each grid."""

    constant: Floats
    by_axis: dict[int, Floats]
    by_grid: list[Floats]


class Compiler:
    def __init__(self, model: Predictor) -> None:
        self._model, self.axes = model, axes_of(model.columns)
        self._places: dict[AxisKey, int] = {
            (axis.feature.name, axis.part): i for i, axis in enumerate(self.axes)
        }
        self._idle: dict[int, Term] = {}
        self.grid_axes = [
            [self._places[side.feature, side.part] for side in grid.sides] for grid in model.grids
        ]
        self.sides = [tuple(map(self._side, grid.sides)) for grid in model.grids]

    def terms(self, stumps: slice) -> tuple[Floats, list[Term]]:
        """The baseline, which is the average score, and a term for each axis and then each pair.

        No term adds anything for a value that training never saw.
        """
        sums, unit = self._centred_sums(stumps)
        tables, baseline, pairs = sums.by_axis, sums.constant, []
        for k, grid in enumerate(sums.by_grid):
            sides, shares = self.sides[k], self._padded(k, np.array(self._model.grids[k].weights))
            shares /= shares.sum()
            rows, columns = (_round(part, unit) for part in shared_effects(grid, shares))
            grid -= rows[:, None] + columns
            baseline += (mean := _round((grid * shares[..., None]).sum(axis=(0, 1)), unit))
            grid -= mean
            for i, side, effect in zip(self.grid_axes[k], sides, (rows, columns), strict=True):
                moved = effect[side.level_of_bin]
                baseline += (mean := _round(_mean(side.axis, moved), unit))
                tables[i] = tables.get(i, 0) + (moved - mean)
            first, second = (side.level_of_bin[side.axis.untrained] for side in sides)
            grid[first] = grid[:, second] = 0
            pairs.append(Term(sides, grid, shares))
        for i, table in tables.items():
            table[self.axes[i].untrained] = 0
        mains = [
            _main_term(axis, tables[i]) if i in tables else self._idle_term(i)
            for i, axis in enumerate(self.axes)
        ]
        return baseline, mains + pairs

    def _idle_term(self, i: int) -> Term:
        """Remembered, since a wide model that is compiled in stages has many."""
        if i not in self._idle:
            self._idle[i] = _main_term(self.axes[i], self._zeros(self.axes[i]))
        return self._idle[i]

    def _zeros(self, axis: Axis) -> Floats:
        return np.zeros((axis.missing + 1, self._model.n_outputs))

    def fingerprint(self) -> str:
        """Changes with anything that changes a prediction."""
        model, sums = self._model, self._centred_sums(slice(None))[0]
        reading = model.classes, model.loss, model.scale, model.threshold, model.non_negative
        digest = hashlib.sha256(ascii((*reading, bool(model.exposure), self.grid_axes)).encode())
        for axis in self.axes:
            digest.update(ascii((axis.part, axis.categories)).encode())
            digest.update(np.array(axis.bins.edges + axis.bins.special, "<f8").tobytes())
        mains = [sums.by_axis.get(i, self._zeros(axis)) for i, axis in enumerate(self.axes)]
        levels = [side.level_of_bin for sides in self.sides for side in sides]
        weights = [grid.weights for grid in model.grids]
        for numbers in (sums.constant, *mains, *sums.by_grid, *levels, *weights):
            digest.update(np.asarray(numbers, "<f8").tobytes())
        return digest.hexdigest()

    def _add_up(self, stumps: Sequence[Stump]) -> _Sums:
        """A bin that training never filled gets its axis's average."""
        outputs = self._model.n_outputs
        sums = _Sums(
            np.zeros(outputs),
            {},
            [np.zeros((*map(len, sides), outputs)) for sides in self.sides],
        )
        # Each stump is entered at the bin where it changes the sum; running totals follow.
        jumps: dict[int, Floats] = {}
        for stump in stumps:
            if isinstance(stump, PairVote):
                self._add_pair_vote(stump, sums)
                continue
            below, rise = _amounts(stump)
            if stump.feature is None:
                sums.constant += below + rise
                continue
            i = self._places[stump.feature, stump.part]
            axis = self.axes[i]
            if i not in jumps:
                sums.by_axis[i], jumps[i] = self._zeros(axis), self._zeros(axis)[: axis.missing]
            table = sums.by_axis[i]
            jumps[i][0] += below
            if stump.threshold is not None:
                jumps[i][axis.bin_of_key[stump.threshold] + 1] += rise
                if axis.special:
                    jumps[i][axis.n_ordinary] -= rise
            elif stump.categories:
                table[[axis.bin_of_key[category] for category in stump.categories]] += rise
            if stump.special:
                table[axis.special_bins(stump.special)] += rise
            table[axis.missing] += below + rise if stump.missing == "above" else below
        for i, own in jumps.items():
            axis, table = self.axes[i], sums.by_axis[i]
            table[: axis.missing] += np.cumsum(own, axis=0)
            table[axis.untrained] = _mean(axis, table)
        return sums

    def _add_pair_vote(self, vote: PairVote, sums: _Sums) -> None:
        k = self.grid_axes.index([self._places[s.feature, s.part] for s in vote.splits])
        rows, columns = (
            side.axis.above(split)[side.first_bins]
            for side, split in zip(self.sides[k], vote.splits, strict=True)
        )
        sums.by_grid[k] += np.multiply(vote.votes, vote.alpha)[2 * rows[:, None] + columns]

    def _centred_sums(self, stumps: slice) -> tuple[_Sums, float]:
        """The model's sums in multiples of the unit, with each axis's average in the constant."""
        sums = self._add_up(self._model.stumps[stumps])
        sums.constant += self._model.intercept
        for k, grid in enumerate(self._model.grids):
            if grid.steps:
                sums.by_grid[k] += self._padded(k, np.moveaxis(np.array(grid.steps), 0, 2))
        reach = np.sum([np.abs(table).max() for table in sums.by_axis.values()])
        reach += np.abs(sums.constant).max()
        reach += _GRID_HEADROOM * sum(np.abs(grid).max() for grid in sums.by_grid)
        unit = math.ldexp(1, max(math.frexp(reach)[1] - 51, -1000))
        means = {i: _round(_mean(self.axes[i], table), unit) for i, table in sums.by_axis.items()}
        return _Sums(
            _round(sums.constant, unit) + sum(means.values()),
            {i: _round(table, unit) - means[i] for i, table in sums.by_axis.items()},
            [_round(grid, unit) for grid in sums.by_grid],
        ), unit

    def _side(self, side: GridSide) -> Side:
        axis = self.axes[self._places[side.feature, side.part]]
        if not axis.categories:
            return Side.of(axis, np.searchsorted(side.edges, [*axis.bins.edges, np.inf]))
        levels = {name: level for level, group in enumerate(side.groups) for name in group}
        return Side.of(axis, np.array([levels[name] for name in axis.categories]))

    def _padded(self, k: int, cells: Floats) -> Floats:
        """A table of grid `k`, with zeros for unseen categories, which the document leaves out."""
        for dimension, side in enumerate(self.sides[k]):
            if side.axis.unseen is not None:
                cells = np.insert(cells, side.level_of_bin[side.axis.unseen], 0, axis=dimension)
        return cells


def _main_term(axis: Axis, table: Floats) -> Term:
    """Neighbouring ranges that score alike become one level."""
    ordinary = table[: axis.n_ordinary]
    starts = np.ones(axis.n_ordinary, bool)
    if not (axis.categories or axis.bins.by_hand):
        starts[1:] = (ordinary[1:] != ordinary[:-1]).any(axis=1)
    side = Side.of(axis, np.cumsum(starts) - 1)
    return Term((side,), np.concatenate([ordinary[starts], table[axis.n_ordinary :]]), side.shares)


def _amounts(stump: VoteStump | StepStump) -> tuple[Floats | float, Floats]:
    """What a stump adds below, and how much more above."""
    if isinstance(stump, StepStump):
        return 0.0, np.array(stump.step)
    rise: Floats = np.multiply(stump.polarity, 2 * stump.alpha)
    below: Floats = np.multiply(rise, -0.5)
    return below, rise


def _mean(axis: Axis, by_bin: Floats) -> Floats:
    mean: Floats = (by_bin * axis.shares[:, None]).sum(axis=0)
    return mean


def _round(numbers: Floats, unit: float) -> Floats:
    return np.rint(numbers / unit) * unit + 0.0
