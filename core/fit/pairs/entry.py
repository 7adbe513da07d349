"""Which pairs a Newton fit takes up, and when: a few each sweep, named or screened."""

from dataclasses import dataclass, field

import numpy as np

from core.arrays import Floats
from core.fit.binning import Binned
from core.fit.knobs import K
from core.fit.newton.booster import NewtonBoost
from core.fit.pairs.grid import Pair, PairKey, PairSide
from core.fit.pairs.screening import Screen
from core.fit.problem import Problem

_LEVELS = 32


@dataclass
class PairEntry:
    """From `first_sweep` on, each fit takes the `named` pairs, or screens for up to `most`.

    A fit screens its own rows alone, so that held-out rows have no say in what they will judge.
    `evidence` is, by fit, how far the best pair's z² ever stood above chance.
    """

    problem: Problem
    first_sweep: int
    most: int
    named: list[PairKey] | None = None
    per_sweep: int = 4
    evidence: dict[int, float] = field(default_factory=dict)
    _screens: dict[int, Screen] = field(default_factory=dict)

    def __call__(self, boost: NewtonBoost, sweep: int) -> None:
        if not 0 <= sweep - self.first_sweep < self.most / self.per_sweep:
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
        keys, evidence = self._screens[fit].best(boost.states.logits(fit), self.most)
        self.evidence[fit] = max(evidence, self.evidence.get(fit, -np.inf))
        return keys


def pair_of(binned: Binned, key: PairKey, effects: Floats) -> Pair:
    """`effects` are the main effects of all columns, which put categories in order."""
    first, second = (
        PairSide.of(
            binned[side], effects[binned.span(binned.positions[side])], K.get("bins", _LEVELS)
        )
        for side in key
    )
    return Pair((first, second))
