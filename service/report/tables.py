"""The report's figures and tables, as rows of text."""

from dataclasses import dataclass
from heapq import nlargest

import numpy as np

from core.errors import quoted
from core.model.document import Model
from core.model.notation import value_text
from core.model.record import Diagnostics
from core.model.stumps import StepStump, VoteStump
from service.report.text import amount, legible, percent

_STUMPS = 8
_MATRIX_CLASSES = 26
_METRICS = {
    "accuracy": "Accuracy",
    "auc": "AUC",
    "log_loss": "Log loss",
    "rmse": "RMSE",
    "mae": "Mean absolute error",
    "r2": "R²",
}


@dataclass(frozen=True)
class Score:
    name: str
    value: str
    training: str | None
    baseline: str | None


@dataclass(frozen=True)
class Matrix:
    """Each cell is a count and its share of the true class."""

    names: list[str]
    rows: list[list[tuple[int, float]]]


@dataclass(frozen=True)
class Rule:
    feature: str
    condition: str
    effect: str
    stump: VoteStump | StepStump


def scores(model: Model) -> list[Score]:
    """The held-out figures, or failing those the training ones, beside what they compare with."""
    metrics = model.metrics
    columns = metrics.held_out or metrics.training, metrics.held_out and metrics.training
    found = []
    for field, name in _METRICS.items():
        value, training, baseline = (
            _metric(field, getattr(quality, field, None))
            for quality in (*columns, metrics.baseline)
        )
        if value:
            found.append(Score(name, value, training, baseline))
    return found


def _metric(field: str, value: float | None) -> str | None:
    if value is None:
        return None
    if field == "accuracy":
        return percent(value)
    return amount(value) if field in ("rmse", "mae") or abs(value) > 100 else f"{value:z.3f}"


def matrix(model: Model, diagnostics: Diagnostics) -> Matrix:
    """Of very many classes, those with the most mistakes."""
    counts = diagnostics.confusion_matrix
    worst = sorted(range(len(counts)), key=lambda k: counts[k][k] - sum(counts[k]))
    shown = sorted(worst[:_MATRIX_CLASSES])
    return Matrix(
        [legible((model.classes or [])[k], 20) for k in shown],
        [[(counts[k][j], counts[k][j] / (sum(counts[k]) or 1)) for j in shown] for k in shown],
    )


def rules(model: Model) -> list[Rule]:
    """The first votes or the largest steps, each as what it does to the rows above its split."""
    stumps = model.stumps[:_STUMPS]
    if steps := [stump for stump in model.stumps if isinstance(stump, StepStump)]:
        stumps = nlargest(_STUMPS, steps, key=lambda stump: max(map(abs, stump.step)))
    return [
        Rule(
            "" if stump.feature is None else legible(stump.feature, 40),
            _condition(model, stump),
            _effect(model, stump),
            stump,
        )
        for stump in map(_plainest, stumps)
    ]


def _plainest(stump: VoteStump | StepStump) -> VoteStump | StepStump:
    """A vote whose condition no row meets reads better as the opposite vote, cast always."""
    splits = stump.threshold is not None or stump.categories or stump.missing == "above"
    if splits or stump.feature is None or not isinstance(stump, VoteStump):
        return stump
    polarity = np.negative(stump.polarity).tolist()
    return VoteStump(feature=None, polarity=polarity, alpha=stump.alpha, error=stump.error)


def _condition(model: Model, stump: VoteStump | StepStump) -> str:
    if stump.feature is None:
        return "always"
    gaps = ", or is missing" if stump.missing == "above" else ""
    if stump.threshold is not None:
        feature = model.columns[model.features.index(stump.feature)]
        word = "is after" if feature.type == "date" else "is above"
        return f"{word} {value_text(feature, stump.threshold)}{gaps}"
    if stump.categories:
        return f"is {_few([quoted(legible(name)) for name in stump.categories], 'or')}{gaps}"
    return "is missing" if gaps else "never"


def _effect(model: Model, stump: VoteStump | StepStump) -> str:
    amounts = np.ravel(stump.polarity if isinstance(stump, VoteStump) else stump.step)
    names = [legible(label, 20) for label in model.classes or []]
    if isinstance(stump, VoteStump):
        if len(amounts) == 1:
            return names[int(amounts[0] > 0)]
        if (amounts > 0).all():
            return "all classes"
        return _few([name for name, vote in zip(names, amounts, strict=True) if vote > 0], "and")
    k = int(np.abs(amounts).argmax())
    size = f"{'+' if amounts[k] >= 0 else '−'}{amount(abs(amounts[k]))}"
    return f"{size} to {names[k if len(amounts) > 1 else 1]}" if names else size


def _few(names: list[str], joint: str) -> str:
    if len(names) > 4:
        names = [*names[:3], f"{len(names) - 3:,} more"]
    if len(names) < 2:
        return names[0] if names else "no class"
    return f"{', '.join(names[:-1])} {joint} {names[-1]}"
