"""Finds out, by Newton boosting with held-out rows, whether pairs help, and which."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Ints
from core.fit import holdout
from core.fit.binning import Binned
from core.fit.folds import FOLDS, held_out
from core.fit.holdout import Search
from core.fit.newton import learner as newton
from core.fit.pairs import selection
from core.fit.pairs.entry import PairEntry, pair_of
from core.fit.pairs.grid import Pair, PairKey
from core.fit.pairs.screening import MOST_SCREENED, pairable, screened
from core.fit.problem import Problem, Progress, between

# So many folds are held out that they have this many rows.
_HELD_ROWS = 3_000
# AdaBoost's scout looks at no more rows than this.
_SCOUT_ROWS = 200_000
_AHEAD_Z, _CLEAR_Z = 0.5, 1.5


@dataclass(frozen=True)
class PairRequest:
    """At most so many pairs; or just the `named` ones, whatever held-out rows say."""

    most: int
    named: list[PairKey] | None = None


@dataclass(frozen=True)
class Paired:
    """A search with pairs, whose fits are purified. The pairs to keep, and their gain's z-score."""

    found: Search
    entry: PairEntry
    keys: list[PairKey]
    z: float

    def pairs(self) -> list[Pair]:
        effects = np.mean([fit.by_bin for fit in self.found.fits], axis=0)
        return [pair_of(self.entry.problem.binned, key, effects) for key in self.keys]

    def by_fold(self, wanted: PairRequest) -> list[list[Pair]]:
        """As many for each fold, chosen without its held-out rows."""
        problem = self.entry.problem
        return [
            [
                pair_of(problem.binned, key, fit.by_bin)
                for key in wanted.named or list(selection.sizes(problem, [fit]))[: len(self.keys)]
            ]
            for fit in self.found.fits
        ]


def scout(problem: Problem, folds: Ints, wanted: PairRequest, progress: Progress) -> Paired | None:
    """For a fit of another kind: the pairs that Newton boosting would keep."""
    if not wanted.most:
        return None
    problem = problem.at_default_rate()
    if len(folds) > _SCOUT_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(len(folds), _SCOUT_ROWS, replace=False))
        problem, folds = problem.take(rows), folds[rows]
    rough = rough_search(problem, folds, between(progress, 0, 0.3))
    if len(problem.binned.columns) > MOST_SCREENED and not wanted.named:
        # The others can be in no pair, and sweeping over them would take most of the time.
        kept = [problem.binned.columns[i] for i in screened(problem.binned, rough.fits[0].by_bin)]
        problem = replace(problem, binned=Binned(kept)) if kept else problem
        # They were chosen by the first fold's fit, which has seen the other folds' rows.
        rough = replace(rough, held=rough.held[:1])
    return find_pairs(problem, rough, wanted, between(progress, 0.3, 1))


def rough_search(problem: Problem, folds: Ints, progress: Progress) -> Search:
    """A quick fit of the main effects alone, for pairs to beat."""
    count = min(FOLDS, -(-_HELD_ROWS * FOLDS // len(folds)))
    held = held_out(folds, problem.cells > newton.CROSS_VALIDATION_CELLS)[:count]
    return newton.search(problem, held, None, progress, newton.ROUGH)


def find_pairs(
    problem: Problem, rough: Search, wanted: PairRequest, progress: Progress
) -> Paired | None:
    """None unless held-out rows clearly gain: both over the `rough` fit, and over the new fit's
    own main effects."""
    if not wanted.most or (not wanted.named and len(pairable(problem.binned)) < 2):
        return None
    # Pairs fit main effects less well than stumps do, so for amounts those are learnt first. Under
    # log loss, main effects that were learnt alone would partly have to be unlearnt.
    first = 1 if problem.target.loss.n_classes else rough.rounds
    entry = PairEntry(problem, first, wanted.most, wanted.named)
    found = newton.search(problem, rough.held, entry, progress, newton.with_pairs(problem, entry))
    found = replace(found, fits=[selection.purified(problem, fit) for fit in found.fits])
    if wanted.named:
        return Paired(found, entry, wanted.named, np.inf)
    keys, own_z = selection.worth_keeping(problem, found, wanted.most)
    z = holdout.gain_z(problem.target, rough, found)
    clear = z > _AHEAD_Z and own_z > _CLEAR_Z
    return Paired(found, entry, keys, z) if clear and keys else None
