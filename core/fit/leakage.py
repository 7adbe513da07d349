"""Spots what would make held-out figures flatter: giveaway features, or copied rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Ints
from core.fit.binning import Binned
from core.fit.problem import Tables
from core.model.losses import Target

_SAMPLE = 2_000
_MIN_ROWS = 30
_UNEXPLAINED = 0.02
_PURE_ROWS = 200
_MANY_COPIES = 0.1
_UNLIKELY = 0.05
_TYPICAL_SHARE = 0.05


class Giveaways:
    """Tells whether, in some order, neighbouring rows nearly always have the same target."""

    def __init__(self, target: Target) -> None:
        count, self._n_classes = len(target), target.loss.n_classes
        self._rows = np.random.default_rng(0).choice(count, min(count, _SAMPLE), replace=False)
        self._truth = target.values[self._rows]
        self._by_chance = self._changes(self._truth)
        self._can_tell = count >= _MIN_ROWS and self._by_chance > (10 if self._n_classes else 0)

    def features(self, binned: Binned) -> list[str]:
        """With two classes, also those with a common value that always means the rarer class."""
        common = self._truth == (self._truth.mean() > 0.5)

        def gives_away(codes: Ints) -> bool:
            frequent = np.bincount(codes) >= _PURE_ROWS
            pure = self._n_classes == 2 and not np.bincount(codes, common)[frequent].all()
            return pure or self._in_order_of(codes)

        features = [column for column in binned.columns if self._can_tell and not column.part]
        return [column.name for column in features if gives_away(column.codes[self._rows])]

    def pair(self, binned: Binned, fit: Tables) -> list[str]:
        """Two features whose terms alone order the rows so: the two that matter most, or a pair."""
        binned = binned.take(self._rows)
        effects = {
            column.key: fit.by_bin[binned.span(i)].take(column.codes, axis=0)
            for i, column in enumerate(binned.columns)
        }
        paired = {p.key: table.take(p.cells(binned), axis=0) for p, table in fit.by_pair.items()}
        strongest = sorted(
            effects, key=lambda key: -np.abs(effects[key] - effects[key].mean(0)).sum()
        )
        for keys in (strongest[:2], *paired):
            logits = sum((effects[key] for key in keys), fit.prior)
            logits = logits + sum(own for key, own in paired.items() if {*key} == {*keys})
            names = sorted({binned[key].column.name for key in keys})
            order = logits[:, 0] if logits.shape[1] == 1 else logits.argmax(axis=1)
            if self._can_tell and len(names) == 2 and self._in_order_of(order):
                return names
        return []

    def _in_order_of(self, keys: NDArray[Any]) -> bool:
        ordered = self._truth[np.argsort(keys, kind="stable")]
        return self._changes(ordered) < self._by_chance * _UNEXPLAINED

    def _changes(self, ordered: NDArray[Any]) -> float:
        steps = np.diff(ordered)
        if self._n_classes:
            return float(np.count_nonzero(steps) - self._n_classes + 1)
        return float(np.square(steps).sum())


def copies(binned: Binned, target: Target) -> Ints | None:
    """A group for each row, shared by its copies; None unless there are more than chance makes.

    Oversampling and joins copy rows, and a copy that is held out has been learnt from already.
    """
    count = len(target.values)
    alike_by_chance = count * np.prod(
        [
            np.square(column.mass / column.mass.sum()).sum()
            for column in binned.columns
            if not column.part
        ]
    )
    if alike_by_chance > _UNLIKELY:
        return None
    digests = np.unique(target.values, return_inverse=True)[1].astype(np.uint64)
    for column in binned.columns:
        digests *= np.uint64(0x9E3779B97F4A7C15)
        # Rare categories share a bin, but their rows are not alike for that.
        keys = column.codes if column.ordered else column.column.positions()
        digests += keys.astype(np.uint64)
    _, firsts, groups, sizes = np.unique(digests, True, True, True)
    # A row that fills much of the table, such as one of all zeros, is typical and no copy.
    typical = sizes > max(2, count * _TYPICAL_SHARE)
    if (sizes - 1)[~typical].sum() < count * _MANY_COPIES:
        return None
    leaders = np.where(typical[groups], np.arange(count), firsts[groups])
    return np.unique(leaders, return_inverse=True)[1]
