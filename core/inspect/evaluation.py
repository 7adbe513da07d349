"""Quality figures for scores against known targets."""

import numpy as np
from pydantic import Field

from core.arrays import Floats, Ints
from core.model.document import CalibrationBin, Quality
from core.model.fields import Frozen
from core.model.labels import Label
from core.model.losses import Target, probabilities
from core.model.scorer import Scorer, labels

_STAGES = 50


class ClassQuality(Frozen):
    label: Label
    rows: int
    precision: float | None
    recall: float | None
    f1: float | None


class Stage(Frozen):
    n_estimators: int
    accuracy: float
    log_loss: float


class Evaluation(Quality):
    """A model against a labelled table. Regression has only `rmse`, `mae` and `r2`."""

    classes: list[Label] | None = None
    confusion_matrix: list[list[int]] | None = Field(
        None, description="A row for each true class, a column for each predicted one."
    )
    per_class: list[ClassQuality] | None = None
    calibration: list[CalibrationBin] | None = None
    staged: list[Stage] | None = Field(None, description="AdaBoost: quality by number of stumps.")


def quality(basis: str, target: Target, logits: Floats, guesses: Ints | None = None) -> Quality:
    """Weighted figures. The AUC of many classes is the mean of each class against the rest."""
    rows, loss = len(logits), target.loss(logits)
    if not target.n_classes:
        spread = target.loss(target.prior()[None])
        mae = target.mean(np.abs(logits[:, 0] - target.values))
        r2 = 1 - min(loss / spread, 1e100) ** 2 if spread else None
        return Quality(basis=basis, rows=rows, rmse=loss, mae=mae, r2=r2)
    ranks = logits if target.n_classes == 2 else probabilities(logits)
    classes = range(target.n_classes)[-target.n_outputs :]
    areas = [
        _auc(r, target.values == k, target.weights) for r, k in zip(ranks.T, classes, strict=True)
    ]
    known = [area for area in areas if area is not None]
    return Quality(
        basis=basis,
        rows=rows,
        accuracy=target.mean((labels(logits) if guesses is None else guesses) == target.values),
        log_loss=loss,
        auc=sum(known) / len(known) if known else None,
    )


def baseline(target: Target) -> Quality:
    """The quality of knowing no feature."""
    if not target.n_classes:
        logits = np.broadcast_to(target.prior(), (len(target.values), 1))
        return quality("always guessing the mean", target, logits)
    shares = target.class_mass() / target.weights.sum()
    return Quality(
        basis="always guessing the majority",
        rows=len(target.values),
        accuracy=shares.max(),
        log_loss=-(shares * np.log(np.maximum(shares, 1e-300))).sum(),
        auc=0.5,
    )


def confusion_matrix(target: Target, guesses: Ints) -> list[list[int]]:
    size = target.n_classes
    counts = np.bincount(target.values * size + guesses, minlength=size * size)
    matrix: list[list[int]] = counts.reshape(size, size).tolist()
    return matrix


def calibration(target: Target, chances: Floats) -> list[CalibrationBin]:
    """Ten equal ranges of the positive class's probability; with more classes, of the label's."""
    if target.n_classes == 2:
        given, came_true = chances[:, 1], target.values == 1
    else:
        given, came_true = chances.max(axis=1), chances.argmax(axis=1) == target.values
    tenths = np.minimum(given * 10, 9).astype(np.intp)
    mass, said, seen = (np.bincount(tenths, target.weights * x, 10) for x in (1, given, came_true))
    return [
        CalibrationBin(predicted=p / m, observed=o / m, share=m / mass.sum())
        for m, p, o in zip(mass, said, seen, strict=True)
        if m
    ]


def evaluate(scorer: Scorer, values: Floats, target: Target, threshold: float | None) -> Evaluation:
    model, basis = scorer.model, "the table sent"
    scores = scorer.scores(values)
    if not model.classes:
        return Evaluation(**dict(quality(basis, target, scores)))
    guesses, chances = scorer.classify(scores, threshold)
    matrix = confusion_matrix(target, guesses)
    return Evaluation(
        **dict(quality(basis, target, scores * model.scale, guesses)),
        classes=model.classes,
        confusion_matrix=matrix,
        per_class=[_class_quality(k, label, matrix) for k, label in enumerate(model.classes)],
        calibration=calibration(target, chances),
        staged=_staged(scorer, values, target, threshold)
        if model.algorithm == "adaboost"
        else None,
    )


def _staged(scorer: Scorer, values: Floats, target: Target, threshold: float | None) -> list[Stage]:
    """Every count of stumps up to 50; for a larger model, 50 or fewer counts spread over it."""
    total = scorer.n_stumps
    counts = range(1, total + 1) if total <= _STAGES else np.geomspace(1, total, _STAGES).round()
    stages = []
    for count, scores in scorer.staged_scores(values, sorted(set(map(int, counts)))):
        accuracy = target.mean(scorer.classify(scores, threshold)[0] == target.values)
        log_loss = target.loss(scores * scorer.model.scale)
        stages.append(Stage(n_estimators=count, accuracy=accuracy, log_loss=log_loss))
    return stages


def _class_quality(k: int, label: Label, matrix: list[list[int]]) -> ClassQuality:
    right, actual, guessed = matrix[k][k], sum(matrix[k]), sum(row[k] for row in matrix)
    return ClassQuality(
        label=label,
        rows=actual,
        precision=right / guessed if guessed else None,
        recall=right / actual if actual else None,
        f1=2 * right / (guessed + actual) if guessed + actual else None,
    )


def _auc(ranks: Floats, positive: np.ndarray, weights: Floats) -> float | None:
    order = np.argsort(ranks)
    ties = np.flatnonzero(np.diff(ranks[order], prepend=-np.inf))
    ups = np.add.reduceat((weights * positive)[order], ties)
    downs = np.add.reduceat((weights * ~positive)[order], ties)
    if not (ups.sum() and downs.sum()):
        return None
    return min(1.0, float((ups / ups.sum() * (np.cumsum(downs) - downs / 2)).sum() / downs.sum()))
