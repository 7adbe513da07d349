"""Lets held-out rows choose the link, the pairs, the calendar parts and the number of rounds."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Floats, Ints
from core.fit import holdout
from core.fit.adaboost import learner as adaboost
from core.fit.assembly import Ensemble
from core.fit.binning import Binned
from core.fit.folds import FOLDS
from core.fit.holdout import Search
from core.fit.knobs import K
from core.fit.newton import learner as newton
from core.fit.pairs import selection
from core.fit.pairs.entry import PairEntry, pair_of
from core.fit.pairs.grid import Pair, PairKey
from core.fit.pairs.screening import pairable
from core.fit.problem import Problem, Progress, Tables, between
from core.model.losses import Loss, SquaredLoss, Target

# Up to this many rows, all five folds are needed for a steady estimate.
_CROSS_VALIDATION_ROWS = 5_000


@dataclass(frozen=True)
class Wanted:
    """At most so many pairs; or just the `named` ones, whatever held-out rows say."""

    most: int
    named: list[PairKey] | None = None


@dataclass(frozen=True)
class Paired:
    """A search with pairs, whose fits are purified, and the pairs to keep."""

    found: Search
    keys: list[PairKey]
    entry: PairEntry


def held_rows(problem: Problem, folds: Ints, cross_validation_cells: int) -> list[Ints]:
    large = problem.cells > cross_validation_cells and len(folds) > _CROSS_VALIDATION_ROWS
    return [np.flatnonzero(folds == fold) for fold in range(1 if large else FOLDS)]


def tune_newton(
    problem: Problem, losses: list[Loss], folds: Ints, wanted: Wanted, progress: Progress
) -> tuple[Ensemble, Search]:
    held = held_rows(problem, folds, newton.CROSS_VALIDATION_CELLS)
    candidates = [replace(problem, target=problem.target.under(loss)) for loss in losses]
    searches = [newton.search(each, held, None, between(progress, 0, 0.2)) for each in candidates]
    best = int(len(losses) > 1 and _link_z(candidates, searches) > K.get("linkz", 1))
    K["log"] = f"link {_link_z(candidates, searches):.1f}" if len(losses) > 1 else ""
    problem, found = candidates[best], searches[best]
    paired = find_pairs(problem, folds, found, wanted, between(progress, 0.2, 0.7))
    found, keys = (paired.found, paired.keys) if paired else (found, [])
    used = _without_idle_parts(problem, found, keys)
    fits = found.fits
    if len(fits) < FOLDS or not found.rounds or used is not problem:
        entry = replace(paired.entry, problem=used, named=keys, most=len(keys)) if paired else None
        refit, _ = newton.refit(used, found.rounds, entry, between(progress, 0.7, 1))
        refit = selection.purified(used, refit)
        w = K.get("wrefit", 2)
        fits = [*fits, *[refit] * w] if paired and used is problem and w else [refit]
    tables = selection.average(used, fits, keys).times(found.temperature)
    return newton.ensemble(used, tables, found.stop_reason), found


def tune_adaboost(
    problem: Problem, folds: Ints, wanted: Wanted, progress: Progress
) -> tuple[Ensemble, Search]:
    """Newton boosting scouts for pairs, which it finds far sooner than votes would."""
    held = held_rows(problem, folds, adaboost.CROSS_VALIDATION_CELLS)
    paired = scout(problem, folds, wanted, between(progress, 0, 0.2))
    found = adaboost.search(problem, held, [[] for _ in held], between(progress, 0.2, 0.4))
    pairs: list[Pair] = []
    if paired:
        fits = paired.found.fits[: len(held)]
        own = [_strongest(problem, fit, wanted.most) for fit in fits]
        voted = adaboost.search(problem, held[: len(fits)], own, between(progress, 0.4, 0.7))
        z = _z_over(problem.target, found, voted)
        K["log"] = K.get("log", "") + f" ada {z:.1f} {found.rounds} {voted.rounds}"
        if wanted.named or z > 0:
            found, pairs = voted, pairs_of(problem, paired)
    used = _without_idle_parts(problem, found, [pair.key for pair in pairs])
    return adaboost.final(used, found, pairs, between(progress, 0.7, 1)), found


def scout(problem: Problem, folds: Ints, wanted: Wanted, progress: Progress) -> Paired | None:
    """The pairs that Newton boosting would keep."""
    if not wanted.most:
        return None
    problem = problem.at_default_rate()
    K["log"] = ""
    plain = newton.search(problem, _held_for_pairs(problem, folds), None, between(progress, 0, 0.3))
    return find_pairs(problem, folds, plain, wanted, between(progress, 0.3, 1))


def pairs_of(problem: Problem, paired: Paired) -> list[Pair]:
    effects = np.mean([fit.by_bin for fit in paired.found.fits], axis=0)
    return [pair_of(problem.binned, key, effects) for key in paired.keys]


def find_pairs(
    problem: Problem, folds: Ints, plain: Search, wanted: Wanted, progress: Progress
) -> Paired | None:
    """None unless the held-out rows do clearly better than in the `plain` search."""
    if not wanted.most or len(pairable(problem.binned)) < 2:
        return None
    # Pairs would fit what is left of the main effects less well than stumps do. Log loss is the
    # exception: there, main effects that are learnt alone first must partly be unlearnt.
    first = (
        K.get("cfirst", 1)
        if problem.target.loss.n_classes
        else int(plain.rounds * K.get("rfirst", 0.7))
    )
    entry = PairEntry(
        problem,
        first,
        wanted.most if wanted.named else min(wanted.most, K.get("np", 999)),
        wanted.named,
        max(K.get("add", 4), -(-wanted.most // 10)),
    )
    found = newton.search(problem, _held_for_pairs(problem, folds), entry, progress)
    found = replace(found, fits=[selection.purified(problem, fit) for fit in found.fits])
    if wanted.named:
        return Paired(found, wanted.named, entry)
    verdict, z = selection.judge(problem, found, wanted.most), _z_over(problem.target, plain, found)
    ev = np.mean(list(entry.evidence.values()))
    K["log"] = (
        K.get("log", "")
        + f" z {z:.1f} pure {verdict.z:.1f} ev {ev:.0f} r {plain.rounds} {found.rounds}"
    )
    clear = min(z, verdict.z) > K.get("gate", 1.5)
    return Paired(found, verdict.keys, entry) if clear and verdict.keys else None


def _held_for_pairs(problem: Problem, folds: Ints) -> list[Ints]:
    count = FOLDS if len(folds) <= K.get("cvrows", _CROSS_VALIDATION_ROWS) else 1
    return [np.flatnonzero(folds == fold) for fold in range(count)]


def _z_over(target: Target, plain: Search, other: Search) -> float:
    """The `other` search's gain over its standard error, on the rows that both held out."""
    count = min(len(plain.logits), len(other.logits))
    return holdout.z_score(
        target.take(plain.rows[:count]), plain.logits[:count], other.logits[:count]
    )


def _link_z(candidates: list[Problem], searches: list[Search]) -> float:
    """How clearly the second has the smaller squared errors."""
    targets = [each.target.take(searches[0].rows) for each in candidates]
    amounts = [t.predictions(found.logits) for t, found in zip(targets, searches, strict=True)]
    return holdout.z_score(targets[0].under(SquaredLoss()), *amounts)


def _strongest(problem: Problem, fit: Tables, most: int) -> list[Pair]:
    """A purified fit's pairs by their size on its own rows, but for those that are far smaller."""
    sizes = {
        p.key: np.square(table.take(p.cells(problem.binned), axis=0)).mean()
        for p, table in fit.by_pair.items()
    }
    least = K.get("aleast", 0.01) * max(sizes.values(), default=0)
    keys = [key for key in sorted(sizes, key=lambda key: -sizes[key]) if sizes[key] >= least]
    return [pair_of(problem.binned, key, fit.by_bin) for key in keys[:most]]


def _without_idle_parts(problem: Problem, found: Search, pairs: list[PairKey]) -> Problem:
    """Without the calendar parts that are in no pair, and that held-out rows would not miss."""
    binned, target = problem.binned, problem.target.take(found.rows)
    paired = {key for pair in pairs for key in pair}

    def helps(position: int) -> bool:
        column = binned.columns[position]
        tables = (fit.by_bin[binned.span(position)] for fit in found.fits)
        centred = (table - column.mass @ table / column.mass.sum() for table in tables)
        effects: list[Floats] = [
            t[column.codes[rows]] for t, rows in zip(centred, found.held, strict=True)
        ]
        without = found.logits - found.temperature * np.concatenate(effects)
        return holdout.z_score(target, without, found.logits) > 2

    kept = [c for i, c in enumerate(binned.columns) if not c.part or c.key in paired or helps(i)]
    return problem if len(kept) == len(binned.columns) else replace(problem, binned=Binned(kept))
