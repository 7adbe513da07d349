"""A prediction as one contribution for each feature, from the scorer's terms."""

import numpy as np

from core.arrays import Floats, Ints, sum_by
from core.model.scorer import Scorer, Slots


class Explainer:
    """A term belongs to the features of its sides, in equal parts: a calendar part's goes to the
    date, and a pair's half to each. Halves are exact, so contributions sum exactly to the score.

    Each side of each term is one part. `part_terms`, `part_sides` and `part_features` say whose.
    """

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self._n_features = scorer, len(scorer.model.columns)
        parts = [
            (t, s, side.axis.position)
            for t, term in enumerate(scorer.terms)
            for s, side in enumerate(term.sides)
        ]
        self.part_terms, self.part_sides, self.part_features = np.array(parts).T
        self._fractions = 1 / np.bincount(self.part_terms)[self.part_terms]
        sizes = np.array([term.importance for term in scorer.terms])
        # By feature: the mean absolute size of its parts, added up.
        self.importances = sum_by(self.part_features, sizes[self.part_terms] * self._fractions)

    def ranking(self) -> list[int]:
        """Feature positions, most important first."""
        return [int(j) for j in np.argsort(-self.importances, kind="stable")]

    def parts(self, entries: Slots, outputs: Ints | int) -> Floats:
        """What each part adds, (parts, rows), to one output or to each row's own."""
        table = self.scorer.table
        parts: Floats = table.take(
            entries * table.shape[1] + outputs if table.shape[1] > 1 else entries
        )
        if self.scorer.pairs:
            parts = parts[self.part_terms] * self._fractions[:, None]
        return parts

    def by_feature(self, parts: Floats) -> Floats:
        """The contributions, (features, rows). The first parts are the features' own."""
        contributions = parts[: self._n_features].copy()
        for part in range(self._n_features, len(parts)):
            contributions[self.part_features[part]] += parts[part]
        return contributions

    def contributions(self, slots: Slots) -> list[Floats]:
        """For each output, (features, rows)."""
        entries = self.scorer.entries(slots)
        return [self.by_feature(self.parts(entries, k)) for k in range(self.scorer.n_outputs)]
