"""Which pairs of some fits are worth keeping, and the average of the fits with just those."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.fit import holdout
from core.fit.holdout import Search
from core.fit.pairs.grid import Pair, PairKey
from core.fit.problem import Problem, Tables

_SIZE_ROWS = 20_000
_GAIN_FORGONE = 0.005
# The final model has more rows than a fold's fit, and gains from more pairs.
_MORE_WITH_ALL_ROWS = 1.5


def purified(problem: Problem, fit: Tables) -> Tables:
    """The same logits, with all that is only a main effect moved out of the pairs."""
    binned, by_bin, by_pair = problem.binned, fit.by_bin.copy(), {}
    for pair, table in fit.by_pair.items():
        by_pair[pair], *effects = pair.purified(table, binned, problem.target.weights)
        for key, effect in zip(pair.key, effects, strict=True):
            by_bin[binned.span(binned.positions[key])] += effect
    return Tables(fit.prior, by_bin, by_pair)


def average(problem: Problem, fits: list[Tables], keys: list[PairKey]) -> Tables:
    """Of purified fits, with just the pairs `keys`, each on the finest grid that a fit gave it."""
    by_pair: dict[Pair, Floats] = {}
    by_key = defaultdict(list)
    for fit in fits:
        for pair, table in fit.by_pair.items():
            by_key[pair.key].append((pair, table))
    for key in keys:
        if found := by_key[key]:
            finest = max((pair for pair, _ in found), key=lambda pair: pair.size)
            tables = [pair.regrid(table, finest, problem.binned) for pair, table in found]
            by_pair[finest] = np.sum(tables, axis=0) / len(fits)
    prior = np.mean([fit.prior for fit in fits], axis=0)
    return Tables(prior, np.mean([fit.by_bin for fit in fits], axis=0), by_pair)


def sizes(problem: Problem, fits: list[Tables]) -> dict[PairKey, float]:
    """Each pair's mean square in the average of purified fits, the largest first."""
    keys = list(dict.fromkeys(pair.key for fit in fits for pair in fit.by_pair))
    rows = slice(None, None, 1 + len(problem.target) // _SIZE_ROWS)
    found = {
        pair.key: float(np.square(table.take(pair.cells(problem.binned, rows), axis=0)).mean())
        for pair, table in average(problem, fits, keys).by_pair.items()
    }
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def worth_keeping(problem: Problem, found: Search, most: int) -> tuple[list[PairKey], float]:
    """The largest pairs of a search's purified fits, up to where held-out rows stop gaining; and
    the z-score of what those rows gain from all pairs."""
    keys, target = list(sizes(problem, found.fits))[:most], problem.target.take(found.rows)
    folds = [problem.binned.take(rows) for rows in found.held]
    mains = [
        replace(fit, by_pair={}).logits(own) for fit, own in zip(found.fits, folds, strict=True)
    ]
    logits = [own.copy() for own in mains]

    def pooled(by_fold: list[Floats]) -> Floats:
        priors = (fit.prior for fit in found.fits)
        return np.concatenate(
            [p + (own - p) * found.temperature for p, own in zip(priors, by_fold, strict=True)]
        )

    losses = [target.mean_loss(pooled(logits))]
    for key in keys:
        for fit, binned, own in zip(found.fits, folds, logits, strict=True):
            for pair, table in fit.by_pair.items():
                if pair.key == key:
                    own += table.take(pair.cells(binned), axis=0)
        losses.append(target.mean_loss(pooled(logits)))
    enough = min(losses) + _GAIN_FORGONE * (losses[0] - min(losses))
    count = int(np.argmax(np.array(losses) <= enough) * _MORE_WITH_ALL_ROWS)
    return keys[:count], holdout.z_score(target, pooled(mains), pooled(logits))
