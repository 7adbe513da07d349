"""Lets held-out rows choose the link, the pairs, the calendar parts and the number of rounds."""

from dataclasses import replace

import numpy as np

from core.arrays import Ints
from core.fit import holdout, steps
from core.fit.adaboost import learner as adaboost
from core.fit.assembly import Ensemble
from core.fit.binning import Binned
from core.fit.folds import LONG_ROWS, held_out
from core.fit.holdout import Fits, Search
from core.fit.newton import learner as newton
from core.fit.pairs import scouting, selection
from core.fit.pairs.entry import pairs_of
from core.fit.pairs.grid import Pair, PairKey
from core.fit.pairs.scouting import Paired, PairRequest
from core.fit.problem import Problem, Progress, Tables, between
from core.model.losses import Loss, SquaredLoss
from core.model.recipe import Algorithm

# The z-scores from which held-out rows are taken to prefer a log link, or to need a calendar part.
_LINK_Z, _PART_Z = 1.0, 2.0
# From this gain of the scout's pairs on, AdaBoost is not also tried without them.
_DECISIVE_Z = 6.0


def tune_newton(
    problem: Problem, losses: list[Loss], folds: Ints, wanted: PairRequest, progress: Progress
) -> tuple[Ensemble, Search]:
    """With pairs, the model is the average of the folds' fits and of a fit on all rows."""
    paired = None
    if wanted.most or len(losses) > 1:
        problem, rough = _with_best_loss(problem, losses, folds, between(progress, 0, 0.15))
        paired = scouting.find_pairs(problem, rough, wanted, between(progress, 0.15, 0.55))
        progress = between(progress, 0.55, 1)
    if paired:
        found, keys = paired.found, paired.keys
    else:
        held = held_out(folds, problem.cells > newton.CROSS_VALIDATION_CELLS)
        found, keys = newton.search(problem, held, None, between(progress, 0, 0.6)), []
        progress = between(progress, 0.6, 1)
    used, fits = _without_idle_parts(problem, found, keys), found.fits
    if paired or len(fits) == 1 or not found.rounds or used is not problem:
        entry = paired.entry.again(used, keys) if paired else None
        refit, _ = newton.refit(used, found.rounds + bool(paired), entry, progress)
        refit = selection.purified(used, refit)
        # The fit of all rows counts twice as much as the folds' fits together.
        fits = [*fits, *[refit] * 2 * len(fits)] if paired and used is problem else [refit]
    tables = selection.average(used, fits, keys).times(found.temperature)
    return newton.ensemble(used, tables, found.stop_reason), found


def tune_adaboost(
    problem: Problem, folds: Ints, wanted: PairRequest, progress: Progress
) -> tuple[Ensemble, Search]:
    """Newton boosting scouts for pairs, which it finds far sooner than votes would."""
    held = held_out(folds, problem.cells > adaboost.CROSS_VALIDATION_CELLS)
    paired = scouting.scout(problem, folds, wanted, between(progress, 0, 0.2))
    best, pairs = None, list[Pair]()
    if paired:
        by_fold, pairs = paired.by_fold(wanted)[: len(held)], paired.pairs()
        best = adaboost.search(problem, held[: len(by_fold)], by_fold, between(progress, 0.2, 0.5))
    if not (best and paired and paired.z > _DECISIVE_Z):
        plain = adaboost.search(problem, held, None, between(progress, 0.5, 0.7))
        if not best or holdout.gain_z(problem.target, plain.found, best.found) <= 0:
            best, pairs = plain, []
    used = _without_idle_parts(problem, best.found, [pair.key for pair in pairs])
    if len(folds) >= LONG_ROWS and used is problem and not problem.recipe.trace:
        # So few of its rows were held out that learning from them too would only double the time.
        return best.ensemble(problem), best.found
    return adaboost.final(used, best.found, pairs, between(progress, 0.7, 1)), best.found


def tune_steps(
    problem: Problem,
    algorithm: Algorithm,
    losses: list[Loss],
    folds: Ints,
    wanted: PairRequest,
    progress: Progress,
) -> tuple[Ensemble, Search]:
    """Each fold chooses its own steps and pairs, so held-out rows judge that choice too."""
    fine, rough = _with_best_loss(
        problem.at_default_rate(), losses, folds, between(progress, 0, 0.3)
    )
    problem, voting = replace(problem, target=fine.target), algorithm == "adaboost"
    by_fold = [steps.with_few_steps(problem, fit) for fit in rough.fits]

    def search(paired: Paired | None, progress: Progress) -> Search:
        fits: list[Fits] = []
        pairs = paired.by_fold(wanted) if paired else [[] for _ in by_fold]
        for own, rows, chosen in zip(by_fold, rough.held, pairs, strict=True):
            keys = [pair.key for pair in chosen]
            if voting:
                fits.append(
                    adaboost.start(own.problem, [rows], [pairs_of(own.problem.binned, keys)])
                )
            else:
                entry = paired.entry.again(own.problem, keys) if paired else None
                fits.append(newton.start(own.problem, [rows], entry))
        schedule = (
            newton.with_pairs(problem, paired.entry) if paired else newton.with_steps(problem)
        )
        if voting:
            schedule = adaboost.schedule(problem, len(pairs[0]))
        return holdout.search(
            steps.SteppedFits(fits, by_fold), problem, rough.held, schedule, progress
        )

    found = search(None, between(progress, 0.3, 0.5))
    if paired := scouting.find_pairs(fine, rough, wanted, between(progress, 0.5, 0.65)):
        with_pairs = search(paired, between(progress, 0.65, 0.8))
        # Pairs that helped on fine bins may not on a few steps.
        helps = wanted.named or holdout.gain_z(problem.target, found, with_pairs) > 0
        found, paired = (with_pairs, paired) if helps else (found, None)
    stepped, progress = stepped_like(problem, rough.fits), between(progress, 0.8, 1)
    keys = paired.keys if paired else []
    if voting:
        return adaboost.final(stepped, found, pairs_of(stepped.binned, keys), progress), found
    entry = paired.entry.again(stepped, keys) if paired else None
    tables, _ = newton.refit(stepped, found.rounds, entry, progress)
    return newton.ensemble(stepped, tables.times(found.temperature), found.stop_reason), found


def stepped_like(problem: Problem, fits: list[Tables]) -> Problem:
    """With few, round steps that suit the average of the fits."""
    stepped = steps.with_few_steps(problem, selection.average(problem, fits, []))
    return steps.with_round_edges(stepped.problem)


def _with_best_loss(
    problem: Problem, losses: list[Loss], folds: Ints, progress: Progress
) -> tuple[Problem, Search]:
    """The first loss, unless a second gives clearly smaller squared errors; and its rough fit."""
    problems = [replace(problem, target=problem.target.under(loss)) for loss in losses]
    searches = [
        scouting.rough_search(
            each, folds, between(progress, k / len(losses), (k + 1) / len(losses))
        )
        for k, each in enumerate(problems)
    ]
    best = 0
    if len(losses) > 1:
        target = problem.target.take(searches[0].rows)
        amounts = (
            target.under(loss).predictions(s.logits)
            for loss, s in zip(losses, searches, strict=True)
        )
        best = int(holdout.z_score(target.under(SquaredLoss()), *amounts) > _LINK_Z)
    return problems[best], searches[best]


def _without_idle_parts(problem: Problem, found: Search, pairs: list[PairKey]) -> Problem:
    """Without the calendar parts that are in no pair, and that held-out rows would not miss."""
    binned, paired = problem.binned, {key for pair in pairs for key in pair}

    def helps(position: int) -> bool:
        column, effects = binned.columns[position], []
        for fit, rows in zip(found.fits, found.held, strict=True):
            table = fit.by_bin[binned.span(position)]
            effects.append((table - column.mass @ table / column.mass.sum())[column.codes[rows]])
        without = found.logits - found.temperature * np.concatenate(effects)
        return holdout.z_score(problem.target.take(found.rows), without, found.logits) > _PART_Z

    kept = [c for i, c in enumerate(binned.columns) if not c.part or c.key in paired or helps(i)]
    return problem if len(kept) == len(binned.columns) else replace(problem, binned=Binned(kept))
