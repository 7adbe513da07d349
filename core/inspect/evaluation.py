"""A model against a labelled table: overall, by threshold, by segment, and beside another."""

from typing import Literal

import numpy as np
from pydantic import Field

from core.arrays import Floats, Ints, sum_by
from core.inspect.quality import Judged
from core.model.fields import Frozen
from core.model.labels import Label
from core.model.losses import Target
from core.model.record import CalibrationBin, Gain, Quality, Rows
from core.model.scorer import Scorer, labels

_STAGES = 50
_THRESHOLDS = [0.01, 0.02, *(step / 20 for step in range(1, 20))]
_NORMAL_95 = 1.959963984540054


class ClassQuality(Frozen):
    label: Label
    rows: Rows
    precision: float | None
    recall: float | None
    f1: float | None


class Stage(Frozen):
    n_estimators: int
    accuracy: float
    log_loss: float


class AtThreshold(Frozen):
    threshold: float
    precision: float | None
    recall: float | None
    flagged: float = Field(description="The share of rows that get the positive label.")


class Segment(Quality):
    """The rows with one value of the column `by`."""

    value: str | None
    share: float
    predicted: float | None = Field(
        description="The mean probability of being positive, or amount."
    )
    observed: float | None = Field(description="The share that is positive, or the mean amount.")
    flagged: float | None = Field(description="Two classes: the share labelled positive.")


class Comparison(Frozen):
    """This model's loss less the other's, row by row. Below zero, this one is better."""

    against: str = Field(description="The other model's id.")
    metric: Literal["log_loss", "squared_error", "deviance"]
    loss: float
    other_loss: float
    difference: float
    interval: tuple[float, float] = Field(description="The difference's 95% interval.")
    verdict: Literal["better", "worse", "no clear difference"]


class Evaluation(Quality):
    """A model against a labelled table. What does not apply to its task is null or absent."""

    classes: list[Label] | None = None
    confusion_matrix: list[list[Rows]] | None = Field(
        None, description="A row for each true class, a column for each predicted one."
    )
    per_class: list[ClassQuality] | None = None
    calibration: list[CalibrationBin] | None = None
    gains: list[Gain] | None = None
    thresholds: list[AtThreshold] | None = None
    staged: list[Stage] | None = Field(None, description="AdaBoost: quality by number of stumps.")


def evaluate(scorer: Scorer, judged: Judged, basis: str, slots: Ints | None) -> Evaluation:
    """With the rows' `slots`, an AdaBoost model is also judged stage by stage."""
    model, quality = scorer.model, dict(judged.quality(basis))
    if not model.classes:
        return Evaluation(**quality, calibration=judged.calibration())
    matrix = judged.confusion_matrix()
    return Evaluation(
        **quality,
        classes=model.classes,
        confusion_matrix=matrix,
        per_class=[_class_quality(k, label, matrix) for k, label in enumerate(model.classes)],
        calibration=judged.calibration(),
        gains=judged.ranking.gains() if judged.ranking else None,
        thresholds=_thresholds(judged) if len(model.classes) == 2 else None,
        staged=None if slots is None else _staged(scorer, slots, judged),
    )


def segments(judged: Judged, codes: Ints, names: list[str | None], basis: str) -> list[Segment]:
    """`codes` gives each row's position among `names`. The largest segment comes first."""
    order, found = np.argsort(codes, kind="stable"), []
    sizes = np.bincount(codes, minlength=len(names))
    for name, rows in zip(names, np.split(order, np.cumsum(sizes)[:-1]), strict=True):
        if len(rows):
            target = judged.target.take(rows)
            own, single = (
                Judged(target, judged.logits[rows], judged.threshold),
                target.loss.n_outputs == 1,
            )
            found.append(
                Segment(
                    **dict(own.quality(basis)),
                    value=name,
                    share=target.weights.sum() / judged.target.weights.sum(),
                    predicted=target.mean(own.predictions[:, -1]) if single else None,
                    observed=target.mean(target.values) if single else None,
                    flagged=target.mean(own.labels()) if target.loss.n_classes == 2 else None,
                )
            )
    return sorted(found, key=lambda segment: -segment.share)


def compare(target: Target, ours: Floats, theirs: Floats, against: str) -> Comparison:
    """From each row's loss under either model."""
    differences, rows = ours - theirs, len(target)
    difference = target.mean(differences)
    margin = _NORMAL_95 * target.standard_error(differences)
    clear = abs(difference) > margin and rows > 1
    return Comparison(
        against=against,
        metric=target.loss.metric.replace("rmse", "squared_error"),
        loss=target.mean(ours),
        other_loss=target.mean(theirs),
        difference=difference,
        interval=(difference - margin, difference + margin),
        verdict=("better" if difference < 0 else "worse") if clear else "no clear difference",
    )


def _thresholds(judged: Judged) -> list[AtThreshold]:
    target = judged.target
    thresholds = sorted({*_THRESHOLDS, judged.threshold or 0.0})
    passed = np.searchsorted(thresholds, judged.predictions[:, 1], "right")
    # Summed from the top: entry k + 1 has the rows at or above threshold k.
    flagged, found = (
        np.cumsum(sum_by(passed, weights, len(thresholds) + 1)[::-1])[::-1]
        for weights in (target.weights, target.weights * target.values)
    )
    return [
        AtThreshold(
            threshold=threshold,
            precision=found[k] / flagged[k] if flagged[k] else None,
            recall=found[k] / found[0] if found[0] else None,
            flagged=flagged[k] / flagged[0],
        )
        for k, threshold in enumerate(thresholds, 1)
    ]


def _staged(scorer: Scorer, slots: Ints, judged: Judged) -> list[Stage]:
    """Every count of stumps up to 50; for a larger model, 50 or fewer counts spread over it."""
    total, target = scorer.n_stumps, judged.target
    counts = range(1, total + 1) if total <= _STAGES else np.geomspace(1, total, _STAGES).round()
    stages = []
    for count, scores in scorer.staged_scores(slots, sorted(set(map(int, counts)))):
        logits = scores * scorer.model.scale
        guesses = labels(logits, target.predictions(logits), judged.threshold)
        accuracy, log_loss = target.mean(guesses == target.values), target.mean_loss(logits)
        stages.append(Stage(n_estimators=count, accuracy=accuracy, log_loss=log_loss))
    return stages


def _class_quality(k: int, label: Label, matrix: list[list[int | float]]) -> ClassQuality:
    right, actual, guessed = matrix[k][k], sum(matrix[k]), sum(row[k] for row in matrix)
    return ClassQuality(
        label=label,
        rows=actual,
        precision=right / guessed if guessed else None,
        recall=right / actual if actual else None,
        f1=2 * right / (guessed + actual) if guessed + actual else None,
    )
