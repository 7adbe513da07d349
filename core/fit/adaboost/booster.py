"""Discrete AdaBoost on stumps; with more than two classes, AdaBoost.MH with a vote per class."""

import math
from dataclasses import dataclass

import numpy as np

from core import parallel
from core.arrays import Bools, Floats, Ints
from core.fit.adaboost.pair_search import PairSearch
from core.fit.adaboost.search import TIE, Choice, StumpSearch
from core.fit.adaboost.tally import Entry, Tally
from core.fit.binning import REMEMBERED_ROWS, Binned
from core.fit.pairs.grid import Pair
from core.fit.problem import Problem, Tables
from core.model.losses import Target

# Less error than this is none, and gives the largest alpha, about 11.5.
MIN_ERROR = 1e-10
_BLOCK_ROWS = 262_144
_REBUILD_ROUNDS = 500
# The longer the table, the longer it takes for a few rows to weigh much.
_RESET_ROUNDS, _ROWS_PER_RESET_ROUND = 16, 10_000
# Rounding in a patched histogram grows with its scale, so rebuild once that has moved this far.
_REBUILD_DRIFT = 200.0
# It moves little in a few small steps, so those need no check.
_CHECK_ROUNDS, _CHECK_ALPHA = 8, 0.15
_LABELS = np.array([-1.0, 1.0])


@dataclass(frozen=True)
class Round:
    choice: Choice
    error: float
    alpha: float


class _LogisticReset:
    """Follows each row's odds of being wrong, exp(-label × logit), through AdaBoost's weights.

    A logit is twice the votes, so the odds change by the square of what the weight changes by.
    """

    def __init__(self, target: Target, weights: Floats) -> None:
        self._given, self._last = target.weights, weights.copy()
        shares = np.clip(
            target.class_mass()[-len(weights) :, None] / target.weights.sum(), 1e-12, 1 - 1e-12
        )
        self._odds = np.where(target.observed().T, (1 - shares) / shares, shares / (1 - shares))

    def weights(self, now: Floats) -> Floats:
        self._odds = np.clip(self._odds * np.square(now / self._last), 1e-50, 1e50)
        self._last = self._given * self._odds / (1 + self._odds)
        self._last /= self._last.sum()
        return np.array(self._last)


class AdaBoost:
    """Boosts on `rows` of a binned table, a round at a time.

    A stump multiplies all weights of one label on one side by the same factor. So there is a
    weight histogram per output and label, kept across rounds: the larger side's factor goes into
    the histogram's scale, and only the smaller side's rows are visited to patch it.

    `balanced` starts as if the base rates had been voted already, with half of each output's
    weight on either label. It also treats less than a row of error as chance, not perfection.

    Pairs can single out a few mislabelled rows, whose weights would then grow without end. So
    with `balanced` and pairs, every few rounds the weights are reset to those of log loss:
    1 / (1 + exp(label × logit)) (Collins, Schapire and Singer, 2002).
    """

    _histogram: Floats
    _lowest_scale: Floats
    _age: int
    # What normalising has divided the weights by since the last rebuild.
    _shrunk: float

    def __init__(
        self,
        problem: Problem,
        rows: Ints,
        pairs: list[Pair],
        learning_rate: float,
        balanced: bool,
    ) -> None:
        target, own = problem.target, problem.binned
        self.pairs, self._binned = pairs, own
        self._offsets = np.cumsum([0, *np.diff(own.offsets), *(pair.size for pair in pairs)])
        # In class order, each output's positive rows are one run.
        classes = target.values[rows].astype(np.min_scalar_type(target.loss.n_classes))
        order = np.argsort(classes, kind="stable")
        self.rows = rows[order]
        bounds = np.searchsorted(classes[order], np.arange(target.loss.n_classes + 1))
        self._positives = np.column_stack([bounds[:-1], bounds[1:]])[-target.loss.n_outputs :]
        # With two classes each label can visit its own smaller side; with more, all share one.
        self._sides_chosen_by = [(slice(0, len(rows)), slice(0, 2))]
        if target.loss.n_classes == 2:
            self._sides_chosen_by = [(slice(*bounds[k : k + 2]), slice(k, k + 1)) for k in (0, 1)]
        self._tally = Tally(Binned([*own.columns, *(p.as_column(own) for p in pairs)]), self.rows)
        self._codes: dict[int, Ints] = {}
        self._search = StumpSearch(own, target.loss.n_outputs)
        self._pair_search = PairSearch(pairs, len(own.columns), len(rows)) if pairs else None
        self._learning_rate = learning_rate
        self._least_error = 0.25 / len(rows) if balanced else MIN_ERROR

        self._weights = np.tile(target.weights[self.rows], (target.loss.n_outputs, 1))
        self._scale = np.tile([1 / (target.loss.n_classes - 1), 1.0], (target.loss.n_outputs, 1))
        if balanced:
            mass = target.take(rows).class_mass()
            # A class may have no row here, as when it first occurs among later rows.
            positive, least = mass[-target.loss.n_outputs :], mass.sum() * 1e-12
            self._scale[:, 0] = np.where(positive, positive, least) / np.maximum(
                mass.sum() - positive, least
            )
        self._reset: _LogisticReset | None = None
        self._lifetime = _REBUILD_ROUNDS
        self._rebuild()
        if balanced and pairs:
            self._reset = _LogisticReset(target.take(self.rows), self._weights)
            self._lifetime = max(_RESET_ROUNDS, len(rows) // _ROWS_PER_RESET_ROUND)
        self.rounds: list[Round] = []
        self.stop_reason: str | None = None
        self.sums = np.zeros((self._offsets[-1], target.loss.n_outputs))

    def advance(self) -> bool:
        """Add a stump, unless none can help."""
        if self.stop_reason:
            return False
        signed = self._histogram[:, 1] * self._scale[:, 1:]
        signed -= self._histogram[:, 0] * self._scale[:, :1]
        choice = self._search.best(signed[:, : self._binned.offsets[-1]])
        if self._pair_search:
            choice = self._pair_search.best(signed[:, self._binned.offsets[-1] :], choice)
        if choice.advantage <= TIE:
            self.stop_reason = "No stump does better than chance."
            return False
        error = max(0.0, (1 - choice.advantage) / 2)
        floored = max(error, self._least_error)
        alpha = math.log((1 - floored) / floored) / 2
        if error < MIN_ERROR:
            self.stop_reason = "A stump classifies every training row correctly."
            error = 0.0
        if not (self.stop_reason and self._least_error > MIN_ERROR):
            alpha *= self._learning_rate
        self.rounds.append(Round(choice, error, alpha))
        start, stop = self._offsets[choice.feature or 0 :][:2]
        self.sums[start:stop] += np.where(choice.above, alpha, -alpha)[:, None] * choice.polarity
        if not self.stop_reason:
            self._reweigh(choice, alpha)
        return True

    def tables(self, prior: Floats, factor: float) -> Tables:
        """The sums so far, times `factor`."""
        by_bin, *by_pair = np.split(self.sums * factor, self._offsets[-len(self.pairs) - 1 : -1])
        return Tables(prior, by_bin, dict(zip(self.pairs, by_pair, strict=True)))

    def weights(self) -> Floats:
        """The weight in force of each output and row, in the order of `rows`."""
        weights: Floats = self._weights * self._scale[:, :1]
        for output, (start, stop) in enumerate(self._positives):
            weights[output, start:stop] = self._weights[output, start:stop] * self._scale[output, 1]
        return weights

    def _reweigh(self, choice: Choice, alpha: float) -> None:
        # By output and label, the factor for the rows that are not visited.
        factor = np.exp(choice.polarity[:, None] * _LABELS * alpha)
        if choice.feature is None:
            self._scale /= factor
        else:
            visited = self._rows_above(choice.feature, choice.above)
            for rows, label in self._sides_chosen_by:
                if 2 * np.count_nonzero(visited[rows]) > rows.stop - rows.start:
                    np.logical_not(visited[rows], out=visited[rows])
                    factor[:, label] = 1 / factor[:, label]
            self._patch(visited.nonzero()[0], factor**-2, counted=1.0)
            self._scale *= factor
        first_feature = self._histogram[:, :, : self._binned.offsets[1]]
        total = np.add.reduce(first_feature * self._scale[:, :, None], axis=None)
        self._scale /= total
        self._shrunk *= total

        self._age += 1
        np.minimum(self._lowest_scale, self._scale, out=self._lowest_scale)
        if self._age % _CHECK_ROUNDS == 0 or alpha > _CHECK_ALPHA:
            drift = max((self._scale / self._lowest_scale).max(), 1 / self._scale.min())
            if drift > _REBUILD_DRIFT or self._age >= self._lifetime:
                self._rebuild()

    def _rows_above(self, feature: int, above: Bools) -> Bools:
        columns = self._binned.columns
        column = columns[feature] if feature < len(columns) else None
        if (codes := self._codes.get(feature)) is None:
            own = column.codes if column else self.pairs[feature - len(columns)].cells(self._binned)
            codes = own.take(self.rows)
            if len(codes) <= REMEMBERED_ROWS:
                self._codes[feature] = codes
        if not column or not column.ordered or column.special:
            return above.take(codes)
        rows = codes >= int(above.argmax())
        return rows if above[-1] else rows & (codes != len(above) - 1)

    def _rebuild(self) -> None:
        self._weights = self.weights()
        if self._reset:
            self._weights = self._reset.weights(self._weights * self._shrunk)
        self._weights /= self._weights.sum()
        self._scale = np.ones_like(self._scale)
        self._lowest_scale, self._age, self._shrunk = self._scale.copy(), 0, 1.0
        self._histogram = np.zeros((*self._scale.shape, self._offsets[-1]))
        self._patch(np.arange(len(self.rows)), self._scale, counted=0.0)

    def _patch(self, rows: Ints, ratio: Floats, counted: float) -> None:
        """Multiply the weights of `rows` by `ratio` (outputs, labels), and update the histogram.

        `counted` is 1 if it holds their present weights, and 0 if it does not hold them yet.
        """
        ratios = ratio.tolist()

        def visit(portion: slice) -> Floats:
            histogram = np.zeros_like(self._histogram) if portion.start else self._histogram
            for start in range(portion.start, portion.stop, _BLOCK_ROWS):
                block = rows[start : min(start + _BLOCK_ROWS, portion.stop)]
                self._tally.add(block, self._scale_rows(block, ratios, counted, histogram))
            return histogram

        cells = len(rows) * (len(self._offsets) - 1) * len(ratios)
        portions = parallel.portions(len(rows), cells, most=len(rows) // self._tally.least_rows)
        for part in parallel.each(visit, portions, cells)[1:]:
            self._histogram += part

    def _scale_rows(
        self, rows: Ints, ratios: list[list[float]], counted: float, histogram: Floats
    ) -> list[Entry]:
        """Reweigh `rows`, and give the changes of weight that `histogram` must take in."""
        changes = []
        for output, (a, b) in enumerate(rows.searchsorted(self._positives).tolist()):
            weights = self._weights[output].take(rows)
            for label, run in ((0, slice(0, a)), (1, slice(a, b)), (0, slice(b, len(rows)))):
                if run.start < run.stop:
                    ratio = ratios[output][label]
                    changes.append(
                        (histogram[output, label], run, weights[run] * (ratio - counted))
                    )
                    weights[run] *= ratio
            self._weights[output][rows] = weights
        return changes
