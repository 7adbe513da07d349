"""Which pairs a Newton fit takes up, and when: a few each sweep, named or screened."""

import math
from dataclasses import dataclass, field

import numpy as np

from core.arrays import Floats
from core.fit.binning import Binned
from core.fit.newton.booster import NewtonBoost
from core.fit.pairs.grid import Pair, PairKey, PairSide
from core.fit.pairs.screening import Screen
from core.fit.problem import Problem

_LEVELS = 32
_SWEEPS = 10


@dataclass
class PairEntry:
    """From `first_sweep` on, each fit takes the `named` pairs, or screens for up to `most`.

    A fit screens its own rows alone, so that held-out rows have no say in what they will judge.
    """

    problem: Problem
    first_sweep: int
    most: int
    named: list[PairKey] | None = None
    least_per_sweep: int = 4
    _screens: dict[int, Screen] = field(default_factory=dict)

    @property
    def per_sweep(self) -> int:
        return max(self.least_per_sweep, math.ceil(self.most / _SWEEPS))

    @property
    def last_sweep(self) -> int:
        """The number of sweeps after which all pairs are in."""
        return self.first_sweep + math.ceil(self.most / self.per_sweep)

    def again(self, problem: Problem, named: list[PairKey]) -> "PairEntry":
        """For another fit, at the same pace."""
        return PairEntry(problem, self.first_sweep, len(named), named, self.per_sweep)

    def __call__(self, boost: NewtonBoost, sweep: int) -> None:
        if not self.first_sweep <= sweep < self.last_sweep:
            return
        binned = self.problem.binned
        for fit, tables in enumerate(boost.tables()):
            taken = {pair.key for pair in tables.by_pair}
            ranked = self.named or self._screened(boost, fit, tables.by_bin)
            fresh = [key for key in ranked if key not in taken]
            for key in fresh[: min(self.per_sweep, self.most - len(taken))]:
                boost.add_pair(fit, pair_of(binned, key, tables.by_bin))

    def _screened(self, boost: NewtonBoost, fit: int, effects: Floats) -> list[PairKey]:
        if fit not in self._screens:
            rows = np.flatnonzero(boost.rows[fit])
            self._screens[fit] = Screen(self.problem.binned, self.problem.target, rows, effects)
        screen = self._screens[fit]
        return screen.best(boost.states.logits(fit, screen.rows), self.most)


def pair_of(binned: Binned, key: PairKey, effects: Floats) -> Pair:
    """`effects` are the main effects of all columns, which put categories in order."""
    first, second = (
        PairSide.of(binned[side], effects[binned.span(binned.positions[side])], _LEVELS)
        for side in key
    )
    return Pair((first, second))


def pairs_of(binned: Binned, keys: list[PairKey]) -> list[Pair]:
    """With categories in the order of their bins."""
    return [pair_of(binned, key, np.zeros((binned.offsets[-1], 1))) for key in keys]
