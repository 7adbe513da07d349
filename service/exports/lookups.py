"""The scorer's tables cut down to what makes a difference. Every export is written from these."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.model.features import Feature
from core.model.scorer import Scorer
from service.cells.categories import Vocabulary


@dataclass(frozen=True)
class Lookup:
    """What a feature adds to the scores. `values` has the shape (slots, outputs).

    Numbers and dates: slot i holds (edges[i-1], edges[i]], and the last slot is for missing values.
    Categories: `slots` has the slot of each text, "" included; any other text has slot 0.
    """

    feature: Feature
    values: Floats
    missing: int
    edges: list[float]
    slots: dict[str, int]


def condense(scorer: Scorer) -> tuple[Floats, list[Lookup]]:
    """What every row gets, and a lookup for each feature that can change a score."""
    intercept, lookups = scorer.baseline.copy(), []
    for feature, term in zip(scorer.model.columns, scorer.terms, strict=False):
        table = term.table[term.sides[0].level_of_bin]
        if (table == table[0]).all():
            intercept += table[0]
        elif feature.type == "category":
            lookups.append(_categories(feature, table))
        else:
            edges, values = merge_ranges(feature.edges, table[:-1])
            lookups.append(Lookup(feature, np.vstack([values, table[-1]]), len(values), edges, {}))
    return intercept, lookups


def merge_ranges(edges: list[float], values: Floats) -> tuple[list[float], Floats]:
    """Without the edges that have equal `values` on both sides."""
    steps = np.flatnonzero((values[1:] != values[:-1]).reshape(len(edges), values[0].size).any(1))
    return [edges[i] for i in steps], values[[*steps, -1]]


def _categories(feature: Feature, table: Floats) -> Lookup:
    vocabulary = Vocabulary(feature.categories)
    distinct = {tuple(table[vocabulary.unseen].tolist()): 0}
    slot_of = [distinct.setdefault(tuple(row), len(distinct)) for row in table.tolist()]
    # Besides the categories themselves, the ways in which booleans and whole floats become text.
    whole = [f"{name}.0" for name in feature.categories if name.removeprefix("-").isdecimal()]
    slots = {}
    for text in ("", *feature.categories, "true", "false", *whole):
        position = vocabulary.find(text)
        if slot := slot_of[-1 if np.isnan(position) else int(position)]:
            slots[text] = slot
    return Lookup(feature, np.array(list(distinct)), slot_of[-1], [], slots)
