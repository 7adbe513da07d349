"""The one training entry point: a dataset and a recipe in, a model document out."""

import uuid
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from core import parallel
from core.arrays import Floats, Ints
from core.errors import quoted
from core.fit import checks, describe, holdout
from core.fit.binning import BinnedTable, bin_table
from core.fit.dataset import Dataset
from core.fit.leakage import copies, giveaways
from core.fit.learners import (
    AdaBoostLearner,
    Ensemble,
    Learner,
    LogitBoostLearner,
    Progress,
    TraceRound,
)
from core.inspect.quality import Judged, baseline
from core.model.compile import Compiler
from core.model.document import FORMAT_VERSION, Model
from core.model.losses import Target, loss_named
from core.model.recipe import Recipe
from core.model.record import CurvePoint, Diagnostics, Metrics, Quality

# Up to this many rows, all five folds are needed for a steady estimate.
_CROSS_VALIDATION_ROWS = 5_000
_ROUNDS_UNCHECKED = 10
_BLOCK_ROWS = 16_384


@dataclass(frozen=True)
class Trained:
    model: Model
    trace: list[TraceRound] | None


def train(data: Dataset, recipe: Recipe, progress: Progress = lambda share: None) -> Trained:
    """Fit a model. `progress` hears the share done each round, and may raise to stop the run."""
    algorithm, directions = checks.algorithm_for(recipe, data), checks.directions(recipe, data)
    target = _target(data, recipe)
    kind = AdaBoostLearner if algorithm == "adaboost" else LogitBoostLearner
    table = bin_table(data, recipe.max_bins, *kind.category_pooling(recipe, len(target.values)))
    data = replace(data, columns=[binned.column for binned in table.columns])
    learner = kind(table, target, directions, recipe)
    warnings = [
        f"{quoted(name)} alone gives the target away, in all or many rows; "
        "if it will not be known when you predict, ignore it."
        for name in giveaways(table, target)
    ]

    groups, residuals = data.groups, None
    threshold = 0.5 if target.loss.n_classes == 2 else None
    if not recipe.n_estimators and groups is None and (groups := copies(table, target)) is not None:
        warnings.append(
            f"{len(groups) - groups.max() - 1:,} rows repeat another row in the columns used. All "
            "were learnt from, and copies were held out together so as not to flatter the model."
        )
    folds = None if recipe.n_estimators else holdout.assign_folds(target, groups, recipe.seed)
    if folds is not None and holdout.can_search(folds):
        found, curve, basis = _search(learner, folds, progress)
        ensemble = learner.final(found, lambda share: progress(0.6 + 0.4 * share))
        held_out = _judge(basis, target.take(found.rows), found.logits, "held_out")
        if not data.classes:
            residuals = describe.residuals(target.take(found.rows), found.logits)
    else:
        if folds is not None:
            warnings.append(
                f"There are too few rows{' or groups' * (groups is not None)} to hold any "
                f"out, so {_ROUNDS_UNCHECKED} rounds were run and quality on new rows is unknown."
            )
        ensemble, curve = learner.fixed(recipe.n_estimators or _ROUNDS_UNCHECKED, progress)
        held_out = None
    if all(stump.feature is None for stump in ensemble.stumps):
        warnings.append(
            "No feature helps on its own, so the model gives every row the "
            f"{'base rate' if data.classes else 'mean'}."
        )

    basis = "the rows the model learnt from, which flatter it"
    logits = _logits(table, ensemble)
    training = _judge(basis, target, logits, "training")
    model = Model(
        format_version=FORMAT_VERSION,
        id=uuid.uuid4().hex,
        created_at=datetime.now(UTC),
        task="classification" if data.classes else "regression",
        algorithm=algorithm,
        target=data.target_name,
        loss=target.loss.name,
        pairs=[],
        threshold=threshold,
        fingerprint="",
        score_shares=describe.score_shares(
            logits / ensemble.scale, data.weights, threshold, ensemble.scale
        ),
        residuals=residuals,
        classes=data.classes,
        features=[column.name for column in data.columns],
        feature_types={column.name: column.type for column in data.columns},
        n_stumps=len(ensemble.stumps),
        stop_reason=ensemble.stop_reason,
        metrics=Metrics(
            held_out=held_out and held_out[0],
            training=training[0],
            baseline=baseline(target),
        ),
        warnings=warnings,
        recipe=Recipe(**{field: getattr(recipe, field) for field in Recipe.model_fields}),
        columns=describe.features(
            table.columns,
            [
                ((s.feature, s.part), s.threshold)
                for s in ensemble.stumps
                if s.threshold is not None
            ],
            target,
            data.weights,
        ),
        learning_curve=curve,
        diagnostics=(held_out or training)[1],
        intercept=ensemble.intercept.tolist(),
        scale=ensemble.scale,
        stumps=ensemble.stumps,
    )
    return Trained(
        model.model_copy(update={"fingerprint": Compiler(model).fingerprint()}), ensemble.trace
    )


def _target(data: Dataset, recipe: Recipe) -> Target:
    """The target, with weights that add up to the rows' worth of evidence."""
    n_classes = len(data.classes or ())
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
    return Target(
        data.target, weights, loss_named("log_loss" if n_classes else "squared", n_classes, False)
    )


def _search(
    learner: Learner, folds: Ints, progress: Progress
) -> tuple[holdout.Search, list[CurvePoint], str]:
    large = learner.cells > learner.cross_validation_cells and len(folds) > _CROSS_VALIDATION_ROWS
    fits = learner.start([folds != fold for fold in range(1 if large else holdout.FOLDS)])
    schedule = learner.schedule()

    def tick(rounds: int) -> None:
        progress(0.6 * (rounds / schedule.max_rounds) ** 0.5)

    found, curve = holdout.search(fits, learner.table, learner.target, folds, schedule, tick)
    basis = "a fifth of the rows, held out" if large else "five-fold cross-validation"
    return found, curve, basis


def _judge(
    basis: str, target: Target, logits: Floats, kind: str
) -> tuple[Quality, Diagnostics | None]:
    judged = Judged(target, logits, 0.5)
    return judged.quality(basis), judged.diagnostics(kind, False)


def _logits(table: BinnedTable, ensemble: Ensemble) -> Floats:
    """The training rows' logits, from their bins."""
    used = {stump.feature for stump in ensemble.stumps}
    n_rows = len(table.columns[0].codes)

    def add_up(block: slice) -> Floats:
        logits = np.tile(ensemble.prior, (block.stop - block.start, 1))
        for binned, start in zip(table.columns, table.offsets, strict=False):
            codes = binned.codes[block] if binned.column.name in used else binned.codes[:1]
            logits += ensemble.table[start:].take(codes, axis=0)
        return logits

    blocks = parallel.blocks(n_rows, _BLOCK_ROWS)
    return np.concatenate(parallel.each(add_up, blocks, n_rows * len(used)))
