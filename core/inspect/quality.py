"""Quality figures for logits against known targets. All of them obey the rows' weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Bools, Floats, Ints, sum_by
from core.model.losses import SquaredLoss, Target
from core.model.record import CalibrationBin, Diagnostics, Gain, Quality
from core.model.scorer import labels

_ROC_POINTS = 60


@dataclass(frozen=True)
class Ranking:
    """The weight of all positive and all negative rows down to each distinct score, from 0 on."""

    positives: Floats
    negatives: Floats

    @classmethod
    def of(cls, scores: Floats, positive: Bools, weights: Floats) -> "Ranking | None":
        """None unless there are rows of both kinds."""
        order = np.argsort(-scores)
        ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
        weights, positive = weights[order], positive[order]
        ups, downs = (np.append(0, np.cumsum(weights * is_)[ends]) for is_ in (positive, ~positive))
        return cls(ups, downs) if ups[-1] and downs[-1] else None

    def rates(self) -> tuple[Floats, Floats]:
        """The ROC curve: false and true positive rates."""
        return self.negatives / self.negatives[-1], self.positives / self.positives[-1]

    def auc(self) -> float:
        false, true = self.rates()
        return min(1.0, float(np.trapezoid(true, false)))

    def ks(self) -> float:
        return float(np.abs(np.subtract(*self.rates())).max())

    def roc(self) -> list[tuple[float, float]]:
        """Points spread evenly along the curve."""
        false, true = self.rates()
        at = np.unique(np.searchsorted(false + true, np.linspace(0, 2, _ROC_POINTS)))
        return list(zip(false[at].round(4).tolist(), true[at].round(4).tolist(), strict=True))

    def gains(self) -> list[Gain]:
        everyone, shares = self.positives + self.negatives, np.arange(11) / 10
        captured = np.interp(shares, everyone / everyone[-1], self.rates()[1])
        lifts, rate = np.diff(captured) * 10, self.positives[-1] / everyone[-1]
        return [
            Gain(share=share, rate=lift * rate, lift=lift, captured=so_far)
            for share, lift, so_far in zip(shares[1:], lifts, captured[1:], strict=True)
        ]


class Judged:
    """A model's logits for some rows, beside the truth. `threshold` is for two classes."""

    def __init__(self, target: Target, logits: Floats, threshold: float | None) -> None:
        self.target, self.logits, self.threshold = target, logits, threshold
        self.predictions = target.predictions(logits)
        self.rankings: list[Ranking] = []
        if target.loss.n_classes:
            scores = logits if logits.shape[1] == 1 else self.predictions
            by_class = zip(scores.T, target.observed().T, strict=True)
            found = (Ranking.of(own, positive, target.weights) for own, positive in by_class)
            self.rankings = list(filter(None, found))
        # Of the positive class, where there are two and both occur.
        self.ranking = self.rankings[0] if self.rankings and logits.shape[1] == 1 else None

    def labels(self) -> Ints:
        return labels(self.logits, self.predictions, self.threshold)

    def quality(self, basis: str) -> Quality:
        """The AUC of many classes is the mean of each class against the rest."""
        target = self.target
        figures: dict[str, float | None] = {target.loss.metric: target.mean_loss(self.logits)}
        if target.loss.n_classes:
            figures["accuracy"] = target.mean(self.labels() == target.values)
            if self.rankings:
                figures["auc"] = sum(r.auc() for r in self.rankings) / len(self.rankings)
            if self.ranking:
                figures |= {"gini": 2 * self.ranking.auc() - 1, "ks": self.ranking.ks()}
        else:
            amounts = Target(target.values, target.weights, SquaredLoss())
            rmse, spread = map(amounts.mean_loss, (self.predictions, amounts.prior()[None]))
            figures["rmse"] = rmse
            figures["mae"] = target.mean(np.abs(self.predictions[:, 0] - target.values))
            figures["r2"] = 1 - min(rmse / spread, 1e100) ** 2 if spread else None
        return Quality(basis=basis, rows=len(target), **figures)

    def confusion_matrix(self) -> list[list[int | float]]:
        """Whole numbers where the weights allow."""
        size = self.target.loss.n_classes
        cells = sum_by(self.target.values * size + self.labels(), self.target.weights, size * size)
        whole = (cells == np.rint(cells)).all() and cells.max() < 2**53
        matrix: NDArray[Any] = cells.astype(np.int64) if whole else cells
        return list(matrix.reshape(size, size).tolist())

    def calibration(self) -> list[CalibrationBin]:
        """By ten equal ranges of the positive class's probability or, with more classes, the
        label's; for amounts, by twentieths of the rows."""
        target, given = self.target, self.predictions[:, -1]
        came_true = target.observed()[:, 0]
        if target.loss.n_classes > 2:
            given, came_true = self.predictions.max(axis=1), self.labels() == target.values
        if target.loss.n_classes:
            bins = np.minimum(given * 10, 9).astype(np.intp)
        else:
            bins = np.quantile(given, np.arange(1, 20) / 20).searchsorted(given)
        mass, said, seen = (sum_by(bins, target.weights * x) for x in (1, given, came_true))
        return [
            CalibrationBin(predicted=p / m, observed=o / m, share=m / mass.sum())
            for m, p, o in zip(mass, said, seen, strict=True)
            if m
        ]

    def diagnostics(self, basis: str, weighted: bool) -> Diagnostics:
        return Diagnostics(
            basis=basis,
            weighted=weighted,
            confusion_matrix=self.confusion_matrix() if self.target.loss.n_classes else [],
            calibration=self.calibration(),
            roc=self.ranking.roc() if self.ranking else [],
            gains=self.ranking.gains() if self.ranking else [],
        )


def baseline(learnt: Target, target: Target) -> Quality:
    """The quality on `target` of knowing no feature, only the target of the `learnt` rows."""
    if not target.loss.n_classes:
        logits = np.broadcast_to(learnt.prior(), (len(target), 1))
        return Judged(target, logits, None).quality("always guessing the mean")
    guessed, shares = (rows.class_mass() / rows.weights.sum() for rows in (learnt, target))
    return Quality(
        basis="always guessing the majority",
        rows=len(target),
        accuracy=shares[guessed.argmax()],
        log_loss=-(shares * np.log(np.maximum(guessed, 1e-12))).sum(),
        auc=0.5,
    )
