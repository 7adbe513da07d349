"""How AdaBoost is run: its defaults, its schedule, and how its rounds become stumps.

With `n_estimators` it is the textbook's. Without, it starts from the base rates, takes shorter
steps on small tables, and scales all alphas by the one factor that fits held-out rows best.
"""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Floats, Ints
from core.fit import assembly, holdout
from core.fit.adaboost.booster import AdaBoost, Round
from core.fit.adaboost.search import Choice
from core.fit.assembly import Ensemble, TraceRound
from core.fit.binning import Binned, Pooling
from core.fit.folds import LONG_ROWS
from core.fit.holdout import Schedule, Search
from core.fit.pairs.grid import Pair
from core.fit.problem import Problem, Progress, Sample, Tables
from core.model.recipe import Recipe
from core.model.record import CurvePoint
from core.model.scorer import labels
from core.model.stumps import Grid, PairVote, Split, VoteStump

# Past this many cells, five folds cost more than they add, and one is held out instead.
CROSS_VALIDATION_CELLS = 300_000


def pooling(recipe: Recipe, n_rows: int) -> Pooling:
    # A vote does not weigh how many rows are behind it, so rare categories must be pooled.
    return Pooling(recipe.max_bins, 1 if recipe.n_estimators else min(10, n_rows // 100 + 1))


class _Fits:
    def __init__(self, boosters: list[AdaBoost], priors: list[Floats], trace: bool) -> None:
        self.boosters, self.priors = boosters, priors
        # For a trace: the weights before each round, and the sums after it.
        self.history: list[tuple[Floats, Tables]] | None = [] if trace else None

    def tables(self) -> list[Tables]:
        return [b.tables(prior, 2) for b, prior in zip(self.boosters, self.priors, strict=True)]

    def advance(self) -> bool:
        if self.history is None:
            return any([booster.advance() for booster in self.boosters])  # noqa: C419
        (booster,) = self.boosters
        weights = booster.weights().sum(axis=0)[np.argsort(booster.rows)]
        if advanced := booster.advance():
            self.history.append((weights, booster.tables(self.priors[0], 1)))
        return advanced


def start(problem: Problem, held: list[Ints], pairs: list[list[Pair]] | None = None) -> _Fits:
    """A fit without each of `held`, with its own `pairs`."""
    masks = holdout.training_masks(len(problem.target), held)
    return _start(problem, list(map(np.flatnonzero, masks)), pairs or [[] for _ in held], False)


def schedule(problem: Problem, n_pairs: int = 0) -> Schedule:
    cells = problem.cells * (1 + n_pairs / len(problem.binned.columns))
    most = int(np.clip(1.1e10 // cells, 1_000, 4_000))
    usual = Schedule(most, growth=1.15, reach=1.6, patience=30, calibrate=True)
    # On a long table the curve is smooth, and rounds are too costly for the last thousandth.
    return replace(usual, reach=1.3, worthwhile=6e-4) if len(problem.target) >= LONG_ROWS else usual


@dataclass(frozen=True)
class Searched:
    found: Search
    fits: _Fits

    def ensemble(self, problem: Problem) -> Ensemble:
        """The first fold's own fit, at the best round."""
        found, booster = self.found, self.fits.boosters[0]
        booster.rounds[found.rounds :] = []
        ensemble = _ensemble(problem, self.fits, found.temperature, 2.0, found.stop_reason)
        return replace(ensemble, tables=found.fits[0].times(found.temperature))


def search(
    problem: Problem, held: list[Ints], pairs: list[list[Pair]] | None, progress: Progress
) -> Searched:
    fits, plan = start(problem, held, pairs), schedule(problem, len(pairs[0]) if pairs else 0)
    return Searched(holdout.search(fits, problem, held, plan, progress), fits)


def final(problem: Problem, found: Search, pairs: list[Pair], progress: Progress) -> Ensemble:
    """The model of all rows, at the round that the search found best."""
    fits = _start(problem, [np.arange(len(problem.target))], [pairs], problem.recipe.trace)
    holdout.run(fits, problem, found.rounds, progress)
    return _ensemble(problem, fits, found.temperature, 2.0, found.stop_reason)


def fixed(
    problem: Problem, rounds: int, pairs: list[Pair], progress: Progress
) -> tuple[Ensemble, list[CurvePoint]]:
    """Just so many rounds on all rows, and the learning curve."""
    rows, loss = np.arange(len(problem.target)), problem.target.loss
    booster = AdaBoost(problem, rows, pairs, problem.recipe.learning_rate or 1.0, False)
    fits = _Fits([booster], [np.zeros(loss.n_outputs)], problem.recipe.trace)
    curve, scale = holdout.run(fits, problem, rounds, progress), 2.0
    if loss.n_classes > 2:
        # The textbook has no probabilities for many classes, so their one scale is fitted.
        sample = holdout.curve_sample(problem, rows)
        scale *= holdout.fit_temperature(
            sample.target, fits.priors[0], sample.scores(*fits.tables())
        )
    return _ensemble(problem, fits, 1.0, scale, f"Ran all {rounds:,} rounds."), curve


def _start(problem: Problem, rows: list[Ints], pairs: list[list[Pair]], trace: bool) -> _Fits:
    rate = problem.recipe.learning_rate or (0.5 if len(problem.target) < 10_000 else 1.0)
    boosters = [AdaBoost(problem, *own, rate, True) for own in zip(rows, pairs, strict=True)]
    return _Fits(boosters, [problem.target.take(own).prior() for own in rows], trace)


def _ensemble(problem: Problem, fits: _Fits, factor: float, scale: float, ending: str) -> Ensemble:
    """Alphas are multiplied by `factor`, and logits are `scale` times the score."""
    (booster,), (prior,), target = fits.boosters, fits.priors, problem.target
    rounds = [Round(r.choice, r.error, r.alpha * factor) for r in booster.rounds]
    history, intercept = fits.history, prior / scale
    if target.loss.n_classes == 2 and prior[0]:
        # A two-class score is nothing but votes, so the base rate is the first of them.
        mass, vote = target.class_mass(), Choice(None, np.ones(1, bool), np.sign(prior), 0.0)
        rounds.insert(0, Round(vote, mass.min() / mass.sum(), abs(prior[0]) / 2))
        intercept = np.zeros(1)
        if history is not None:
            history.insert(0, (target.weights / mass.sum(), booster.tables(prior, 0)))
    stumps = [_stump(problem.binned, booster.pairs, round_) for round_ in rounds]
    return Ensemble(
        problem,
        stumps,
        _grids(problem, booster.pairs, rounds),
        intercept,
        scale,
        booster.tables(prior, factor * scale),
        booster.stop_reason or ending,
        None if history is None else _trace(problem, stumps, history, factor * scale),
    )


def _stump(binned: Binned, pairs: list[Pair], round_: Round) -> VoteStump | PairVote:
    choice = round_.choice
    above, votes, split = choice.above, choice.polarity.astype(int), {"feature": None}
    if choice.feature is not None and choice.cut:
        pair = pairs[choice.feature - len(binned.columns)]
        splits = [
            Split(**assembly.split(binned[side.key], side.level_of_bin > last))
            for side, last in zip(pair.sides, choice.cut, strict=True)
        ]
        corners = np.where(above, 1, -1).reshape(pair.shape)[[0, 0, -1, -1], [0, -1, 0, -1]]
        first, second, third, fourth = np.outer(corners, votes).tolist()
        quadrants = first, second, third, fourth
        return PairVote(
            splits=(splits[0], splits[1]), votes=quadrants, alpha=round_.alpha, error=round_.error
        )
    if choice.feature is not None:
        column = binned.columns[choice.feature]
        # Name the shorter side, so that thousands of rare categories are not listed each round.
        if 2 * above[column.bin_of_category].sum() > len(column.bin_of_category):
            above, votes = ~above, -votes
        split = assembly.split(column, above)
    polarity = votes.tolist() if len(votes) > 1 else votes.item()
    return VoteStump(**split, polarity=polarity, alpha=round_.alpha, error=round_.error)


def _grids(problem: Problem, pairs: list[Pair], rounds: list[Round]) -> list[Grid]:
    """For the pairs that were voted on, with lines where a vote cut."""
    grids = []
    for k, pair in enumerate(pairs, len(problem.binned.columns)):
        if cuts := [r.choice.cut for r in rounds if r.choice.feature == k]:
            used = zip(pair.sides, np.array(cuts).T, strict=True)
            lines = [np.isin(np.arange(side.n_ordinary - 1), own) for side, own in used]
            grids.append(assembly.grid(problem, pair, lines))
    return grids


def _trace(
    problem: Problem,
    stumps: list[VoteStump | PairVote],
    history: list[tuple[Floats, Tables]],
    scale: float,
) -> list[TraceRound]:
    everyone, trace = Sample(problem, np.arange(len(problem.target))), list[TraceRound]()
    for stump, (weights, tables) in zip(stumps, history, strict=True):
        logits = tables.prior + everyone.scores(tables) * scale
        wrong = np.flatnonzero(labels(logits, logits, None) != problem.target.values)
        trace.append(
            TraceRound(
                round=len(trace) + 1,
                weights=weights.tolist(),
                stump=stump,
                error=stump.error,
                alpha=stump.alpha,
                wrong=wrong.tolist(),
            )
        )
    return trace
