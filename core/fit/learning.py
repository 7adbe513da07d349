"""From typed columns to a fitted ensemble: bins, folds, and the learner that the recipe names."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.errors import listed, quoted
from core.fit import checks, fixed, tuning
from core.fit.adaboost import learner as adaboost
from core.fit.assembly import Ensemble
from core.fit.binning import Binned, Pooling, bin_dataset
from core.fit.dataset import Dataset
from core.fit.folds import assign_folds, can_search
from core.fit.holdout import Search
from core.fit.leakage import Giveaways, copies
from core.fit.newton import learner as newton
from core.fit.problem import Problem, Progress
from core.model.losses import Target
from core.model.recipe import Algorithm, Recipe
from core.model.record import CurvePoint

_RARE_ROWS = 10


@dataclass(frozen=True)
class Learnt:
    """`found` has logits for held-out rows, if any were held out."""

    ensemble: Ensemble
    curve: list[CurvePoint]
    found: Search | None
    warnings: list[str]


def learn(data: Dataset, recipe: Recipe, progress: Progress) -> Learnt:
    algorithm, losses = checks.algorithm_for(recipe, data), checks.losses_for(recipe, data)
    target = Target(data.target, row_weights(data, recipe), losses[0], data.exposure)
    problem = Problem(_bin(data, recipe, algorithm), target, recipe, data.weights)
    wanted = checks.pairs_for(recipe, algorithm, problem.binned, target.loss.n_outputs)
    folds, warnings = None, list[str]()
    if not recipe.n_estimators or wanted.most or recipe.few_steps or not data.classes:
        folds = _folds(problem, data.groups, warnings)
    giveaways = Giveaways(target)
    alone = giveaways.features(problem.binned)

    found: Search | None
    if folds is None or recipe.n_estimators:
        ensemble, curve, found = fixed.fit(problem, algorithm, folds, wanted, progress)
    else:
        if recipe.few_steps:
            ensemble, found = tuning.tune_steps(problem, algorithm, losses, folds, wanted, progress)
        elif algorithm == "adaboost":
            ensemble, found = tuning.tune_adaboost(problem, folds, wanted, progress)
        else:
            ensemble, found = tuning.tune_newton(problem, losses, folds, wanted, progress)
        curve = found.curve

    warnings[:0] = [
        f"{quoted(name)} alone gives the target away, in all or many rows; "
        "if it will not be known when you predict, ignore it."
        for name in alone
    ]
    if not alone and (two := giveaways.pair(ensemble.problem.binned, ensemble.tables)):
        warnings.append(
            f"The pair {listed(two)} gives the target away; "
            "if either will not be known when you predict, ignore it."
        )
    if not ensemble.grids and not any(getattr(stump, "feature", 1) for stump in ensemble.stumps):
        warnings.append(
            "No feature helps on its own, so the model gives every row the "
            f"{'base rate' if data.classes else 'mean'}."
        )
    return Learnt(ensemble, curve, found, warnings)


def row_weights(data: Dataset, recipe: Recipe) -> Floats:
    """Weights that add up to the rows' worth of evidence."""
    given = np.ones(len(data.target)) if data.weights is None else data.weights
    weights = given
    if data.weights is not None:
        weights = np.maximum(given / given.max(), 1e-200)
        # Whole weights are counts of rows, unless rows are held out, where each is still one row.
        counts = recipe.n_estimators and (given == np.rint(given)).all() and given.max() < 1e9
        weights = given if counts else weights * weights.sum() / np.square(weights).sum()
    if recipe.class_weight:
        mass = np.bincount(data.target, weights)
        weights = weights / mass[data.target] * mass.mean()
    return weights


def _bin(data: Dataset, recipe: Recipe, algorithm: Algorithm) -> Binned:
    pooling = (adaboost if algorithm == "adaboost" else newton).pooling(recipe, len(data.target))
    if recipe.few_steps:
        # Categories are merged by their effects, which a few rows would set by chance.
        pooling = Pooling(0, min(_RARE_ROWS, len(data.target) // 50 + 1))
    binned = bin_dataset(data, recipe, pooling, calendars=not recipe.few_steps)
    if not recipe.n_estimators:
        return binned
    # With no held-out rows to ask, a calendar part is used only if a pair names it.
    named = (
        {name for pair in recipe.pairs for name in pair} if isinstance(recipe.pairs, list) else ()
    )
    return Binned([column for column in binned.columns if not column.part or column.name in named])


def _folds(problem: Problem, groups: Ints | None, warnings: list[str]) -> Ints | None:
    """Each row's fold, or None if there are too few rows."""
    notes = []
    if groups is None and (groups := copies(problem.binned, problem.target)) is not None:
        notes.append(
            f"{len(groups) - groups.max() - 1:,} rows repeat another row in the columns used. All "
            "were learnt from, and copies were held out together so as not to flatter the model."
        )
    folds = assign_folds(problem.target, groups, problem.recipe.seed)
    if not can_search(folds):
        notes.append(
            f"There are too few rows{' or groups' * (groups is not None)} to hold any "
            f"out, so {fixed.DEFAULT_ROUNDS} rounds were run and quality on new rows is unknown."
        )
    warnings += [] if problem.recipe.n_estimators else notes
    return folds if can_search(folds) else None
