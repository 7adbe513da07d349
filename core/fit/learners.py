"""How each algorithm is run: its defaults, its schedule, and how its result becomes stumps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from core.arrays import Bools, Floats
from core.fit import assembly
from core.fit.adaboost.booster import AdaBoost, Round
from core.fit.adaboost.search import Choice
from core.fit.binning import BinnedTable
from core.fit.holdout import Fits, Sample, Schedule, Search, fit_temperature, looks
from core.fit.newton.booster import LogitBoost
from core.model.fields import Frozen
from core.model.losses import Target
from core.model.recipe import Recipe
from core.model.record import CurvePoint
from core.model.scorer import labels
from core.model.stumps import StepStump, VoteStump

Progress = Callable[[float], None]

_CURVE_GROWTH = 1.5


class TraceRound(Frozen):
    """One round of AdaBoost. Rows are counted from 0, among those that were learnt from."""

    round: int
    weights: list[float] = Field(description="The row weights in force when the round began.")
    stump: VoteStump
    error: float
    alpha: float
    wrong: list[int] = Field(description="The rows that the ensemble so far gets wrong.")


@dataclass(frozen=True)
class Ensemble:
    """A finished fit, as stumps, and as logits over bins: `prior` plus entries of `table`."""

    stumps: list[VoteStump] | list[StepStump]
    intercept: Floats
    scale: float
    stop_reason: str
    prior: Floats
    table: Floats
    trace: list[TraceRound] | None = None


@dataclass
class Learner(ABC):
    table: BinnedTable
    target: Target
    directions: list[int]
    recipe: Recipe
    # Past this many cells, five folds cost more than they add, and one is held out instead.
    cross_validation_cells: ClassVar[int]

    @property
    def cells(self) -> int:
        return len(self.target.values) * len(self.table.columns) * self.target.loss.n_outputs

    @staticmethod
    @abstractmethod
    def category_pooling(recipe: Recipe, n_rows: int) -> tuple[int, int]:
        """The most categories of a feature to keep apart (0 for all), and the rows each needs."""

    @abstractmethod
    def start(self, rows: list[Bools]) -> Fits:
        """A fit on each set of rows, for choosing the number of rounds."""

    @abstractmethod
    def schedule(self) -> Schedule:
        """How to search those fits."""

    @abstractmethod
    def final(self, found: Search, progress: Progress) -> Ensemble:
        """The model of all rows, at the round that the search found best."""

    @abstractmethod
    def fixed(self, rounds: int, progress: Progress) -> tuple[Ensemble, list[CurvePoint]]:
        """Just so many rounds on all rows, and the learning curve."""

    def _run(self, fits: Fits, rounds: int, progress: Progress) -> list[CurvePoint]:
        sample = Sample.for_curve(self.table, self.target, np.arange(len(self.target.values)))
        return [
            CurvePoint(
                rounds=done,
                training=sample.target.mean_loss(fits.priors[0] + sample.scores(fits.tables[0])),
            )
            for done in looks(fits, rounds, _CURVE_GROWTH, lambda done: progress(done / rounds))
        ]


def _search_ending(found: Search, schedule: Schedule) -> str:
    if found.rounds >= schedule.max_rounds:
        return f"Reached {found.rounds:,} rounds, the most that are tried on a table of this size."
    return f"The held-out loss stopped improving after {found.rounds:,} rounds."


class _AdaBoostFits:
    def __init__(self, boosters: list[AdaBoost], priors: Floats, trace: bool = False) -> None:
        self.boosters, self.priors = boosters, priors
        self.history: list[tuple[Floats, Floats]] | None = [] if trace else None

    @property
    def tables(self) -> Floats:
        return np.array([2 * booster.sums for booster in self.boosters])

    def advance(self) -> bool:
        if self.history is None:
            return any([booster.advance() for booster in self.boosters])  # noqa: C419
        booster = self.boosters[0]
        weights = booster.weights().sum(axis=0)[np.argsort(booster.rows)]
        if advanced := booster.advance():
            self.history.append((weights, booster.sums.copy()))
        return advanced


class AdaBoostLearner(Learner):
    """With `n_estimators`, the textbook. Without, it starts from the base rates, takes half steps
    on small tables, and scales all alphas by the one factor that fits held-out rows best."""

    cross_validation_cells = 300_000

    @staticmethod
    def category_pooling(recipe: Recipe, n_rows: int) -> tuple[int, int]:
        # A vote does not weigh how many rows are behind it, so rare categories must be pooled.
        return recipe.max_bins, 1 if recipe.n_estimators else min(10, n_rows // 100 + 1)

    def start(self, rows: list[Bools], trace: bool = False) -> _AdaBoostFits:
        rate = self.recipe.learning_rate or (0.5 if len(self.target.values) < 10_000 else 1.0)
        chosen = [np.flatnonzero(mask) for mask in rows]
        boosters = [
            AdaBoost(self.table, self.target, r, self.directions, rate, True) for r in chosen
        ]
        return _AdaBoostFits(
            boosters, np.array([self.target.take(r).prior() for r in chosen]), trace
        )

    def schedule(self) -> Schedule:
        most = int(np.clip(1.1e10 // self.cells, 1_000, 4_000))
        return Schedule(most, growth=1.15, reach=1.6, patience=30, calibrate=True)

    def final(self, found: Search, progress: Progress) -> Ensemble:
        fits = self.start([np.ones(len(self.target.values), bool)], self.recipe.trace)
        self._run(fits, found.rounds, progress)
        ending = _search_ending(found, self.schedule())
        return self._ensemble(fits, found.temperature, 2.0, ending)

    def fixed(self, rounds: int, progress: Progress) -> tuple[Ensemble, list[CurvePoint]]:
        rows, rate = np.arange(len(self.target.values)), self.recipe.learning_rate or 1.0
        booster = AdaBoost(self.table, self.target, rows, self.directions, rate, False)
        fits = _AdaBoostFits(
            [booster], np.zeros((1, self.target.loss.n_outputs)), self.recipe.trace
        )
        curve = self._run(fits, rounds, progress)
        scale = 2.0
        if self.target.loss.n_classes > 2:
            # The textbook has no probabilities for many classes, so their one scale is fitted.
            sample = Sample.for_curve(self.table, self.target, rows)
            scale *= fit_temperature(sample.target, fits.priors, sample.scores(fits.tables[0]))
        return self._ensemble(fits, 1.0, scale, f"Ran all {rounds:,} rounds."), curve

    def _ensemble(self, fits: _AdaBoostFits, factor: float, scale: float, ending: str) -> Ensemble:
        booster, prior = fits.boosters[0], fits.priors[0]
        stumps = [assembly.vote_stump(self.table, round_, factor) for round_ in booster.rounds]
        history, intercept = fits.history, prior / scale
        if self.target.loss.n_classes == 2 and prior[0]:
            # A two-class score is nothing but votes, so the base rate is the first of them.
            mass = self.target.class_mass()
            vote = Choice(None, np.ones(1, bool), np.sign(prior), 0.0)
            first = Round(vote, mass.min() / mass.sum(), abs(prior[0]) / 2)
            stumps.insert(0, assembly.vote_stump(self.table, first))
            intercept = np.zeros(1)
            if history is not None:
                history.insert(0, (self.target.weights / mass.sum(), booster.sums * 0))
        trace = None if history is None else self._trace(stumps, history, prior, factor * scale)
        table = booster.sums * factor * scale
        return Ensemble(
            stumps, intercept, scale, booster.stop_reason or ending, prior, table, trace
        )

    def _trace(
        self,
        stumps: list[VoteStump],
        history: list[tuple[Floats, Floats]],
        prior: Floats,
        scale: float,
    ) -> list[TraceRound]:
        everyone = Sample(self.table, self.target, np.arange(len(self.target.values)))
        trace: list[TraceRound] = []
        for stump, (weights, sums) in zip(stumps, history, strict=True):
            guesses = labels(logits := prior + everyone.scores(sums) * scale, logits, 0.5)
            trace.append(
                TraceRound(
                    round=len(trace) + 1,
                    weights=weights.tolist(),
                    stump=stump,
                    error=stump.error,
                    alpha=stump.alpha,
                    wrong=np.flatnonzero(guesses != self.target.values).tolist(),
                )
            )
        return trace


class LogitBoostLearner(Learner):
    """Without `n_estimators`, steps start small and grow, and cross-validated fits are averaged."""

    cross_validation_cells = 1_000_000

    @staticmethod
    def category_pooling(recipe: Recipe, n_rows: int) -> tuple[int, int]:
        # Steps are shrunk by their evidence, so only a category of one row needs pooling.
        return 0, 1 if recipe.n_estimators or n_rows < 100 else 2

    def start(self, rows: list[Bools]) -> LogitBoost:
        rate = self.recipe.learning_rate
        return LogitBoost(self.table, self.target, np.array(rows), self.directions, rate, True)

    def schedule(self) -> Schedule:
        return Schedule(200, growth=1.0, reach=1.0, patience=4, overrun=2)

    def final(self, found: Search, progress: Progress) -> Ensemble:
        prior, table = found.prior, found.table
        if not found.cross_validated or not found.rounds:
            fits = self.start([np.ones(len(self.target.values), bool)])
            self._run(fits, found.rounds, progress)
            prior, table = fits.priors[0], fits.tables[0]
        return self._ensemble(prior, table, _search_ending(found, self.schedule()))

    def fixed(self, rounds: int, progress: Progress) -> tuple[Ensemble, list[CurvePoint]]:
        rows, rate = np.ones((1, len(self.target.values)), bool), self.recipe.learning_rate
        fits = LogitBoost(self.table, self.target, rows, self.directions, rate, False)
        curve = self._run(fits, rounds, progress)
        finished = curve[-1].rounds == rounds
        ending = f"Ran all {rounds:,} rounds." if finished else "No stump can help."
        return self._ensemble(fits.priors[0], fits.tables[0], ending), curve

    def _ensemble(self, prior: Floats, table: Floats, ending: str) -> Ensemble:
        # As in AdaBoost, a two-class score is half the log-odds.
        scale = 2.0 if self.target.loss.n_classes == 2 else 1.0
        unit = 1.0 if self.target.loss.n_classes else self.target.mean_loss(prior[None]) / 4
        tolerance = max(0.004 * unit / scale, 1e-300)
        sums = table / scale
        stumps, intercept = assembly.step_stumps(self.table, sums, self.directions, tolerance)
        return Ensemble(stumps, intercept + prior / scale, scale, ending, prior, sums * scale)
