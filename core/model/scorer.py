"""The one scorer: a model compiled to a lookup table per feature."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from core import parallel
from core.arrays import Floats, Ints
from core.errors import InvalidInputError
from core.model.document import Feature, Model, StepStump, VoteStump
from core.model.locator import Locator
from core.model.losses import probabilities

_BLOCK_CELLS = 49_152
_ZERO = np.array(0.0)


class Scorer:
    """Scores rows at a cost that does not depend on the number of stumps.

    Rows come as `values` of the shape (features, rows): numbers, seconds since 1970, or positions
    in the feature's `categories`, with `len(categories)` for an unseen one. NaN is missing.

    `table` has the shape (slots, outputs), and a score is `intercept` plus one slot of each
    feature. Feature j owns `spans[j]`: a slot for each range or category, then one for unseen
    categories (categorical features only), then one for missing values. A slot that training
    never saw holds the feature's training average, `means[j]`.

    Every entry is rounded to a multiple of one power of two, small enough to cost no more than
    float rounding would. Sums of them are then exact in any order, so a row scores the same to
    the bit alone, in a batch, as explained, in ONNX and in SQL.
    """

    def __init__(self, model: Model, n_estimators: int | None = None) -> None:
        if n_estimators is not None and model.algorithm != "adaboost":
            raise InvalidInputError(
                "n_estimators applies to AdaBoost only: this model's stumps have no order."
            )
        self.model = model
        self.locator = Locator([_edges(feature) for feature in model.columns])
        self.spans = [slice(a, b) for a, b in pairwise(self.locator.offsets.tolist())]
        self.shares = np.concatenate([by_slot(f, f.shares, f.missing_share) for f in model.columns])
        self.n_outputs, self.n_stumps = model.n_outputs, len(model.stumps[:n_estimators])
        self._scale = np.array(model.scale)
        self._positions = {name: j for j, name in enumerate(model.features)}
        starts = self.locator.offsets[:-1]

        table, constant, means = self._add_up(model.stumps[:n_estimators])
        intercept = constant + model.intercept
        reach = np.maximum.reduceat(np.abs(table).max(axis=1), starts).sum()
        reach += np.abs(intercept).max()
        # Two spare bits: explanations add the means and subtract them again.
        unit = math.ldexp(1, max(math.frexp(reach)[1] - 51, -1000))
        self.table: Floats = np.rint(table / unit) * unit + 0.0
        self.means: Floats = np.rint(means / unit) * unit + 0.0
        self.intercept: Floats = np.rint(intercept / unit) * unit + 0.0
        self._intercept_row = self.intercept[None]
        self._block_rows = max(16, _BLOCK_CELLS // (len(starts) * min(model.n_outputs, 8)))

    @property
    def nbytes(self) -> int:
        return self.table.nbytes + self.locator.nbytes

    def scores(self, values: Floats) -> Floats:
        """The shape is (rows, outputs)."""
        if values.shape[1] <= self._block_rows:
            return self.scores_of(self.locator.slots(values))
        blocks = parallel.blocks(values.shape[1], self._block_rows)
        return np.concatenate(
            parallel.each(lambda b: self.scores(values[:, b]), blocks, values.size)
        )

    def scores_of(self, slots: NDArray[np.intp]) -> Floats:
        scores: Floats = np.add.reduce(self.table.take(slots, axis=0))
        scores += self._intercept_row
        return scores

    def slot_blocks(self, values: Floats) -> Iterator[NDArray[np.intp]]:
        """The slots of `values`, a cache-sized block of rows at a time."""
        for block in parallel.blocks(values.shape[1], self._block_rows):
            yield self.locator.slots(values[:, block])

    def classify(self, scores: Floats, threshold: float | None = None) -> tuple[Ints, Floats]:
        """Each row's label, as a position in `classes`, and its probabilities (rows, classes)."""
        chances = probabilities(scores * self._scale)
        if threshold is None or (threshold == 0.5 and scores.shape[1] == 1):
            return labels(scores), chances
        return (chances[:, 1] >= threshold).view(np.uint8), chances

    def staged_scores(self, values: Floats, counts: list[int]) -> Iterator[tuple[int, Floats]]:
        """The scores with the first so many stumps, for each of the ascending `counts`."""
        blocks = self.slot_blocks(values)
        slots = np.hstack([block.astype(np.min_scalar_type(len(self.table))) for block in blocks])
        scores = np.tile(self.model.intercept, (values.shape[1], 1))
        for start, stop in pairwise([0, *counts]):
            table, constant, _ = self._add_up(self.model.stumps[start:stop])
            changed = np.logical_or.reduceat(table.any(axis=1), self.locator.offsets[:-1])
            scores += constant
            for feature in np.flatnonzero(changed):
                scores += table.take(slots[feature].astype(np.intp), axis=0)
            yield stop, scores

    def _add_up(self, stumps: Sequence[VoteStump | StepStump]) -> tuple[Floats, Floats, Floats]:
        """What `stumps` add in each slot, to every row, and on average in each feature."""
        table = np.zeros((len(self.shares), self.n_outputs))
        constant = np.zeros(self.n_outputs)
        # Each stump is entered at the slot where it changes the sum; running totals follow.
        jumps = np.zeros_like(table)
        used: dict[int, dict[str | float, int]] = {}
        for stump in stumps:
            below, rise = _amounts(stump)
            if stump.feature is None:
                constant += below + rise
                continue
            j = self._positions[stump.feature]
            feature, span = self.model.columns[j], self.spans[j]
            if j not in used:
                keys: Sequence[str | float] = feature.categories or feature.edges
                used[j] = dict(zip(keys, range(span.start, span.stop), strict=False))
            jumps[span.start] += below
            if stump.threshold is not None:
                jumps[used[j][stump.threshold] + 1] += rise
            elif stump.categories:
                table[[used[j][category] for category in stump.categories]] += rise
            table[span.stop - 1] += below + rise if stump.missing == "above" else below
        means = np.zeros((len(self.spans), self.n_outputs))
        for j in used:
            feature, span = self.model.columns[j], self.spans[j]
            own = table[span]
            own[:-1] += np.cumsum(jumps[span][:-1], axis=0)
            means[j] = (own * self.shares[span, None]).sum(axis=0)
            if feature.categories:
                own[-2] = means[j]
            if not feature.missing_share:
                own[-1] = means[j]
        return table, constant, means


def labels(scores: Floats) -> Ints:
    """The most probable class of each row. With two classes, zero counts as positive."""
    if scores.shape[1] == 1:
        return (scores.ravel() >= _ZERO).view(np.uint8)
    best: Ints = scores.argmax(axis=1)
    return best


def _amounts(stump: VoteStump | StepStump) -> tuple[Floats | float, Floats]:
    """What a stump adds below, and how much more above."""
    if isinstance(stump, StepStump):
        return 0.0, np.array(stump.step)
    rise: Floats = np.multiply(stump.polarity, 2 * stump.alpha)
    below: Floats = np.multiply(rise, -0.5)
    return below, rise


def _edges(feature: Feature) -> Floats:
    if feature.type == "category":
        return np.arange(0.5, len(feature.categories), dtype=float)
    return np.array(feature.edges, float)


def by_slot(feature: Feature, shares: list[float], missing_share: float) -> list[float]:
    """Training shares laid out as the feature's slots are."""
    unseen = [0.0] if feature.type == "category" else []
    return [*shares, *unseen, missing_share]
