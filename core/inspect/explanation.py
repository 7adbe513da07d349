"""A model as readable tables, and a prediction as contributions, all from the lookup tables."""

from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from core.arrays import Floats
from core.model.document import Feature
from core.model.fields import Frozen
from core.model.labels import FeatureType, label_text
from core.model.notation import value_text
from core.model.scorer import Scorer

PerScore = float | dict[str, float]


class ShapeBin(Frozen):
    """A range (`lower` < value <= `upper`), a category, or the missing values."""

    kind: Literal["range", "category", "missing"]
    label: str
    lower: float | None = None
    upper: float | None = None
    contribution: PerScore
    share: float = Field(description="Of the training rows.")


class Shape(Frozen):
    feature: str
    type: FeatureType
    importance: float = Field(description="The mean absolute contribution on the training rows.")
    bins: list[ShapeBin]


class Shapes(Frozen):
    """The whole model: a score is `baseline` plus one contribution from each feature."""

    baseline: PerScore
    features: list[Shape] = Field(description="Most important first.")


class Explainer:
    """The scorer's table, centred so that each feature adds nothing on the training average.

    `table` has the scorer's shape, (slots, outputs).
    """

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        sizes = np.diff(scorer.locator.offsets)
        self.table: Floats = scorer.table - np.repeat(scorer.means, sizes, axis=0)
        self.baseline: Floats = scorer.intercept + scorer.means.sum(axis=0)
        weighted = np.abs(self.table).mean(axis=1) * scorer.shares
        self.importances: Floats = np.add.reduceat(weighted, scorer.locator.offsets[:-1])

    def ranking(self) -> list[int]:
        """Feature positions, most important first."""
        return [int(j) for j in np.argsort(-self.importances, kind="stable")]

    def shapes(self) -> Shapes:
        features = [self.shape(j) for j in self.ranking()]
        return Shapes(baseline=self._per_score(self.baseline), features=features)

    def shape(self, position: int) -> Shape:
        feature, span = self.scorer.model.columns[position], self.scorer.spans[position]
        table, shares = self.table[span], self.scorer.shares[span]
        bins = [
            ShapeBin(
                kind="category" if feature.categories else "range",
                label=feature.categories[start] if feature.categories else _range(feature, *ends),
                lower=ends[0],
                upper=ends[1],
                contribution=self._per_score(table[start]),
                share=shares[start:stop].sum(),
            )
            for start, stop, ends in self._runs(position)
        ]
        missing = self._per_score(table[-1])
        bins.append(
            ShapeBin(kind="missing", label="missing", contribution=missing, share=shares[-1])
        )
        importance = self.importances[position]
        return Shape(feature=feature.name, type=feature.type, importance=importance, bins=bins)

    @cached_property
    def _openings(self) -> list[tuple[str, str]]:
        """For each slot, the words before and after the row's own value."""
        words = []
        for position, feature in enumerate(self.scorer.model.columns):
            if feature.categories:
                words += [(f"{feature.name} is {c}", "") for c in (*feature.categories, "unseen")]
            else:
                for start, stop, ends in self._runs(position):
                    words += [(f"{feature.name} is ", f" ({_range(feature, *ends)})")] * (
                        stop - start
                    )
            words.append((f"{feature.name} is missing", ""))
        return words

    def reason(self, slot: int, output: int) -> tuple[str, str | None]:
        """A slot's reason in words, before and after the row's value; no after if none is shown."""
        model, amount = self.scorer.model, float(self.table[slot, output])
        if not model.classes:
            direction = f"on {model.target}"
        elif len(model.classes) == 2:
            direction = f"towards {label_text(model.classes[amount > 0])}"
            amount = abs(amount)
        else:
            direction = (
                f"{'towards' if amount > 0 else 'against'} {label_text(model.classes[output])}"
            )
        size = (
            f"{amount:+,.0f}"
            if abs(amount) >= 100
            else f"{amount:+.2{'f' if abs(amount) >= 0.1 else 'g'}}"
        )
        before, after = self._openings[slot]
        ending = f": {size} {direction}"
        return (before, after + ending) if after else (before + ending, None)

    def _runs(self, position: int) -> list[tuple[int, int, tuple[float | None, float | None]]]:
        """Start, stop and bounds of each category, or of each run of ranges that score alike."""
        feature = self.scorer.model.columns[position]
        if feature.categories:
            return [(i, i + 1, (None, None)) for i in range(len(feature.categories))]
        table = self.table[self.scorer.spans[position]][:-1]
        cuts = (np.flatnonzero((table[1:] != table[:-1]).any(axis=1)) + 1).tolist()
        bounds = [None, *feature.edges, None]
        runs = zip([0, *cuts], [*cuts, len(table)], strict=True)
        return [(start, stop, (bounds[start], bounds[stop])) for start, stop in runs]

    def _per_score(self, amounts: Floats) -> PerScore:
        if len(amounts) == 1:
            return float(amounts[0])
        names = map(label_text, self.scorer.model.classes or [])
        return dict(zip(names, amounts.tolist(), strict=True))


def strongest(contributions: Floats, count: int) -> list[NDArray[np.intp]]:
    """For (rows, features) contributions: each row's largest feature, its second largest, ..."""
    sizes, rows, ranked = np.abs(contributions, order="C"), np.arange(len(contributions)), []
    for _ in range(min(count, contributions.shape[1])):
        ranked.append(sizes.argmax(axis=1))
        sizes[rows, ranked[-1]] = -1
    return ranked


def _range(feature: Feature, lower: float | None, upper: float | None) -> str:
    over, up_to = ("after", "up to") if feature.type == "date" else ("above", "at most")
    bounds = ((over, lower), (up_to, upper))
    words = [f"{word} {value_text(feature, bound)}" for word, bound in bounds if bound is not None]
    return ", ".join(words) or "any value"
