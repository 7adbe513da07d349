"""What held-out rows say of each pair, and the average of fits with just the pairs that help."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.fit import holdout
from core.fit.holdout import Search
from core.fit.knobs import K
from core.fit.pairs.grid import Pair, PairKey
from core.fit.problem import Problem, Tables


@dataclass(frozen=True)
class Verdict:
    """`keys` are the pairs worth keeping, best first. `z` is the gain from all interactions over
    its standard error."""

    keys: list[PairKey]
    z: float


def purified(problem: Problem, fit: Tables) -> Tables:
    """The same logits, with all that is only a main effect moved out of the pairs."""
    binned, by_bin, by_pair = problem.binned, fit.by_bin.copy(), {}
    for pair, table in fit.by_pair.items():
        by_pair[pair], *effects = pair.purified(table, binned, problem.target.weights)
        for key, effect in zip(pair.key, effects, strict=True):
            by_bin[binned.span(binned.positions[key])] += effect
    return Tables(fit.prior, by_bin, by_pair)


def judge(problem: Problem, found: Search, most: int) -> Verdict:
    """By how much worse the held-out rows do without each pair. The fits must be purified."""
    gains: dict[PairKey, float] = defaultdict(float)
    with_all, with_none = [], []
    for fit, rows in zip(found.fits, found.held, strict=True):
        own = problem.take(rows)
        logits, losses = fit.logits(own.binned), own.target.loss.by_row
        before, remaining = losses(own.target, logits), logits.copy()
        for pair, table in fit.by_pair.items():
            effect = table.take(pair.cells(own.binned), axis=0)
            gains[pair.key] += float(
                (losses(own.target, logits - effect) - before) @ own.target.weights
            )
            remaining -= effect
        with_all.append(logits)
        with_none.append(remaining)
    z = holdout.z_score(
        problem.target.take(found.rows), *map(np.concatenate, (with_none, with_all))
    )
    least = K.get("least", 0.002) * sum(gain for gain in gains.values() if gain > 0)
    ranked = sorted(gains, key=lambda key: -gains[key])
    return Verdict([key for key in ranked if gains[key] > least][:most], z)


def average(problem: Problem, fits: list[Tables], keys: list[PairKey]) -> Tables:
    """Of purified fits, with just the pairs `keys`, each on the finest grid that a fit gave it."""
    by_pair: dict[Pair, Floats] = {}
    for key in keys:
        if found := [
            (p, table) for fit in fits for p, table in fit.by_pair.items() if p.key == key
        ]:
            finest = max((pair for pair, _ in found), key=lambda pair: pair.size)
            tables = [pair.regrid(table, finest, problem.binned) for pair, table in found]
            by_pair[finest] = np.sum(tables, axis=0) / len(fits)
    prior = np.mean([fit.prior for fit in fits], axis=0)
    return Tables(prior, np.mean([fit.by_bin for fit in fits], axis=0), by_pair)
