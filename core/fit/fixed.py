"""Just so many rounds on all rows. Rows are held out only to find steps, pairs and intervals."""

from core.arrays import Ints
from core.fit import holdout, steps
from core.fit.adaboost import learner as adaboost
from core.fit.assembly import Ensemble
from core.fit.folds import held_out
from core.fit.holdout import Fits, Search
from core.fit.newton import learner as newton
from core.fit.pairs.entry import PairEntry, pairs_of
from core.fit.pairs.grid import PairKey
from core.fit.pairs.scouting import PairRequest, rough_search, scout
from core.fit.problem import Problem, Progress, between
from core.fit.tuning import stepped_like
from core.model.recipe import Algorithm
from core.model.record import CurvePoint

# For a table that is too small to hold rows out of.
DEFAULT_ROUNDS = 10


def fit(
    problem: Problem,
    algorithm: Algorithm,
    folds: Ints | None,
    wanted: PairRequest,
    progress: Progress,
) -> tuple[Ensemble, list[CurvePoint], Search | None]:
    """The ensemble, its learning curve and, for amounts, logits for held-out rows."""
    rounds, unmerged, rough = problem.recipe.n_estimators or DEFAULT_ROUNDS, problem, None
    if problem.recipe.few_steps:
        fine, early = problem.at_default_rate(), between(progress, 0, 0.3)
        if folds is None:
            fits = [newton.refit(fine, DEFAULT_ROUNDS, None, early, growing=False)[0]]
        else:
            fits = (rough := rough_search(fine, folds, early)).fits
        problem, progress = stepped_like(problem, fits), between(progress, 0.3, 1)
    pairs = pairs_of(problem.binned, wanted.named or [])
    if folds is not None and wanted.most:
        paired = scout(problem, folds, wanted, between(progress, 0, 0.5))
        pairs = paired.pairs() if paired else pairs
        progress = between(progress, 0.5, 1)
    if algorithm == "adaboost":
        return *adaboost.fixed(problem, rounds, pairs, progress), None
    keys, found = [pair.key for pair in pairs], None
    if folds is not None and not problem.target.loss.n_classes:
        found = _held_out_after(unmerged, folds, rough, rounds, keys, between(progress, 0, 0.5))
        progress = between(progress, 0.5, 1)
    tables, curve = newton.refit(problem, rounds, _entry(problem, keys), progress, growing=False)
    ending = f"Ran all {rounds:,} rounds." if curve[-1].rounds == rounds else "No stump can help."
    return newton.ensemble(problem, tables, ending), curve, found


def _held_out_after(
    problem: Problem,
    folds: Ints,
    rough: Search | None,
    rounds: int,
    keys: list[PairKey],
    progress: Progress,
) -> Search:
    """What such fits give the rows that they have not seen. With a `rough` search, each fold
    takes its steps from its own fit there, since steps that suit all rows would flatter."""

    def start(own: Problem, held: list[Ints]) -> Fits:
        return newton.start(own, held, _entry(own, keys), growing=False)

    if rough:
        held, by_fold = rough.held, [steps.with_few_steps(problem, fit) for fit in rough.fits]
        each = [start(own.problem, [rows]) for own, rows in zip(by_fold, held, strict=True)]
        fits: Fits = steps.SteppedFits(each, by_fold)
    else:
        held = held_out(folds, problem.cells > newton.CROSS_VALIDATION_CELLS // 10)
        fits = start(problem, held)
    return holdout.search(fits, problem, held, newton.exactly(rounds), progress)


def _entry(problem: Problem, keys: list[PairKey]) -> PairEntry | None:
    """All the pairs, from the first sweep on."""
    return PairEntry(problem, 0, len(keys), keys, len(keys)) if keys else None
