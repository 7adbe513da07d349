"""Discrete AdaBoost on stumps; with more than two classes, AdaBoost.MH with a vote per class."""

import math
from dataclasses import dataclass

import numpy as np

from core import parallel
from core.binning import BinnedTable
from core.dataset import Bools, Floats, Ints
from core.losses import Target
from core.stump_search import TIE, Choice, StumpSearch

# Less error than this is none, and gives the largest alpha, about 11.5.
MIN_ERROR = 1e-10
_BLOCK_CELLS = 65_536
_REBUILD_ROUNDS = 500
# Rounding in a patched histogram grows with its scale, so rebuild once that has moved this far.
_REBUILD_DRIFT = 200.0
_LABELS = np.array([-1.0, 1.0])


@dataclass(frozen=True)
class Round:
    choice: Choice
    error: float
    alpha: float


class AdaBoost:
    """Boosts on `rows` of a binned table, a round at a time.

    A stump multiplies all weights of one label on one side by the same factor. So there is a
    weight histogram per output and label, kept across rounds: the larger side's factor goes into
    the histogram's scale, and only the smaller side's rows are visited to patch it.

    `balanced` starts as if the base rates had been voted already, with half of each output's
    weight on either label. It also treats less than a row of error as chance, not perfection.
    """

    _histogram: Floats
    _lowest_scale: Floats
    _age: int

    def __init__(
        self,
        table: BinnedTable,
        target: Target,
        rows: Ints,
        directions: list[int],
        learning_rate: float,
        balanced: bool,
    ) -> None:
        # In class order, each output's positive rows are one run.
        classes = target.values[rows].astype(np.min_scalar_type(target.n_classes))
        order = np.argsort(classes, kind="stable")
        self.rows = rows[order]
        bounds = np.searchsorted(classes[order], np.arange(target.n_classes + 1))
        self._positives = np.column_stack([bounds[:-1], bounds[1:]])[-target.n_outputs :]
        self._table = table
        self._slots = table.slots(self.rows)
        self._codes: dict[int, Ints] = {}
        self._search = StumpSearch(table, directions)
        self._learning_rate = learning_rate
        self._least_error = 0.25 / len(rows) if balanced else MIN_ERROR

        self._weights = np.tile(target.weights[self.rows], (target.n_outputs, 1))
        self._scale = np.tile([1 / (target.n_classes - 1), 1.0], (target.n_outputs, 1))
        if balanced:
            mass = target.take(rows).class_mass()
            own = mass[-target.n_outputs :]
            self._scale[:, 0] = own / np.maximum(mass.sum() - own, mass.sum() * 1e-12)
        self._rebuild()
        self.rounds: list[Round] = []
        self.stop_reason: str | None = None
        self.sums = np.zeros((table.offsets[-1], target.n_outputs))

    def advance(self) -> bool:
        """Add a stump, unless none can help."""
        if self.stop_reason:
            return False
        scaled = self._histogram * self._scale[:, :, None]
        choice = self._search.best(scaled[:, 1] - scaled[:, 0])
        if choice.edge <= TIE:
            self.stop_reason = "No stump does better than chance."
            return False
        error = max(0.0, (1 - choice.edge) / 2)
        floored = max(error, self._least_error)
        alpha = math.log((1 - floored) / floored) / 2
        if error < MIN_ERROR:
            self.stop_reason = "A stump classifies every training row correctly."
            error = 0.0
        if not (self.stop_reason and self._least_error > MIN_ERROR):
            alpha *= self._learning_rate
        self.rounds.append(Round(choice, error, alpha))
        start, stop = self._table.offsets[choice.feature or 0 :][:2]
        self.sums[start:stop] += np.where(choice.above, alpha, -alpha)[:, None] * choice.polarity
        if not self.stop_reason:
            self._reweigh(choice, alpha)
        return True

    def weights(self) -> Floats:
        """The weight in force of each output and row, in the order of `rows`."""
        weights: Floats = self._weights * self._scale[:, :1]
        for output, (start, stop) in enumerate(self._positives):
            weights[output, start:stop] = self._weights[output, start:stop] * self._scale[output, 1]
        return weights

    def _reweigh(self, choice: Choice, alpha: float) -> None:
        factor_above = np.exp(-alpha * choice.polarity[:, None] * _LABELS)
        if choice.feature is None:
            self._scale *= factor_above
        else:
            above = self._rows_above(choice.feature, choice.above)
            if 2 * np.count_nonzero(above) > len(above):
                above, factor_above = ~above, 1 / factor_above
            ratio = factor_above**2
            patch = self._visit(np.flatnonzero(above), ratio)
            patch *= (ratio - 1)[:, :, None]
            self._histogram += patch
            self._scale /= factor_above
        self._normalise()
        self._age += 1
        self._lowest_scale = np.minimum(self._lowest_scale, self._scale)
        drift = max((self._scale / self._lowest_scale).max(), 1 / self._scale.min())
        if drift > _REBUILD_DRIFT or self._age >= _REBUILD_ROUNDS:
            self._rebuild()

    def _rows_above(self, feature: int, above: Bools) -> Bools:
        column = self._table.columns[feature]
        if feature not in self._codes:
            self._codes[feature] = column.codes.take(self.rows)
        codes = self._codes[feature]
        if not column.ordered:
            return above.take(codes)
        rows = codes >= int(above.argmax())
        return rows if above[-1] else rows & (codes != len(above) - 1)

    def _rebuild(self) -> None:
        self._weights = self.weights()
        self._weights /= self._weights.sum()
        self._scale = np.ones_like(self._scale)
        self._histogram = self._visit(np.arange(len(self.rows)), self._scale)
        self._lowest_scale, self._age = self._scale.copy(), 0

    def _normalise(self) -> None:
        first_feature = self._histogram[:, :, : self._table.offsets[1]]
        self._scale /= (first_feature.sum(axis=2) * self._scale).sum()

    def _visit(self, rows: Ints, ratio: Floats) -> Floats:
        """The histogram (outputs, labels, slots) of `rows`; multiplies their weights by `ratio`."""
        n_features, n_outputs = self._slots.shape[1], len(ratio)
        block_rows = max(1, _BLOCK_CELLS // n_features)

        def visit(share: slice) -> Floats:
            histogram = np.zeros((n_outputs, 2, self._table.offsets[-1]))
            mine = rows[share]
            for block in parallel.blocks(len(mine), block_rows):
                chosen = mine[block]
                slots = self._slots.take(chosen, axis=0).astype(np.intp)
                weights = self._weights.take(chosen, axis=1)
                for output, (a, b) in enumerate(np.searchsorted(chosen, self._positives).tolist()):
                    for label, start, stop in ((0, 0, a), (1, a, b), (0, b, len(chosen))):
                        if start < stop:
                            run = weights[output, start:stop]
                            cells = slots[start:stop].ravel()
                            np.add.at(histogram[output, label], cells, run.repeat(n_features))
                            run *= ratio[output, label]
                    self._weights[output][chosen] = weights[output]
            return histogram

        cells = len(rows) * n_features * n_outputs
        parts = parallel.each(visit, parallel.shares(len(rows), cells) or [slice(0, 0)], cells)
        return sum(parts[1:], parts[0])
