"""Figures on rows that a finished model has not seen: the caller's test rows, and later rows."""

from dataclasses import dataclass

import numpy as np

from core.errors import InvalidInputError, quoted
from core.fit.dataset import Dataset
from core.fit.describe import weighting
from core.fit.learning import row_weights
from core.fit.residuals import residuals
from core.inspect.contributions import Explainer
from core.inspect.quality import Judged, baseline
from core.model.document import Model
from core.model.losses import Target
from core.model.record import Quality
from core.model.scorer import Scorer

_EARLY_SHARE = 0.8
_LEAST_LATER_ROWS = 10
# A date matters if it has this share of all the features' importance.
_MATTERS = 0.02
# Later rows are clearly worse if their loss is this many times that of rows held out at random.
_CLEARLY_WORSE = 1.1


@dataclass(frozen=True)
class TimeSplit:
    """The earliest four fifths of the rows by the column `name`, and the rest."""

    name: str | None
    early: Dataset
    late: Dataset


def split_in_time(model: Model, data: Dataset) -> TimeSplit | None:
    """By the `time` column, or else by the most important date if that matters.

    Rows of one time stay together, and those with none are in neither part.
    """
    name, times = model.recipe.time, data.time
    if times is None:
        importances = Explainer(Scorer(model)).importances
        dates = [j for j, column in enumerate(data.columns) if column.type == "date"]
        best = max(dates, key=importances.__getitem__)
        if importances[best] <= _MATTERS * importances.sum():
            return None
        name, times = data.columns[best].name, data.columns[best].read()
    distinct, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    shares = np.cumsum(counts)[:-1] / counts.sum()
    last = distinct[np.abs(shares - _EARLY_SHARE).argmin()] if len(shares) else np.inf
    early, late = np.flatnonzero(times <= last), np.flatnonzero(times > last)
    if min(len(early), len(late)) >= _LEAST_LATER_ROWS and np.ptp(data.target[early]):
        return TimeSplit(name, data.take(early), data.take(late))
    if data.time is None:
        return None
    raise InvalidInputError(
        f"{quoted(name)} cannot order the rows: its earliest four fifths and the rest need "
        f"{_LEAST_LATER_ROWS} rows each, and the earliest more than one value of the target."
    )


def with_test_figures(model: Model, learnt: Dataset, tested: Dataset) -> Model:
    judged, guessing = _judged(model, learnt, tested)
    basis = f"the rows marked in {quoted(model.recipe.test)}{weighting(model.recipe)}"
    figures = {"test": judged.quality(basis), "test_baseline": guessing}
    return model.model_copy(update={"metrics": model.metrics.model_copy(update=figures)})


def with_later_figures(model: Model, earlier: Model, split: TimeSplit) -> Model:
    """`earlier` is the same recipe, learnt on the early rows. If it does clearly worse on the late
    ones than random rows suggest, the model says so, and takes its intervals from those errors."""
    judged, guessing = _judged(earlier, split.early, split.late)
    basis = f"the latest fifth by {quoted(split.name)}, for a model trained on the rest"
    later, at_random = judged.quality(basis + weighting(model.recipe)), model.metrics.held_out
    figures = {"later": later, "later_baseline": guessing}
    update: dict[str, object] = {"metrics": model.metrics.model_copy(update=figures)}
    metric, words = ("log_loss", "log loss") if model.classes else ("rmse", "RMSE")
    if at_random and getattr(later, metric) > _CLEARLY_WORSE * getattr(at_random, metric):
        update["warnings"] = [
            f"On later rows the {words} is {getattr(later, metric):,.4g}, against "
            f"{getattr(at_random, metric):,.4g} on rows held out at random; for rows yet to come, "
            "believe metrics.later.",
            *model.warnings,
        ]
        if not model.classes:
            update["residuals"] = residuals(judged.target, judged.logits, either_way=True)
    return model.model_copy(update=update)


def _judged(model: Model, learnt: Dataset, unseen: Dataset) -> tuple[Judged, Quality]:
    """The `unseen` rows through the scorer, and their baseline."""
    scorer, values = Scorer(model), np.empty((len(model.inputs), len(unseen.target)))
    for own, column, feature in zip(values, unseen.columns, model.columns, strict=False):
        own[:] = column.read()
        if feature.categories:
            # A category that only these rows have is unseen, as it would be in a request.
            own[np.isin(own, np.flatnonzero(np.equal(feature.shares, 0)))] = len(feature.categories)
    if unseen.exposure is not None:
        values[-1] = unseen.exposure
    known, target = (
        Target(rows.target, row_weights(rows, model.recipe), scorer.loss, rows.exposure)
        for rows in (learnt, unseen)
    )
    judged = Judged(target, scorer.logits(scorer.scores(values)), model.threshold)
    return judged, baseline(known, target)
