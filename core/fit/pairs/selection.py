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
            gains[pair.key] += (losses(own.target, logits - effect) - before) @ own.target.weights
            remaining -= effect
        with_all.append(logits)
        with_none.append(remaining)
    z = holdout.z_score(problem.target.take(found.rows), *map(np.concatenate, (with_none, with_all)))
    least = K.get("least", 0.002) * sum(gain for gain in gains.values() if gain > 0)
    ranked = sorted(gains, key=lambda key: -gains[key])
    return Verdict([key for key in ranked if gains[key] > least][:most], z)


def average(problem: Problem, fits: list[Tables], keys: list[PairKey], weights: Floats | None = None) -> Tables:
    """Of purified fits, with just the pairs `keys`, each on the finest grid that a fit gave it."""
    weights = np.full(len(fits), 1 / len(fits)) if weights is None else weights
    by_pair: dict[Pair, Floats] = {}
    for key in keys:
        found = [(w, p, t) for w, f in zip(weights, fits, strict=True) for p, t in f.by_pair.items() if p.key == key]
        if found:
            finest = max((pair for _, pair, _ in found), key=lambda pair: pair.size)
            by_pair[finest] = np.sum([w * p.regrid(t, finest, problem.binned) for w, p, t in found], axis=0)
    prior = np.average([fit.prior for fit in fits], 0, weights)
    return Tables(prior, np.average([fit.by_bin for fit in fits], 0, weights), by_pair)
