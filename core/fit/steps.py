"""Few, round steps: merges each feature's bins where its fitted shape loses least by it."""

import math
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from core.arrays import Floats, Ints, sum_by
from core.fit.binning import Binned, BinnedColumn, with_others
from core.fit.holdout import Fits
from core.fit.pairs.grid import Pair
from core.fit.problem import Problem, Tables
from core.fit.quantiles import even_cuts
from core.model.calendar import DAY_SECONDS

_MOST_CANDIDATES = 256
# What a step must add to twice the log-likelihood. It is small, as the fit is shrunk already.
_PRICE = 0.03


@dataclass(frozen=True)
class Stepped:
    """A problem with merged bins and, by column, the new number of each bin of the original."""

    problem: Problem
    bins: list[Ints]
    _pairs: dict[Pair, Pair] = field(default_factory=dict)

    def unmerged(self, fit: Tables) -> Tables:
        """The same logits, over the original's bins."""
        binned = self.problem.binned
        for pair in fit.by_pair.keys() - self._pairs.keys():
            first, second = (
                replace(side, level_of_bin=side.level_of_bin[self.bins[binned.positions[side.key]]])
                for side in pair.sides
            )
            self._pairs[pair] = Pair((first, second))
        by_bin = [fit.by_bin[binned.span(i)][own] for i, own in enumerate(self.bins)]
        by_pair = {self._pairs[pair]: table for pair, table in fit.by_pair.items()}
        return Tables(fit.prior, np.concatenate(by_bin), by_pair)


class SteppedFits:
    """Fits that each have their own steps. Their tables are given over the original's bins."""

    def __init__(self, fits: list[Fits], stepped: list[Stepped]) -> None:
        self._fits, self._stepped = fits, stepped

    def tables(self) -> list[Tables]:
        fits = zip(self._fits, self._stepped, strict=True)
        return [own.unmerged(*fit.tables()) for fit, own in fits]

    def advance(self) -> bool:
        return any([fit.advance() for fit in self._fits])  # noqa: C419


def with_few_steps(problem: Problem, fit: Tables) -> Stepped:
    """Merge bins as `max_steps` and `min_share` ask, to suit `fit`."""
    binned, target, recipe = problem.binned, problem.target, problem.recipe
    gradients, curvatures = target.loss.derivatives(target, fit.logits(binned))
    # In these units, a squared error is twice the log-likelihood that it costs.
    noise = target.mean(np.square(gradients).sum(axis=1)) / target.mean(curvatures.sum(axis=1))
    # A perfect fit has no noise, but its effects are still only as exact as floats are.
    noise = max(noise, float(np.square(fit.by_bin).max()) * 1e-30)
    information = curvatures.mean(axis=1) * target.weights / (noise + 1e-300)
    least_mass = (recipe.min_share or 0) * binned.columns[0].mass.sum() * (1 - 1e-12)

    def steps_of(position: int, column: BinnedColumn) -> Ints:
        if column.by_hand:
            return np.arange(column.n_ordinary)
        ordinary = slice(column.n_ordinary)
        effects, mass = fit.by_bin[binned.span(position)][ordinary], column.mass[ordinary]
        weights = sum_by(column.codes, information, len(column.mass))[ordinary]
        order = np.arange(len(mass))
        if not column.ordered:
            order = np.argsort(effects[:, effects.var(axis=0).argmax()], kind="stable")
        ends = _best_cuts(effects[order], weights[order], mass[order], recipe.max_steps, least_mass)
        steps = np.empty(len(order), np.intp)
        steps[order] = ends.searchsorted(np.arange(len(order)))
        return steps

    steps = [steps_of(*each) for each in enumerate(binned.columns)]
    merged = Binned([column.merged(own) for column, own in zip(binned.columns, steps, strict=True)])
    bins = [with_others(own, len(c.mass)) for c, own in zip(binned.columns, steps, strict=True)]
    return Stepped(replace(problem, binned=merged), bins)


def with_round_edges(problem: Problem) -> Problem:
    columns = [
        replace(column, edges=_round_edges(column))
        if len(column.edges) and not column.by_hand
        else column
        for column in problem.binned.columns
    ]
    return replace(problem, binned=Binned(columns))


def _best_cuts(
    effects: Floats, weights: Floats, mass: Floats, most: int | None, least_mass: float
) -> Ints:
    """After which bins to cut, for at most `most` runs that each have `least_mass`.

    Dynamic programming finds the runs with the least Σ w (effect - the run's mean)², which are
    those with the greatest Σ over runs of (Σ w effect)² / Σ w. Each run must earn a fixed price.
    """
    inner = (
        even_cuts(mass, _MOST_CANDIDATES) if len(mass) > _MOST_CANDIDATES else range(len(mass) - 1)
    )
    ends = np.array([-1, *inner, len(mass) - 1])

    def between_ends(by_bin: Floats) -> Floats:
        running = np.append(0, np.cumsum(by_bin))[ends + 1]
        return np.asarray(running - running[:, None])

    centred = effects - weights @ effects / (weights.sum() + 1e-300)
    squares = sum(np.square(between_ends(weights * own)) for own in centred.T)
    allowed = between_ends(mass) >= max(least_mass, 1e-300)
    worth = np.where(allowed, squares / (np.abs(between_ends(weights)) + 1e-12) - _PRICE, -np.inf)
    # best[k][j] is the greatest worth of k runs that stop at end j.
    best, starts = [np.append(0, np.full(len(ends) - 1, -np.inf))], []
    for _ in range(min(most or len(ends), len(ends) - 1)):
        totals = best[-1][:, None] + worth
        starts.append(totals.argmax(axis=0))
        best.append(totals.max(axis=0))
        if len(best) > 2 and best[-1][-1] <= best[-2][-1]:
            break
    chosen = [len(ends) - 1]
    for start in reversed(starts[: int(np.argmax([own[-1] for own in best]))]):
        chosen.append(start[chosen[-1]])
    return ends[chosen[-2:0:-1]]


def _round_edges(column: BinnedColumn) -> Floats:
    """For each edge, the roundest number that leaves the same rows on either side."""
    values, is_date = (
        np.sort(column.column.read()[column.codes < column.n_ordinary]),
        column.column.type == "date",
    )
    above = values.searchsorted(column.edges, "right")
    gaps = zip(values[above - 1].tolist(), values[above].tolist(), strict=True)
    return np.array([roundest(low, high, is_date) for low, high in gaps])


def roundest(low: float, high: float, is_date: bool = False) -> float:
    """The number with the fewest digits from `low` up to, but without, `high`."""
    if low <= 0 < high:
        return 0.0
    top = math.floor(math.log10(max(abs(low), abs(high))))
    units = [f"{size}e{power}" for power in range(top, top - 16, -1) for size in (5, 1)]
    for unit in map(Fraction, [str(DAY_SECONDS), "3600", "60", "1"] if is_date else units):
        first = math.ceil(Fraction(repr(low)) / unit)
        if first * unit < Fraction(repr(high)) and low <= (edge := float(first * unit)) < high:
            return edge
    return low
