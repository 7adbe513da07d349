"""The scorer's terms cut down to what makes a difference. ONNX and SQL are written from these."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.model.axes import Axis
from core.model.locator import Locator
from core.model.scorer import Scorer
from core.model.terms import Side, Term
from service.cells.categories import Vocabulary
from service.exports.cycles import phase_ranges

# No score is this many units from zero, since scores are exact as doubles.
_BEYOND_SCORES = 2**53


@dataclass(frozen=True)
class Lookup:
    """Finds a value's case: the values of an axis that all its terms treat alike.

    Numbers, dates and phases: case i holds (edges[i-1], edges[i]].
    Categories: `cases` has the case of each text, "" included; any other text has case 0.
    `slots` has one of the axis's slots for each case, and `table` (cases, outputs) what it adds.
    """

    axis: Axis
    edges: list[float]
    cases: dict[str, int]
    missing: int
    slots: Ints
    table: Ints

    @property
    def strides(self) -> list[int]:
        """Of a binary search among the edges."""
        return [1 << bit for bit in reversed(range(max(1, len(self.edges).bit_length())))]


@dataclass(frozen=True)
class PairLookup:
    """Adds `table` (cells, outputs) at the sum of two `offsets`, one by each lookup's case."""

    lookups: tuple[int, ...]
    offsets: tuple[Ints, ...]
    table: Ints


@dataclass(frozen=True)
class Condensed:
    """A score is `unit`, a power of two, times the sum of `baseline` and an entry of each table.

    These are whole numbers, which every engine reads and adds exactly.
    """

    unit: float
    baseline: Ints
    lookups: list[Lookup]
    pairs: list[PairLookup]


def condense(scorer: Scorer) -> Condensed:
    unit = _unit(np.vstack([scorer.baseline, scorer.table]))
    pairs = [pair for pair in scorer.pairs if pair.table.any()]
    paired: defaultdict[Axis, list[Side]] = defaultdict(list)
    for side in (side for pair in pairs for side in pair.sides):
        paired[side.axis].append(side)

    baseline, lookups = _whole(scorer.baseline, unit), []
    for axis, term in zip(scorer.axes, scorer.terms, strict=False):
        if paired[axis] or (term.table != term.table[0]).any():
            lookups.append(_lookup(term, paired[axis], unit))
        else:
            baseline += _whole(term.table[0], unit)

    places = {lookup.axis: j for j, lookup in enumerate(lookups)}
    pair_lookups = []
    for pair in pairs:
        own = tuple(places[side.axis] for side in pair.sides)
        row, column = (
            s.level_of_slot[lookups[j].slots] for s, j in zip(pair.sides, own, strict=True)
        )
        table = _whole(pair.table.reshape(-1, scorer.n_outputs), unit)
        pair_lookups.append(PairLookup(own, (row * len(pair.sides[1]), column), table))
    return Condensed(unit, baseline, lookups, pair_lookups)


def least_positive_score(scorer: Scorer, unit: float) -> float:
    """The score from which a model of two classes gives the last one, under its threshold.

    Comparing scores gives the scorer's labels however an engine rounds exp().
    """

    def label(units: int) -> int:
        return int(scorer.classify(np.array([[units * unit]]))[0][0])

    candidates = range(-_BEYOND_SCORES, _BEYOND_SCORES)
    return (candidates.start + bisect_left(candidates, 1, key=label)) * unit


def _lookup(term: Term, paired: list[Side], unit: float) -> Lookup:
    """From an axis's own term, and the sides that it has in pairs."""
    (side,) = term.sides
    axis, table = side.axis, _whole(term.table[side.level_of_slot], unit)
    # Two slots are alike if their rows of this are equal.
    effects = np.column_stack([table, *(other.level_of_slot for other in paired)])
    merge = _merge_categories if axis.categories else _merge_ranges
    edges, cases, missing, slots = merge(axis, effects)
    return Lookup(axis, edges, cases, missing, slots, table[slots])


def _merge_ranges(axis: Axis, effects: Ints) -> tuple[list[float], dict[str, int], int, Ints]:
    edges, values = phase_ranges(axis.part, axis.slot_edges)
    slots = _slots(axis, values)
    steps = np.flatnonzero(np.diff(effects[slots], axis=0).any(axis=1))
    kept = np.concatenate([slots[steps], slots[-1:], _slots(axis, np.array([np.nan]))])
    return edges[steps].tolist(), {}, len(kept) - 1, kept


def _merge_categories(axis: Axis, effects: Ints) -> tuple[list[float], dict[str, int], int, Ints]:
    vocabulary = Vocabulary(axis.categories)
    # Besides the categories themselves, the ways in which booleans and whole floats become text.
    whole = [f"{name}.0" for name in axis.categories if name.removeprefix("-").isdecimal()]
    texts = ["", *axis.categories, "true", "false", *whole]
    slots = _slots(axis, np.array([vocabulary.unseen, np.nan, *map(vocabulary.find, texts)]))
    distinct: dict[bytes, int] = {}
    found = [distinct.setdefault(effects[slot].tobytes(), len(distinct)) for slot in slots]
    _, missing, *of_texts = found
    cases = {text: case for text, case in zip(texts, of_texts, strict=True) if case}
    return [], cases, missing, slots[np.unique(found, return_index=True)[1]]


def _slots(axis: Axis, values: Floats) -> Ints:
    slots: Ints = Locator([axis.slot_edges]).slots(values[None])[0]
    return slots


def _unit(entries: Floats) -> float:
    """The largest power of two that divides all `entries`."""
    fractions, exponents = np.frexp(entries[entries != 0])
    digits = np.ldexp(fractions, 53).astype(np.int64)
    lowest_bits = np.ldexp((digits & -digits).astype(float), exponents - 53)
    return float(lowest_bits.min()) if len(lowest_bits) else 1.0


def _whole(entries: Floats, unit: float) -> Ints:
    return (entries / unit).astype(np.int64)
