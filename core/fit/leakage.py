"""Spots what would make held-out figures flatter: a giveaway feature, or copied rows."""

import numpy as np

from core.arrays import Ints
from core.fit.binning import BinnedTable
from core.model.losses import Target

_SAMPLE = 2_000
_MIN_ROWS = 30
_UNEXPLAINED = 0.02
_PURE_ROWS = 200
_MANY_COPIES = 0.1
_UNLIKELY = 0.05
_TYPICAL_SHARE = 0.05


def giveaways(table: BinnedTable, target: Target) -> list[str]:
    """Features in whose order neighbouring rows nearly always have the same target.

    With two classes, also those with a common value that, without fail, means the rarer class.
    """
    count = len(target.values)
    rows = np.random.default_rng(0).choice(count, min(count, _SAMPLE), replace=False)
    truth = target.values[rows]

    def changes(ordered: np.ndarray) -> float:
        steps = np.diff(ordered)
        if target.loss.n_classes:
            return float(np.count_nonzero(steps) - target.loss.n_classes + 1)
        return float(np.square(steps).sum())

    by_chance = changes(truth)
    if count < _MIN_ROWS or by_chance <= (10 if target.loss.n_classes else 0):
        return []
    common = truth == (truth.mean() > 0.5)

    def gives_away(codes: Ints) -> bool:
        if changes(truth[np.argsort(codes, kind="stable")]) < by_chance * _UNEXPLAINED:
            return True
        frequent = np.bincount(codes) >= _PURE_ROWS
        return target.loss.n_classes == 2 and not np.bincount(codes, common)[frequent].all()

    return [binned.column.name for binned in table.columns if gives_away(binned.codes[rows])]


def copies(table: BinnedTable, target: Target) -> Ints | None:
    """A group for each row, shared by its copies; None unless there are more than chance makes.

    Oversampling and joins copy rows, and a copy that is held out has been learnt from already.
    """
    count = len(target.values)
    alike_by_chance = count * np.prod(
        [np.square(binned.mass / binned.mass.sum()).sum() for binned in table.columns]
    )
    if alike_by_chance > _UNLIKELY:
        return None
    digests = np.unique(target.values, return_inverse=True)[1].astype(np.uint64)
    for binned in table.columns:
        digests *= np.uint64(0x9E3779B97F4A7C15)
        # Rare categories share a bin, but their rows are not alike for that.
        keys = binned.codes if binned.ordered else binned.column.positions()
        digests += keys.astype(np.uint64)
    _, firsts, groups, sizes = np.unique(digests, True, True, True)
    # A row that fills much of the table, such as one of all zeros, is typical and no copy.
    typical = sizes > max(2, count * _TYPICAL_SHARE)
    if (sizes - 1)[~typical].sum() < count * _MANY_COPIES:
        return None
    leaders = np.where(typical[groups], np.arange(count), firsts[groups])
    return np.unique(leaders, return_inverse=True)[1]
