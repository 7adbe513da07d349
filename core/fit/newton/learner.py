"""How Newton boosting is run: its schedule, its average of fits, and how that becomes stumps."""

import math

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.fit import assembly, holdout
from core.fit.assembly import Ensemble
from core.fit.binning import Pooling
from core.fit.holdout import Schedule, Search
from core.fit.newton.booster import NewtonBoost
from core.fit.pairs.entry import PairEntry
from core.fit.problem import Problem, Progress, Tables
from core.model.recipe import Recipe
from core.model.record import CurvePoint

# Past this many cells, five folds cost more than they add, and one is held out instead.
CROSS_VALIDATION_CELLS = 1_000_000
# Differences in a logit below this, or in an amount below this share of its spread, are dropped.
_LOGIT_TOLERANCE, _AMOUNT_TOLERANCE = 0.004, 0.001
THOROUGH = Schedule(200, growth=1.0, reach=1.0, patience=4, overrun=2)
ROUGH = Schedule(60, growth=1.0, reach=1.0, patience=2, worthwhile=2e-3)


def pooling(recipe: Recipe, n_rows: int) -> Pooling:
    # Steps are shrunk by their evidence, so only a category of one row needs pooling.
    return Pooling(0, 1 if recipe.n_estimators or n_rows < 100 else 2)


def with_steps(problem: Problem) -> Schedule:
    calibrate = bool(problem.target.loss.n_classes)
    return Schedule(60, growth=1.0, reach=1.0, patience=3, calibrate=calibrate, worthwhile=2e-4)


def with_pairs(problem: Problem, entry: PairEntry) -> Schedule:
    # Amounts take shorter steps, and so more of them.
    sweeps, worthwhile = (50, 5e-4) if problem.target.loss.n_classes else (85, 2e-4)
    return Schedule(
        entry.first_sweep + sweeps,
        growth=1.0,
        reach=1.0,
        patience=3,
        calibrate=bool(problem.target.loss.n_classes),
        overrun=2,
        # Every named pair must have entered.
        first=entry.last_sweep if entry.named else entry.first_sweep + 1,
        worthwhile=worthwhile,
    )


def exactly(rounds: int) -> Schedule:
    return Schedule(rounds, growth=rounds, reach=1.0, patience=rounds, first=rounds)


def start(
    problem: Problem, held: list[Ints], entry: PairEntry | None = None, growing: bool = True
) -> NewtonBoost:
    """A fit without each of `held`. With an `entry`, each takes up pairs as it goes."""
    return NewtonBoost(problem, holdout.training_masks(len(problem.target), held), growing, entry)


def search(
    problem: Problem,
    held: list[Ints],
    entry: PairEntry | None,
    progress: Progress,
    schedule: Schedule = THOROUGH,
) -> Search:
    return holdout.search(start(problem, held, entry), problem, held, schedule, progress)


def refit(
    problem: Problem, rounds: int, entry: PairEntry | None, progress: Progress, growing: bool = True
) -> tuple[Tables, list[CurvePoint]]:
    """So many rounds on all rows, and the learning curve."""
    fits = NewtonBoost(problem, np.ones((1, len(problem.target)), bool), growing, entry)
    curve = holdout.run(fits, problem, rounds, progress)
    return fits.tables()[0], curve


def ensemble(problem: Problem, tables: Tables, ending: str) -> Ensemble:
    target = problem.target
    # As in AdaBoost, a two-class score is half the log-odds.
    scale = 2.0 if target.loss.n_classes == 2 else 1.0
    tolerance = _LOGIT_TOLERANCE / scale
    if not target.loss.n_classes:
        spread = math.sqrt(target.mean(np.square(target.values - target.mean(target.values))))
        # Under a log link a step is a share of the amount.
        spread /= (
            1 if target.loss.name == "squared" else max(target.mean(target.values), spread, 1e-300)
        )
        # A constant target has no spread, and leaves nothing but rounding to be learnt.
        tolerance = max(_AMOUNT_TOLERANCE * spread, 1e-13 * abs(tables.prior[0]), 1e-300)
    sums, grids, by_pair = tables.by_bin / scale, [], {}
    stumps, intercept = assembly.step_stumps(problem.binned, sums, tolerance)
    decimals = min(-math.floor(math.log10(tolerance)), 300)
    for pair, table in tables.by_pair.items():
        steps = np.round(table / scale, decimals).reshape(*pair.shape, -1) + 0.0
        lines = [
            _lines(steps.swapaxes(0, k)[: side.n_ordinary]) for k, side in enumerate(pair.sides)
        ]
        grids.append(assembly.grid(problem, pair, lines, steps))
        by_pair[pair] = steps.reshape(table.shape) * scale
    rounded = Tables(tables.prior, sums * scale, by_pair)
    return Ensemble(
        problem, stumps, grids, intercept + tables.prior / scale, scale, rounded, ending
    )


def _lines(steps: Floats) -> Bools:
    """Whether each row of a grid differs from the next."""
    return np.asarray((steps[1:] != steps[:-1]).any(axis=(1, 2)))
