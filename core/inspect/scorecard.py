"""A two-class model as whole points for each bin.

Points are linear in the log-odds: total = points + pdo × log2(odds against the positive class
/ odds). The baseline is shared equally among the features, so the card needs no row for it.
"""

import math
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.errors import InvalidInputError
from core.model.scorer import Scorer
from core.model.terms import Side, Term


@dataclass(frozen=True)
class CardRow:
    """`rate` is the share of the bin's training rows that were positive. The weight of evidence is
    ln(its share of all negatives / its share of all positives), and `iv` is that times the
    difference of those shares. A model that did not record rates has None for all three."""

    feature: str
    bin: str
    share: float
    rate: float | None
    woe: float | None
    iv: float | None
    points: int


def why_no_scorecard(scorer: Scorer) -> str | None:
    if len(scorer.model.classes or ()) != 2:
        return "A scorecard needs a model of two classes; train one on a target that has two."
    if scorer.pairs:
        return (
            "A scorecard has points for each feature alone, but this model has pairs; "
            "train again with pairs=0 or, for a short card, max_steps=6."
        )
    return None


def scorecard(
    scorer: Scorer, points: float = 600, odds: float = 50, pdo: float = 20
) -> list[CardRow]:
    """`points` stand for `odds` to 1 against the positive class, and `pdo` more double the odds."""
    if cause := why_no_scorecard(scorer):
        raise InvalidInputError(cause)
    terms = [term for term in scorer.terms if term.table.any()] or scorer.terms[:1]
    per_logit = pdo / math.log(2)
    per_score = per_logit * scorer.model.scale
    base = (points - per_logit * math.log(odds) - per_score * scorer.baseline[0]) / len(terms)
    rows = []
    for term in terms:
        side, effects = _merged(term)
        evidence = _evidence(side, scorer.model.metrics.baseline.rows)
        for i, level in enumerate(side.levels):
            if side.shares[i] or level.kind == "range":
                worth = round(float(base - per_score * effects[i]))
                figures = evidence[i] if side.shares[i] else (None, None, None)
                rows.append(
                    CardRow(side.axis.name, level.label, float(side.shares[i]), *figures, worth)
                )
    return rows


def _merged(term: Term) -> tuple[Side, Floats]:
    """The side with categories that score alike on one level, and each level's effect."""
    (side,) = term.sides
    by_bin = term.table[side.level_of_bin, 0]
    if side.axis.categories:
        alike = np.unique(-by_bin[: side.axis.n_ordinary], return_inverse=True)[1]
        side = Side.of(side.axis, alike)
    return side, by_bin[side.first_bins]


def _evidence(side: Side, n_rows: int) -> list[tuple[float | None, float | None, float | None]]:
    """The rate, weight of evidence and information value of each level."""
    if (means := side.target_means()) is None:
        return [(None, None, None)] * len(side)
    rates = np.nan_to_num(means[:, 0])
    by_class = np.array([1 - rates, rates]) * side.shares
    totals = np.maximum(by_class.sum(axis=1, keepdims=True), 1e-300)
    # A bin with no row of a class counts as having half a row of it.
    negatives, positives = np.where(by_class > 1e-12, by_class, 0.5 / max(n_rows, 1)) / totals
    woe = np.log(negatives / positives)
    return list(
        zip(rates.tolist(), woe.tolist(), ((negatives - positives) * woe).tolist(), strict=True)
    )
