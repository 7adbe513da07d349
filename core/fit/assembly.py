"""Turns what boosting found, over bins, into the stumps and grids of a model document."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from core.arrays import Bools, Floats, Ints, sum_by
from core.fit.binning import Binned, BinnedColumn, with_others
from core.fit.pairs.grid import Pair, PairSide
from core.fit.problem import Problem, Tables
from core.model.fields import Frozen
from core.model.predictor import AxisKey
from core.model.stumps import Grid, GridSide, PairVote, StepStump, VoteStump


class TraceRound(Frozen):
    """One round of AdaBoost. Rows are counted from 0, among those that were learnt from."""

    round: int
    weights: list[float] = Field(description="The row weights in force when the round began.")
    stump: VoteStump | PairVote
    error: float
    alpha: float
    wrong: list[int] = Field(description="The rows that the ensemble so far gets wrong.")


@dataclass(frozen=True)
class Ensemble:
    """A finished fit of `problem`: as the document has it, and as `tables` of logits."""

    problem: Problem
    stumps: list[VoteStump | PairVote] | list[StepStump]
    grids: list[Grid]
    intercept: Floats
    scale: float
    tables: Tables
    stop_reason: str
    trace: list[TraceRound] | None = None

    def edges(self) -> Iterator[tuple[AxisKey, float]]:
        """Those that the stumps and grids cut at."""
        for stump in self.stumps:
            if not isinstance(stump, PairVote) and stump.threshold is not None:
                yield (stump.feature, stump.part), stump.threshold
        for side in (side for grid in self.grids for side in grid.sides):
            yield from (((side.feature, side.part), edge) for edge in side.edges)


def split(column: BinnedColumn, above: Bools) -> dict[str, Any]:
    """The fields of the `Split` that has these bins above."""
    fields: dict[str, Any] = {"feature": column.column.name, "part": column.part}
    if not column.ordered:
        chosen = np.flatnonzero(above[column.bin_of_category])
        fields["categories"] = [column.column.categories[i] for i in chosen]
    elif above[: column.n_ordinary].any():
        fields["threshold"] = float(column.edges[above.argmax() - 1])
    special = zip(column.special, above[column.n_ordinary :], strict=False)
    fields["special"] = [value for value, is_above in special if is_above] or None
    return fields | {"missing": ("above" if above[-1] else "below") if column.has_missing else None}


def step_stumps(binned: Binned, sums: Floats, tolerance: float) -> tuple[list[StepStump], Floats]:
    """One stump for each split in the (bins, outputs) `sums`, and what is left as an intercept.

    Neighbouring bins within `tolerance` of each other are averaged, in `sums` too, which keeps
    documents small.
    """
    stumps: list[StepStump] = []
    intercept = np.zeros(sums.shape[1])
    for position, column in enumerate(binned.columns):
        # A bin that was cut by hand may be empty.
        mass = column.mass[: column.n_ordinary, None] + 1e-300
        own = sums[binned.span(position)][: len(column.mass) - (not column.has_missing)]
        levels = own[: len(mass)]
        if np.ptp(own, axis=0).max() < tolerance:
            own[:] = (levels * mass).sum(axis=0) / mass.sum()
            intercept += own[0]
            continue
        bins = np.arange(len(column.mass))
        plain = split(column, bins < 0)
        plain.pop("categories", None)
        if column.ordered:
            bands = np.floor((levels - levels[0]) / tolerance + 0.5)
            cuts = np.flatnonzero((bands[1:] != bands[:-1]).any(axis=1))
            runs = np.append(0, cuts + 1)
            levels = np.add.reduceat(levels * mass, runs) / np.add.reduceat(mass, runs)
            own[: len(mass)] = levels.repeat(np.diff(runs, append=len(mass)), axis=0)
            steps = np.diff(levels, axis=0)
            steps[steps * column.direction < 0] = 0
            stumps += [
                StepStump(**plain, threshold=threshold, step=step)
                for threshold, step in zip(column.edges[cuts].tolist(), steps.tolist(), strict=True)
            ]
        else:
            # Bin 0, which holds all the rare categories if any do, is the base level.
            by_category = (levels - levels[0])[column.bin_of_category].tolist()
            stumps += [
                StepStump(**plain, categories=[category], step=step)
                for category, step in zip(column.column.categories, by_category, strict=True)
                if any(step)
            ]
        intercept += levels[0]
        for other in range(column.n_ordinary, len(own)):
            alone = split(column, bins == other) | {"categories": None}
            stumps.append(StepStump(**alone, step=(own[other] - levels[0]).tolist()))
    return stumps, intercept


def grid(problem: Problem, pair: Pair, cuts: Sequence[Bools], steps: Floats | None = None) -> Grid:
    """`cuts` says for each side after which of its ordinary levels the grid has a line.

    `steps`, of the shape (rows, columns, outputs), must be equal between lines.
    """
    weights = sum_by(pair.cells(problem.binned), problem.given_weights, pair.size)
    weights, sides = weights.reshape(pair.shape), []
    for dimension, (side, cut) in enumerate(zip(pair.sides, cuts, strict=True)):
        merged = with_others(np.append(0, np.cumsum(cut)), len(side))
        firsts = np.unique(merged, return_index=True)[1]
        weights = np.add.reduceat(weights, firsts, axis=dimension)
        steps = None if steps is None else steps.take(firsts, axis=dimension)
        sides.append(_grid_side(problem.binned[side.key], side, merged))
    tables = [] if steps is None else np.moveaxis(steps, 2, 0).tolist()
    return Grid(sides=sides, weights=weights.tolist(), steps=tables)


def _grid_side(column: BinnedColumn, side: PairSide, merged: Ints) -> GridSide:
    levels = merged[side.level_of_bin[: column.n_ordinary]]
    if column.ordered:
        edges = column.edges[np.diff(levels) > 0].tolist()
        return GridSide(feature=column.column.name, part=column.part, edges=edges)
    groups: list[list[str]] = [[] for _ in range(levels.max() + 1)]
    for name, level in zip(column.column.categories, levels[column.bin_of_category], strict=True):
        groups[level].append(name)
    return GridSide(feature=column.column.name, groups=groups)
