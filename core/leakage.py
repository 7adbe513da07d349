"""Spots a single feature that gives the target away."""

import numpy as np

from core.binning import BinnedTable
from core.losses import Target

_SAMPLE = 2_000
_MIN_ROWS = 30
_UNEXPLAINED = 0.02


def giveaways(table: BinnedTable, target: Target) -> list[str]:
    """Features in whose order neighbouring rows nearly always have the same target."""
    count = len(target.values)
    rows = np.random.default_rng(0).choice(count, min(count, _SAMPLE), replace=False)
    truth = target.values[rows]

    def changes(ordered: np.ndarray) -> float:
        steps = np.diff(ordered)
        if target.n_classes:
            return float(np.count_nonzero(steps) - target.n_classes + 1)
        return float(np.square(steps).sum())

    by_chance = changes(truth)
    if count < _MIN_ROWS or by_chance <= (10 if target.n_classes else 0):
        return []
    return [
        binned.column.name
        for binned in table.columns
        if changes(truth[np.argsort(binned.codes[rows], kind="stable")]) < by_chance * _UNEXPLAINED
    ]
