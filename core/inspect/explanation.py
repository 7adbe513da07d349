"""The whole model as tables that a person can read."""

from typing import Literal

import numpy as np
from pydantic import Field

from core.arrays import Floats
from core.inspect.contributions import Explainer
from core.model.calendar import CalendarPart
from core.model.document import Model
from core.model.fields import Frozen, optional
from core.model.labels import FeatureType, label_text
from core.model.terms import Side, Term

# A number, or with more than two classes one for each.
PerScore = float | dict[str, float]


class Bin(Frozen):
    """A range (`lower` < value <= `upper`), categories, a special value, or the missing values."""

    kind: Literal["range", "category", "special", "missing"]
    label: str
    lower: float | None = None
    upper: float | None = None
    share: float = Field(description="Of the training rows.")


class ShapeBin(Bin):
    contribution: PerScore
    mean_target: PerScore | None = Field(
        description="Of its training rows: the mean amount, or the share of the positive class."
    )


class PartShape(Frozen):
    part: CalendarPart
    importance: float
    bins: list[ShapeBin]


class Shape(Frozen):
    feature: str
    type: FeatureType
    importance: float = Field(
        description="The mean absolute contribution of its bins on the training rows, plus that of "
        "its calendar parts and half that of its pairs."
    )
    bins: list[ShapeBin]
    calendar: list[PartShape] = optional([])


class PairShape(Frozen):
    features: tuple[str, str]
    importance: float
    rows: list[Bin] = Field(description="Of the first feature.")
    columns: list[Bin]
    contributions: list[list[PerScore]] = Field(description="By row, then by column.")
    shares: list[list[float]]


class Shapes(Frozen):
    """A score is `baseline` plus one contribution from each feature, calendar part and pair."""

    baseline: PerScore
    features: list[Shape] = Field(description="Most important first.")
    pairs: list[PairShape] = Field(description="Most important first.")


def shapes(explainer: Explainer) -> Shapes:
    scorer, model = explainer.scorer, explainer.scorer.model
    calendars: dict[int, list[PartShape]] = {}
    for axis, term in zip(scorer.axes, scorer.terms, strict=False):
        if axis.part:
            shape = PartShape(part=axis.part, importance=term.importance, bins=_bins(model, term))
            calendars.setdefault(axis.position, []).append(shape)
    features = [
        Shape(
            feature=model.features[j],
            type=model.columns[j].type,
            importance=explainer.importances[j],
            bins=_bins(model, scorer.terms[j]),
            calendar=calendars.get(j, []),
        )
        for j in explainer.ranking()
    ]
    pairs = [_pair(model, term) for term in sorted(scorer.pairs, key=lambda t: -t.importance)]
    (baseline,) = _per_score(model, scorer.baseline[None])
    return Shapes(baseline=baseline, features=features, pairs=pairs)


def _bins(model: Model, term: Term) -> list[ShapeBin]:
    (side,) = term.sides
    amounts, means = _per_score(model, term.table), side.target_means()
    targets = None if means is None else _per_score(model, means)
    return [
        ShapeBin(
            **described,
            contribution=amounts[level],
            mean_target=targets[level] if targets and side.shares[level] else None,
        )
        for level, described in _shown(side).items()
    ]


def _pair(model: Model, term: Term) -> PairShape:
    rows, columns = map(_shown, term.sides)
    cells = np.ix_(list(rows), list(columns))
    return PairShape(
        features=[side.axis.name for side in term.sides],
        importance=term.importance,
        rows=list(rows.values()),
        columns=list(columns.values()),
        contributions=[_per_score(model, row) for row in term.table[cells]],
        shares=term.shares[cells].tolist(),
    )


def _shown(side: Side) -> dict[int, dict[str, object]]:
    """Each level as the fields of a `Bin`. Unseen categories add nothing, and are not listed."""
    return {
        i: {
            "kind": at.kind,
            "label": at.label,
            "lower": at.lower,
            "upper": at.upper,
            "share": share,
        }
        for i, (at, share) in enumerate(zip(side.levels, side.shares.tolist(), strict=True))
        if at.kind != "unseen"
    }


def _per_score(model: Model, amounts: Floats) -> list[PerScore]:
    """One for each row of `amounts`, (rows, outputs)."""
    if model.n_outputs == 1:
        return list(amounts[:, 0].tolist())
    names = list(map(label_text, model.classes or []))
    return [dict(zip(names, row, strict=True)) for row in amounts.tolist()]
