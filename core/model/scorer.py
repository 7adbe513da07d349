"""The one scorer. Its cost depends on the number of terms, not on the number of stumps."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from core import parallel
from core.arrays import Bools, Floats, Ints
from core.errors import InvalidInputError
from core.model.calendar import calendar_values
from core.model.compile import Compiler
from core.model.document import Model
from core.model.locator import Locator
from core.model.losses import loss_named
from core.model.terms import Term

Slots = NDArray[np.intp]

_BLOCK_CELLS = 49_152
_ZERO = np.array(0.0)


@dataclass(slots=True)
class Predicted:
    """Scored rows. `slots` is (axes, rows) and `scores` (rows, outputs).

    A classifier has `labels`, as positions in its classes, and `probabilities` (rows, classes).
    Regression has `amounts` (rows,).
    """

    slots: Slots
    scores: Floats
    labels: Ints | None = None
    probabilities: Floats | None = None
    amounts: Floats | None = None


class Scorer:
    """Scores `values` of the shape (inputs, rows), in the order of the model's `inputs`.

    Values are numbers, seconds since 1970, or positions in the feature's `categories`, with
    `len(categories)` for an unseen one. NaN is missing.

    `terms` has one term for each of `axes`, and then the `pairs`. `table` holds them all, end to
    end, as (entries, outputs): first an entry for each slot, then one for each cell of each pair.
    """

    def __init__(self, model: Model, n_estimators: int | None = None) -> None:
        if n_estimators is not None and model.algorithm != "adaboost":
            raise InvalidInputError(
                "n_estimators applies to AdaBoost only: this model's stumps have no order."
            )
        self.model, self._compiler = model, Compiler(model)
        self.n_outputs, self.n_stumps = model.n_outputs, len(model.stumps[:n_estimators])
        self.loss = loss_named(model.loss, len(model.classes or ()), model.non_negative)
        self.axes = self._compiler.axes
        self.baseline, self.terms = self._compiler.terms(slice(n_estimators))
        self.pairs = self.terms[len(self.axes) :]
        self.locator = Locator([axis.slot_edges for axis in self.axes])
        by_term = list(map(_flat, self.terms))
        self.table: Floats = np.concatenate(by_term)
        # Each term's entries in `table`.
        self.spans = [
            slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, by_term)]).tolist())
        ]
        self._index_pairs()

        self._scale, self._baseline_row = np.array(model.scale), self.baseline[None]
        self._parts = [(axis.part, axis.position) for axis in self.axes if axis.part]
        self.score_edges = np.array(model.score_shares.edges if model.score_shares else [])
        self._block_rows = max(16, _BLOCK_CELLS // (len(self.terms) * min(self.n_outputs, 8)))
        low, high = np.array([f.range or (-np.inf, np.inf) for f in model.columns]).T[..., None]
        with np.errstate(over="ignore"):
            width = np.where(high > low, high - low, np.inf)
            self._near = low - width, high + width

    def _index_pairs(self) -> None:
        """A pair's entry is the sum of two `_addends`, which its two slots look up."""
        self._paired_axes = np.array(self._compiler.grid_axes, np.intp).reshape(-1, 2).T
        addends: list[Ints] = [np.empty(0, np.intp)]
        for pair, span in zip(self.pairs, self.spans[len(self.axes) :], strict=True):
            rows, columns = pair.sides
            addends += [span.start + rows.level_of_slot * len(columns), columns.level_of_slot]
        self._addends = np.concatenate(addends)
        starts = np.cumsum(list(map(len, addends)))[:-1].reshape(-1, 2).T
        self._shifts = (starts - self.locator.offsets[self._paired_axes])[..., None]

    @property
    def nbytes(self) -> int:
        return 2 * self.table.nbytes + self.locator.nbytes + self._addends.nbytes

    def predict(self, values: Floats, threshold: float | None = None) -> Predicted:
        """`threshold` overrules the model's own."""
        if values.shape[1] <= self._block_rows:
            slots = self.slots(values)
            scores = self.scores_of(slots)
        else:
            slots = np.empty((len(self.axes), values.shape[1]), np.intp)

            def score(block: slice) -> Floats:
                slots[:, block] = found = self.slots(values[:, block])
                return self.scores_of(found)

            scores = np.concatenate(parallel.each(score, self._blocks(values), values.size))
        if self.model.classes:
            return Predicted(slots, scores, *self.classify(scores, threshold))
        amounts = self.loss.link.inverse(scores)[:, 0]
        return Predicted(
            slots, scores, amounts=amounts * values[-1] if self.model.exposure else amounts
        )

    def scores(self, values: Floats) -> Floats:
        """The scores alone, (rows, outputs)."""

        def score(block: slice) -> Floats:
            return self.scores_of(self.slots(values[:, block]))

        return np.concatenate(parallel.each(score, self._blocks(values), values.size))

    def slots(self, values: Floats) -> Slots:
        if self.model.exposure:
            values = values[:-1]
        if self._parts:
            values = np.vstack([values, *(calendar_values(p, values[j]) for p, j in self._parts)])
        return self.locator.slots(values)

    def entries(self, slots: Slots) -> Slots:
        """Each row's entry of `table` for each term, (terms, rows)."""
        if not self.pairs:
            return slots
        places = slots.take(self._paired_axes, axis=0)
        places += self._shifts
        rows, columns = self._addends.take(places)
        return np.concatenate((slots, rows + columns))

    def scores_of(self, slots: Slots) -> Floats:
        scores: Floats = np.add.reduce(self.table.take(self.entries(slots), axis=0))
        scores += self._baseline_row
        return scores

    def logits(self, scores: Floats) -> Floats:
        """What the loss and its link take."""
        return scores * self._scale if self.model.classes else scores

    def classify(self, scores: Floats, threshold: float | None = None) -> tuple[Ints, Floats]:
        """Each row's label, as a position in `classes`, and its probabilities (rows, classes)."""
        probabilities = self.loss.link.inverse(scores * self._scale)
        threshold = self.model.threshold if threshold is None else threshold
        return labels(scores, probabilities, threshold), probabilities

    def far_outside(self, values: Floats) -> Bools:
        """Which values, (features, rows), lie beyond the training range by more than its width."""
        values = values[: len(self.model.columns)]
        far: Bools = (values < self._near[0]) | (values > self._near[1])
        if far.any():
            for j in np.flatnonzero(far.any(axis=1)):
                far[j] &= ~np.isin(values[j], self.model.columns[j].special)
        return far

    def staged_scores(self, slots: Ints, counts: list[int]) -> Iterator[tuple[int, Floats]]:
        """AdaBoost's scores with the first so many stumps, for each of the ascending `counts`."""
        kind = np.min_scalar_type(len(self.table))
        blocks = (self.entries(slots[:, block].astype(np.intp)) for block in self._blocks(slots))
        entries = np.hstack([block.astype(kind) for block in blocks])
        scores = np.tile(self.model.intercept, (slots.shape[1], 1))
        for start, stop in pairwise([0, *counts]):
            baseline, terms = self._compiler.terms(slice(start, stop))
            scores += baseline - self.model.intercept
            for term, span, own in zip(terms, self.spans, entries, strict=True):
                if term.table.any():
                    scores += _flat(term).take(own - np.intp(span.start), axis=0)
            yield stop, scores

    def _blocks(self, values: Floats | Ints) -> list[slice]:
        """Runs of rows whose work fits the cache; at least one."""
        return parallel.blocks(max(1, values.shape[1]), self._block_rows)


def check_threshold(model: Model, threshold: float | None) -> None:
    if threshold is not None and model.threshold is None:
        raise InvalidInputError("threshold applies only to a model of two classes.")


def _flat(term: Term) -> Floats:
    """A term's entries: one for each slot of its axis, or for each cell of a pair."""
    if len(term.sides) == 1:
        return term.table[term.sides[0].level_of_slot]
    return term.table.reshape(-1, term.table.shape[-1])


def labels(scores: Floats, probabilities: Floats, threshold: float | None) -> Ints:
    """The most probable class of each row; of two, the last from its `threshold` on."""
    if scores.shape[1] > 1:
        best: Ints = scores.argmax(axis=1)
        return best
    # At one half the score's sign decides, since a probability may round to it from below.
    if threshold is None or threshold == 0.5:
        return (scores.ravel() >= _ZERO).view(np.uint8)
    return (probabilities[:, 1] >= threshold).view(np.uint8)
