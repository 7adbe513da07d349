"""Which rows are held out together."""

import numpy as np

from core.arrays import Ints
from core.model.losses import Target

FOLDS = 5
# From this many rows on, a fold is a twentieth, which is plenty to judge by.
LONG_ROWS, _LONG_FOLDS = 500_000, 20
_MIN_ROWS = 20
# Up to this many rows, all five folds are needed for a steady estimate.
_CROSS_VALIDATION_ROWS = 5_000


def held_out(folds: Ints, costly: bool) -> list[Ints]:
    """The rows of each fold; of the first alone if fits are `costly` and there are many rows."""
    alone = len(folds) >= LONG_ROWS or (costly and len(folds) > _CROSS_VALIDATION_ROWS)
    count = 1 if alone else FOLDS
    return [np.flatnonzero(folds == fold) for fold in range(count)]


def _renumbered(groups: Ints) -> Ints:
    """From 0 on and without gaps, which rows that were set aside leave."""
    numbers: Ints = np.cumsum(np.bincount(groups) > 0) - 1
    return numbers[groups]


def can_search(folds: Ints) -> bool:
    counts = np.bincount(folds + 1, minlength=FOLDS + 1)[1 : FOLDS + 1]
    return bool(counts.all() and counts.sum() >= _MIN_ROWS)


def assign_folds(target: Target, groups: Ints | None, seed: int) -> Ints:
    """A stratified fold for each row, which keeps groups whole.

    Fold -1 is never held out: it takes the groups that are all there is of some class.
    """
    n_folds = _LONG_FOLDS if len(target) >= LONG_ROWS else FOLDS
    units = np.arange(len(target.values)) if groups is None else _renumbered(groups)
    count = int(units.max()) + 1
    typical = np.bincount(units, target.values, count) / np.bincount(units, minlength=count)
    random, dealt = np.random.default_rng(seed), np.arange(count)
    shuffled = random.permutation(count)
    if seed and not target.loss.n_classes:
        # Amounts seldom tie, so shuffling alone would leave every seed with the folds of seed 0.
        dealt += random.integers(n_folds, size=count)[dealt // n_folds]
    fold_of_unit = np.empty(count, np.int8)
    fold_of_unit[shuffled[np.argsort(typical[shuffled], kind="stable")]] = dealt % n_folds
    folds = fold_of_unit[units]
    if target.loss.n_classes:
        cells = np.bincount(
            target.values * n_folds + folds, minlength=target.loss.n_classes * n_folds
        )
        lonely = np.count_nonzero(cells.reshape(-1, n_folds), axis=1) < 2
        fold_of_unit[units[lonely[target.values]]] = -1
    return fold_of_unit[units]
