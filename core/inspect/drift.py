"""Compares rows with the training distribution in a model, from counts alone.

The population stability index of expected shares e and actual shares a is Σ (a - e) ln(a / e).
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from core.arrays import Floats, Ints, sum_by
from core.model.axes import Axis
from core.model.fields import Frozen, absent
from core.model.record import ScoreShares
from core.model.scorer import Scorer, Slots

Verdict = Literal["stable", "moderate", "significant"]
# The rows in each slot of a model, and then in each bin of its score. Counts add up.
Counts = NDArray[np.int64]

FEW_ROWS = 100

_SEVERITY: list[Verdict] = ["stable", "moderate", "significant"]
_MODERATE, _SIGNIFICANT = 0.1, 0.25
_GROUPS = 10
_RARE = 0.02
_FLOOR = 1e-4
# A share of positive labels has moved if its odds are this many times what they were, or as few.
_ODDS_RATIO = 1.5


class Shift(Frozen):
    psi: float = Field(description="Population stability index against the training rows.")
    verdict: Verdict = Field(
        description="Past 0.1 is moderate and past 0.25 significant, beyond what chance explains."
    )


class FeatureDrift(Shift):
    feature: str
    missing_rate: float
    training_missing_rate: float
    unseen_rate: float
    out_of_range: float = Field(description="The share of values outside the training range.")


class ScoreDrift(Shift):
    """With two classes it is also moderate once the odds of a positive label move by half."""

    positive_rate: float | None = absent()
    training_positive_rate: float | None = absent()


class Drift(Frozen):
    rows: int
    verdict: Verdict
    summary: str
    score: ScoreDrift | None = Field(description="Null if the model has no record of its scores.")
    features: list[FeatureDrift] = Field(description="Worst first.")


def no_counts(scorer: Scorer) -> Counts:
    scores = scorer.model.score_shares
    return np.zeros(scorer.locator.offsets[-1] + (len(scores.shares) if scores else 0), np.int64)


def count(scorer: Scorer, slots: Slots, scores: Floats, into: Counts) -> None:
    """Add scored rows to the counts."""
    np.add.at(into, slots.ravel(), 1)
    if recorded := scorer.model.score_shares:
        np.add.at(into[-len(recorded.shares) :], score_bins(scorer.score_edges, scores), 1)


def score_bins(edges: Floats, scores: Floats) -> Ints:
    """Each row's range of scores or, with many classes, its label."""
    bins: Ints = edges.searchsorted(scores[:, 0]) if scores.shape[1] == 1 else scores.argmax(axis=1)
    return bins


def rows_counted(scorer: Scorer, counts: Counts) -> int:
    return int(counts[scorer.spans[0]].sum())


def drift(scorer: Scorer, counts: Counts) -> Drift:
    """`counts` must hold at least one row."""
    model, rows = scorer.model, rows_counted(scorer, counts)
    sizes, shares = (rows, max(1, model.metrics.baseline.rows)), counts / rows
    own = zip(scorer.axes[: len(model.columns)], scorer.spans, strict=False)
    features = [_feature_drift(axis, shares[span], sizes) for axis, span in own]
    features.sort(key=lambda f: (_SEVERITY.index(f.verdict), f.psi), reverse=True)
    moved = sum(feature.verdict != "stable" for feature in features)
    summary = (
        f"{moved} of {len(features)} features have shifted since training, "
        f"most of all {features[0].feature}."
        if moved
        else "No feature has shifted noticeably since training."
    )
    score, verdict = None, features[0].verdict
    if recorded := model.score_shares:
        score = _score_drift(scorer, recorded, shares[-len(recorded.shares) :], sizes)
        verdict = max(verdict, score.verdict, key=_SEVERITY.index)
        summary += " The model's predictions have shifted." * (score.verdict != "stable")
    if rows < FEW_ROWS:
        summary += f" With under {FEW_ROWS} rows, only a large shift can show."
    return Drift(rows=rows, verdict=verdict, summary=summary, score=score, features=features)


def _feature_drift(axis: Axis, by_slot: Floats, sizes: tuple[int, int]) -> FeatureDrift:
    below, above = axis.outside()
    outside = np.array([by_slot[below].sum(), by_slot[above].sum()])
    now = sum_by(axis.bin_of_slot, np.where(below | above, 0, by_slot), len(axis.shares))
    # Time goes on, so dates after those of training are no drift: they count as training's did.
    later = outside[1] * (axis.feature.type == "date")
    strays = outside - (0, later)
    # One fresh value in n + 1 lies past the greatest of n, unless many of them are tied there.
    by_chance = np.minimum(strays, 1 / (sizes[1] + 1))

    def against(then: Floats) -> Shift:
        groups, ordinary = _groups(axis, then), then * (np.arange(len(then)) < axis.n_ordinary)
        expected = sum_by(groups, then)
        actual = sum_by(groups, now + later * ordinary / (ordinary.sum() or 1))
        return _shift(np.append(expected, by_chance), np.append(actual, strays), sizes)

    # Weights may count rows or only stress them, so new rows may be like either.
    unweighted = [axis.by_bin(axis.bins.row_shares)] if axis.bins.row_shares else []
    then = min([axis.shares, *unweighted], key=lambda shares: against(shares).psi)
    return FeatureDrift(
        **dict(against(then)),
        feature=axis.name,
        missing_rate=now[axis.missing],
        training_missing_rate=then[axis.missing],
        unseen_rate=0.0 if axis.unseen is None else now[axis.unseen],
        out_of_range=outside.sum(),
    )


def _groups(axis: Axis, shares: Floats) -> Ints:
    """Fine bins would make sampling noise look like drift: compare tenths, or common categories."""
    known, groups = shares[: axis.n_ordinary], np.arange(axis.n_ordinary)
    if axis.categories:
        groups = np.where(known >= _RARE, groups, len(known))
    elif len(known) > _GROUPS:
        groups = ((np.cumsum(known) - known / 2) * _GROUPS).astype(np.intp)
    return np.append(groups, groups.max() + 1 + np.arange(len(shares) - len(known)))


def _score_drift(
    scorer: Scorer, recorded: ScoreShares, now: Floats, sizes: tuple[int, int]
) -> ScoreDrift:
    references = [np.array(shares) for shares in (recorded.shares, recorded.row_shares) if shares]
    then = min(references, key=lambda shares: _shift(shares, now, sizes).psi)
    shift, threshold = _shift(then, now, sizes), scorer.model.threshold
    if threshold is None:
        return ScoreDrift(**dict(shift))
    # One edge is where the label changes.
    positive = np.append(-np.inf, recorded.edges) >= label_edge(threshold, scorer.model.scale)
    before, after = (float(np.clip(shares[positive].sum(), 0, 1)) for shares in (then, now))
    by_label = _shift(np.array([1 - before, before]), np.array([1 - after, after]), sizes, 0.0)
    # Of two bins, the index is the change in share times the logarithm of the odds ratio.
    far = by_label.psi > abs(after - before) * math.log(_ODDS_RATIO)
    moved: Verdict = "moderate" if far and by_label.verdict != "stable" else "stable"
    return ScoreDrift(
        psi=shift.psi,
        verdict=max(shift.verdict, moved, key=_SEVERITY.index),
        positive_rate=after,
        training_positive_rate=before,
    )


def label_edge(threshold: float, scale: float) -> float:
    """The highest score that gives the negative label."""
    share = min(max(threshold, 1e-15), 1 - 1e-15)
    return math.nextafter(math.log(share / (1 - share)) / scale, -math.inf)


def _shift(
    expected: Floats, actual: Floats, sizes: tuple[int, int], least: float = _MODERATE
) -> Shift:
    """`sizes` are the rows now and in training. An index under `least` is stable."""
    used = (expected > 0) | (actual > 0)
    # A group that a small table happens to miss is counted as half a row.
    actual = np.maximum(actual[used], np.minimum(expected[used], 0.5 / sizes[0]))
    expected, actual = np.maximum(expected[used], _FLOOR), np.maximum(actual, _FLOOR)
    psi = float(((actual - expected) * np.log(actual / expected)).sum())
    # With no drift, the index over (1 / rows + 1 / training rows) is about chi-squared.
    freedom = max(0, used.sum() - 1)
    chance = (freedom + 4 * np.sqrt(2 * freedom)) * (1 / sizes[0] + 1 / sizes[1])
    if psi < least or psi <= chance:
        return Shift(psi=psi, verdict="stable")
    return Shift(psi=psi, verdict="moderate" if psi < _SIGNIFICANT else "significant")
