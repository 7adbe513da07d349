"""Turns what boosting found, over bins, into the stumps and features of a model document."""

from typing import Any, Literal

import numpy as np

from core.arrays import Bools, Floats
from core.fit.adaboost.booster import Round
from core.fit.binning import BinnedColumn, BinnedTable
from core.model.stumps import StepStump, VoteStump


def vote_stump(table: BinnedTable, round_: Round, scale: float = 1.0) -> VoteStump:
    choice = round_.choice
    above, votes = choice.above, choice.polarity.astype(int)
    split: dict[str, Any] = {"feature": None}
    if choice.feature is not None:
        binned = table.columns[choice.feature]
        split = {"feature": binned.column.name}
        if binned.ordered:
            if above[:-1].any():
                split["threshold"] = float(binned.edges[above.argmax() - 1])
        else:
            # Name the shorter side, so that thousands of rare categories are not listed each round.
            if 2 * above[binned.bin_of_category].sum() > len(binned.bin_of_category):
                above, votes = ~above, -votes
            split["categories"] = _categories(binned, above)
        split["missing"] = _missing_side(binned, above[-1])
    polarity = votes.tolist() if len(votes) > 1 else votes.item()
    return VoteStump(**split, polarity=polarity, alpha=round_.alpha * scale, error=round_.error)


def step_stumps(
    table: BinnedTable, sums: Floats, directions: list[int], tolerance: float
) -> tuple[list[StepStump], Floats]:
    """One stump for each split in the (slots, outputs) `sums`, and what is left as an intercept.

    Neighbouring bins within `tolerance` of each other are averaged, in `sums` too, which keeps
    documents small.
    """
    stumps: list[StepStump] = []
    intercept = np.zeros(sums.shape[1])
    for binned, start, direction in zip(table.columns, table.offsets, directions, strict=False):
        name, mass = binned.column.name, binned.mass[:-1, None]
        own = sums[start : start + len(mass) + binned.has_missing]
        levels, missing = own[: len(mass)], own[-1]
        if np.ptp(own, axis=0).max() < tolerance:
            own[:] = (levels * mass).sum(axis=0) / mass.sum()
            intercept += own[0]
            continue
        side = _missing_side(binned, above=False)
        if binned.ordered:
            bands = np.floor((levels - levels[0]) / tolerance + 0.5)
            cuts = np.flatnonzero((bands[1:] != bands[:-1]).any(axis=1))
            runs = np.append(0, cuts + 1)
            levels = np.add.reduceat(levels * mass, runs) / np.add.reduceat(mass, runs)
            own[: len(mass)] = levels.repeat(np.diff(runs, append=len(mass)), axis=0)
            steps = np.diff(levels, axis=0)
            steps[steps * direction < 0] = 0
            stumps += [
                StepStump(feature=name, threshold=threshold, missing=side, step=step)
                for threshold, step in zip(binned.edges[cuts].tolist(), steps.tolist(), strict=True)
            ]
        else:
            # Bin 0, which holds all the rare categories if any do, is the base level.
            steps = (levels - levels[0])[binned.bin_of_category].tolist()
            stumps += [
                StepStump(feature=name, categories=[category], missing=side, step=step)
                for category, step in zip(binned.column.categories, steps, strict=True)
                if any(step)
            ]
        intercept += levels[0]
        if binned.has_missing:
            step = (missing - levels[0]).tolist()
            stumps.append(StepStump(feature=name, missing="above", step=step))
    return stumps, intercept


def _categories(binned: BinnedColumn, above: Bools) -> list[str]:
    return [binned.column.categories[i] for i in np.flatnonzero(above[binned.bin_of_category])]


def _missing_side(binned: BinnedColumn, above: bool) -> Literal["above", "below"] | None:
    if not binned.has_missing:
        return None
    return "above" if above else "below"
