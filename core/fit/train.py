"""The one training entry point: a dataset and a recipe in, a model document out."""

import uuid
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from core.arrays import Floats
from core.errors import InvalidInputError
from core.fit import checks, describe, unseen
from core.fit.assembly import TraceRound
from core.fit.dataset import Dataset
from core.fit.folds import LONG_ROWS
from core.fit.learning import Learnt, learn
from core.fit.problem import Progress, between
from core.fit.residuals import residuals
from core.inspect.quality import Judged, baseline
from core.model.calendar import axis_name
from core.model.compile import Compiler
from core.model.document import FORMAT_VERSION, Model
from core.model.losses import Target
from core.model.recipe import Recipe
from core.model.record import Metrics

__all__ = ["Progress", "TraceRound", "Trained", "train"]

_FOLDS = (
    "a fifth of the rows, held out",
    *(f"{count} fifths of the rows, held out in turn" for count in ("two", "three", "four")),
    "five-fold cross-validation",
)


@dataclass(frozen=True)
class Trained:
    model: Model
    trace: list[TraceRound] | None


def train(data: Dataset, recipe: Recipe, progress: Progress = lambda share: None) -> Trained:
    """Fit a model. `progress` hears the share done each round, and may raise to stop the run."""
    recipe = Recipe(**{field: getattr(recipe, field) for field in Recipe.model_fields})
    checks.check(recipe, data)
    everything, tested = data, np.flatnonzero(False if data.test is None else data.test)
    if data.test is not None:
        if len(tested) in (0, len(data.target)):
            raise InvalidInputError(
                "The test column must be true in some rows, and false in others."
            )
        data = data.take(np.flatnonzero(~data.test))
    dated = data.time is not None or any(column.type == "date" for column in data.columns)
    model, trace = _fit(data, recipe, between(progress, 0, 0.55 if dated else 1))
    if len(tested):
        model = unseen.with_test_figures(model, data, everything.take(tested))
    if dated and (split := unseen.split_in_time(model, data)):
        earlier, _ = _fit(split.early, recipe, between(progress, 0.55, 1))
        model = unseen.with_later_figures(model, earlier, split)
    return Trained(model.model_copy(update={"fingerprint": Compiler(model).fingerprint()}), trace)


def _fit(
    data: Dataset, recipe: Recipe, progress: Progress
) -> tuple[Model, list[TraceRound] | None]:
    learnt = learn(data, recipe, progress)
    return _document(data, recipe, learnt), learnt.ensemble.trace


def _document(data: Dataset, recipe: Recipe, learnt: Learnt) -> Model:
    ensemble, problem = learnt.ensemble, learnt.ensemble.problem
    # Figures are reported under weights that average 1, so that they read as numbers of rows.
    target = replace(problem.target, weights=problem.target.weights / problem.target.weights.mean())
    threshold = 0.5 if recipe.threshold is None else recipe.threshold
    stored_threshold = threshold if target.loss.n_classes == 2 else None
    logits = ensemble.tables.logits(problem.binned)
    training, weighting = Judged(target, logits, stored_threshold), describe.weighting(recipe)
    held, errors = None, learnt.found
    if errors and not recipe.n_estimators:
        held = Judged(target.take(errors.rows), errors.logits, stored_threshold)
    folds = _FOLDS[len(errors.held) - 1] if errors else ""
    if len(target) >= LONG_ROWS:
        folds = "a twentieth of the rows, held out"
    metrics = Metrics(
        held_out=held and held.quality(folds + weighting),
        training=training.quality("the rows the model learnt from, which flatter it" + weighting),
        baseline=baseline(target, target),
    )
    _check_rate(recipe, target, logits)
    return Model(
        format_version=FORMAT_VERSION,
        id=uuid.uuid4().hex,
        created_at=datetime.now(UTC),
        task="classification" if data.classes else "regression",
        algorithm=checks.algorithm_for(recipe, data),
        loss=target.loss.name,
        target=data.target_name,
        classes=data.classes,
        features=[column.name for column in data.columns],
        feature_types={column.name: column.type for column in data.columns},
        pairs=[tuple(axis_name(s.feature, s.part) for s in grid.sides) for grid in ensemble.grids],
        exposure=recipe.exposure,
        threshold=stored_threshold,
        n_stumps=len(ensemble.stumps),
        columns=describe.features(
            problem.binned.columns, ensemble.edges(), problem.target, data.weights
        ),
        intercept=ensemble.intercept.tolist(),
        scale=ensemble.scale,
        non_negative=not data.classes and bool(data.target.min() >= 0),
        stumps=ensemble.stumps,
        grids=ensemble.grids,
        stop_reason=ensemble.stop_reason,
        metrics=metrics,
        warnings=learnt.warnings,
        recipe=recipe,
        learning_curve=learnt.curve,
        diagnostics=(held or training).diagnostics(
            "held_out" if held else "training", bool(weighting)
        ),
        score_shares=describe.score_shares(
            logits / ensemble.scale, data.weights, stored_threshold, ensemble.scale
        ),
        residuals=residuals(target.take(errors.rows), errors.logits)
        if errors and not data.classes
        else None,
        fingerprint="",
    )


def _check_rate(recipe: Recipe, target: Target, logits: Floats) -> None:
    """Steps longer than the best one can overshoot by more each round."""
    if (recipe.learning_rate or 1) > 1:
        guessing = np.broadcast_to(target.prior(), logits.shape)
        if target.mean_loss(logits) > target.mean_loss(guessing) * (1 + 1e-9):
            raise InvalidInputError(
                f"With learning_rate={recipe.learning_rate:g} the steps overshoot, and the model "
                "is worse than guessing; use 1 or less."
            )
