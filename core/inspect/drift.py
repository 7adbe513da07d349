"""Compares a table's features with the training distribution stored in a model."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from core.arrays import Floats
from core.model.document import Feature
from core.model.fields import Frozen
from core.model.scorer import Scorer, by_slot

Verdict = Literal["stable", "moderate", "significant"]

_GROUPS = 10
_RARE = 0.02
_FLOOR = 1e-4
_FEW_ROWS = 100


class FeatureDrift(Frozen):
    feature: str
    psi: float = Field(description="Population stability index against the training rows.")
    verdict: Verdict = Field(
        description="Past 0.1 is moderate and past 0.25 significant, beyond what chance explains."
    )
    missing_rate: float
    training_missing_rate: float
    unseen_rate: float


class Drift(Frozen):
    rows: int
    verdict: Verdict
    summary: str
    features: list[FeatureDrift] = Field(description="Worst first.")


def drift(scorer: Scorer, values: Floats) -> Drift:
    rows, training_rows = values.shape[1], scorer.model.metrics.training.rows
    counts = np.zeros(len(scorer.shares))
    for slots in scorer.slot_blocks(values):
        np.add.at(counts, slots.ravel(), 1.0)
    features = [
        min(
            (
                _feature_drift(feature, then, counts[span] / rows, rows, training_rows)
                for then in _references(feature, scorer.shares[span])
            ),
            key=lambda found: found.psi,
        )
        for feature, span in zip(scorer.model.columns, scorer.spans, strict=True)
    ]
    severity = ["stable", "moderate", "significant"]
    features.sort(key=lambda f: (severity.index(f.verdict), f.psi), reverse=True)
    moved = sum(feature.verdict != "stable" for feature in features)
    summary = (
        f"{moved} of {len(features)} features have shifted since training, "
        f"most of all {features[0].feature}."
        if moved
        else "No feature has shifted noticeably since training."
    )
    if rows < _FEW_ROWS:
        summary += f" With under {_FEW_ROWS} rows, only a large shift can show."
    return Drift(rows=rows, verdict=features[0].verdict, summary=summary, features=features)


def _references(feature: Feature, weighted: Floats) -> Iterator[Floats]:
    """Weights may count rows or only stress them, so new rows may be like either."""
    yield weighted
    if feature.row_shares:
        yield np.array(by_slot(feature, feature.row_shares[:-1], feature.row_shares[-1]))


def _feature_drift(
    feature: Feature, then: Floats, now: Floats, rows: int, training_rows: int
) -> FeatureDrift:
    # Fine bins would make sampling noise look like drift, so compare tenths, or common categories.
    known = then[: len(feature.shares)]
    if feature.type == "category":
        groups = np.where(known >= _RARE, np.arange(len(known)), len(known))
    else:
        groups = ((np.cumsum(known) - known / 2) * _GROUPS).astype(np.intp)
        groups = groups if len(known) > _GROUPS else np.arange(len(known))
    groups = np.append(groups, groups.max() + 1 + np.arange(len(then) - len(known)))
    expected, actual = np.bincount(groups, then), np.bincount(groups, now)
    used = (expected > 0) | (actual > 0)
    # A group that a small table happens to miss is counted as half a row.
    actual = np.maximum(actual[used], np.minimum(expected[used], 0.5 / rows))
    expected = np.maximum(expected[used], _FLOOR)
    actual = np.maximum(actual, _FLOOR)
    psi = float(((actual - expected) * np.log(actual / expected)).sum())
    # With no drift, the index times the sample size is about chi-squared.
    freedom = used.sum() - 1
    sampling = 1 / rows + 1 / max(1, training_rows)
    beyond_chance = psi > (freedom + 4 * np.sqrt(2 * freedom)) * sampling
    return FeatureDrift(
        feature=feature.name,
        psi=psi,
        verdict="stable"
        if psi < 0.1 or not beyond_chance
        else "moderate"
        if psi < 0.25
        else "significant",
        missing_rate=now[-1],
        training_missing_rate=then[-1],
        unseen_rate=now[-2] if feature.type == "category" else 0.0,
    )
