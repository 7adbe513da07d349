"""The one training entry point: a dataset and a recipe in, a model document out."""

import uuid
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from core.arrays import Floats, Ints
from core.errors import InvalidInputError, quoted
from core.fit import checks, describe
from core.fit.assembly import TraceRound
from core.fit.dataset import Dataset
from core.fit.folds import LONG_ROWS
from core.fit.learning import Learnt, learn, row_weights
from core.fit.problem import Progress, between
from core.inspect.contributions import Explainer
from core.inspect.quality import Judged, baseline
from core.model.calendar import axis_name
from core.model.compile import Compiler
from core.model.document import FORMAT_VERSION, Model
from core.model.losses import Target
from core.model.recipe import Recipe
from core.model.record import Metrics, Quality
from core.model.scorer import Scorer

__all__ = ["Progress", "TraceRound", "Trained", "train"]

_FOLDS = (
    "a fifth of the rows, held out",
    *(f"{count} fifths of the rows, held out in turn" for count in ("two", "three", "four")),
    "five-fold cross-validation",
)
_EARLY_SHARE = 0.8
_LEAST_LATER_ROWS = 10
# A date matters if it has this share of all the features' importance.
_MATTERS = 0.02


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
    figures, warnings = {}, model.warnings
    if len(tested):
        figures["test"] = _quality(model, everything.take(tested), "the test rows")
    if dated and (later := _later(model, data, between(progress, 0.55, 1))):
        figures["later"] = later
        warnings = [*_later_warnings(model, later), *warnings]
    update = {
        "metrics": model.metrics.model_copy(update=figures),
        "warnings": warnings,
        "fingerprint": Compiler(model).fingerprint(),
    }
    return Trained(model.model_copy(update=update), trace)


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
    training, weighting = Judged(target, logits, stored_threshold), _weighting(recipe)
    held, errors = None, learnt.found
    if errors and not recipe.n_estimators:
        held = Judged(target.take(errors.rows), errors.logits, stored_threshold)
    folds = _FOLDS[len(errors.held) - 1] if errors else ""
    if len(target) >= LONG_ROWS:
        folds = "a twentieth of the rows, held out"
    metrics = Metrics(
        held_out=held and held.quality(folds + weighting),
        training=training.quality("the rows the model learnt from, which flatter it" + weighting),
        baseline=baseline(target),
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
        residuals=describe.residuals(target.take(errors.rows), errors.logits)
        if errors and not data.classes
        else None,
        fingerprint="",
    )


def _weighting(recipe: Recipe) -> str:
    by = [quoted(recipe.weight)] * bool(recipe.weight) + ["class"] * bool(recipe.class_weight)
    return f", weighted by {' and '.join(by)}" if by else ""


def _check_rate(recipe: Recipe, target: Target, logits: Floats) -> None:
    """Steps longer than the best one can overshoot by more each round."""
    if (recipe.learning_rate or 1) > 1:
        guessing = np.broadcast_to(target.prior(), logits.shape)
        if target.mean_loss(logits) > target.mean_loss(guessing) * (1 + 1e-9):
            raise InvalidInputError(
                f"With learning_rate={recipe.learning_rate:g} the steps overshoot, and the model "
                "is worse than guessing; use 1 or less."
            )


def _quality(model: Model, rows: Dataset, basis: str) -> Quality:
    """On rows that the model has not seen, through the scorer."""
    scorer, values = Scorer(model), np.empty((len(model.inputs), len(rows.target)))
    for own, column in zip(values, rows.columns, strict=False):
        own[:] = column.read()
    if rows.exposure is not None:
        values[-1] = rows.exposure
    target = Target(rows.target, row_weights(rows, model.recipe), scorer.loss, rows.exposure)
    judged = Judged(target, scorer.logits(scorer.scores(values)), model.threshold)
    return judged.quality(basis + _weighting(model.recipe))


def _later(model: Model, data: Dataset, progress: Progress) -> Quality | None:
    """The same recipe, learnt on the earliest rows and tested on the rest."""
    name, times = model.recipe.time, data.time
    if times is None:
        importances = Explainer(Scorer(model)).importances
        dates = [j for j, column in enumerate(data.columns) if column.type == "date"]
        best = max(dates, key=importances.__getitem__)
        if importances[best] <= _MATTERS * importances.sum():
            return None
        name, times = data.columns[best].name, data.columns[best].read()
    early, late = _split_in_time(times)
    if min(len(early), len(late)) < _LEAST_LATER_ROWS or np.ptp(data.target[early]) == 0:
        if data.time is None:
            return None
        raise InvalidInputError(
            f"{quoted(name)} cannot order the rows: its earliest four fifths and the rest need "
            f"{_LEAST_LATER_ROWS} rows each, and the earliest more than one value of the target."
        )
    earlier, _ = _fit(data.take(early), model.recipe, progress)
    return _quality(
        earlier, data.take(late), f"the latest fifth of the rows by {quoted(name)}, learnt without"
    )


def _split_in_time(times: Floats) -> tuple[Ints, Ints]:
    """Rows of one time stay together, and those with none are in neither part."""
    distinct, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    shares = np.cumsum(counts)[:-1] / counts.sum()
    last = distinct[np.abs(shares - _EARLY_SHARE).argmin()] if len(shares) else np.inf
    return np.flatnonzero(times <= last), np.flatnonzero(times > last)


def _later_warnings(model: Model, later: Quality) -> list[str]:
    metric, words = ("log_loss", "log loss") if model.classes else ("rmse", "RMSE")
    at_random = model.metrics.held_out
    if not at_random or getattr(later, metric) <= 1.1 * getattr(at_random, metric):
        return []
    return [
        f"On later rows the {words} is {getattr(later, metric):,.4g}, against "
        f"{getattr(at_random, metric):,.4g} on rows held out at random; for rows yet to come, "
        "believe metrics.later."
    ]
