"""Chooses the number of rounds on held-out rows, and measures the fit on them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.fit.problem import Problem, Progress, Sample, Tables
from core.model.losses import Target
from core.model.record import CurvePoint

_CURVE_ROWS = 2_000
_CURVE_GROWTH = 1.5


class Fits(Protocol):
    """One or more boosting runs that advance in step."""

    def tables(self) -> list[Tables]:
        """A copy of what each has learnt so far."""

    def advance(self) -> bool:
        """Run a round, or return False when none can help."""


@dataclass(frozen=True)
class Schedule:
    """When to check the held-out loss, and when to give up.

    Checkpoints are `growth` times apart, from round `first` on. The search ends `patience` rounds
    after `reach` times the best round. A later round must beat the best by the share `worthwhile`
    of its loss. With `calibrate`, scores are scaled to fit the held-out rows. An average of fits
    overfits later than each of them, so the fits are taken `overrun` rounds after the best.
    """

    max_rounds: int
    growth: float
    reach: float
    patience: int
    calibrate: bool = False
    overrun: int = 0
    first: int = 0
    worthwhile: float = 1e-4


@dataclass(frozen=True)
class Search:
    """The best round, and the `logits` there of the `held` rows, fold after fold.

    `fits` has what each fold's fit had learnt, and `temperature` the factor for its scores.
    """

    rounds: int
    loss: float
    temperature: float
    fits: list[Tables]
    held: list[Ints]
    logits: Floats
    curve: list[CurvePoint]
    stop_reason: str

    @property
    def rows(self) -> Ints:
        return np.concatenate(self.held)


def search(
    fits: Fits, problem: Problem, held: list[Ints], schedule: Schedule, progress: Progress
) -> Search:
    """Boost until the pooled held-out loss stops falling. Fit k must not have seen `held[k]`."""
    samples = [Sample(problem, rows) for rows in held]
    pooled = problem.target.take(np.concatenate(held))
    priors = np.repeat([fit.prior for fit in fits.tables()], list(map(len, held)), axis=0)
    seen = curve_sample(problem, np.delete(np.arange(len(problem.target)), held[0]))
    curve: list[CurvePoint] = []
    best: Search | None = None
    temperature, most = 1.0, schedule.max_rounds
    for rounds in checkpoints(fits, most, schedule.growth, lambda done: progress(done**0.5)):
        tables = fits.tables()
        scores = np.concatenate([s.scores(t) for s, t in zip(samples, tables, strict=True)])
        if schedule.calibrate:
            temperature = fit_temperature(pooled, priors, scores, temperature)
        logits = priors + temperature * scores
        loss = pooled.mean_loss(logits)
        training = seen.target.mean_loss(tables[0].prior + temperature * seen.scores(tables[0]))
        curve.append(CurvePoint(rounds=rounds, training=training, held_out=loss))
        if not best or loss < best.loss * (1 - schedule.worthwhile) or rounds <= schedule.first:
            ending = (
                f"Reached {rounds:,} rounds, the most that are tried on a table of this size."
                if rounds >= most
                else f"The held-out loss stopped improving after {rounds:,} rounds."
            )
            best = Search(rounds, loss, temperature, tables, held, logits, curve, ending)
        elif best.rounds and rounds <= best.rounds + schedule.overrun:
            best = replace(best, fits=tables)
        if rounds >= best.rounds * schedule.reach + schedule.patience:
            break
    assert best
    return best


def run(fits: Fits, problem: Problem, rounds: int, progress: Progress) -> list[CurvePoint]:
    """Advance one fit by so many rounds, and give its learning curve."""
    sample, curve = curve_sample(problem, np.arange(len(problem.target))), []
    for done in checkpoints(fits, rounds, _CURVE_GROWTH, progress):
        (fit,) = fits.tables()
        loss = sample.target.mean_loss(fit.prior + sample.scores(fit))
        curve.append(CurvePoint(rounds=done, training=loss))
    return curve


def checkpoints(fits: Fits, max_rounds: int, growth: float, progress: Progress) -> Iterator[int]:
    """Advance `fits`, pausing at the start, at the end and at rounds `growth` times apart."""
    rounds = seen = 0
    yield 0
    while rounds < max_rounds and fits.advance():
        rounds += 1
        progress(rounds / max_rounds)
        if rounds >= seen * growth:
            yield (seen := rounds)
    if rounds > seen:
        yield rounds


def curve_sample(problem: Problem, rows: Ints) -> Sample:
    if len(rows) > _CURVE_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, _CURVE_ROWS, replace=False))
    return Sample(problem, rows)


def training_masks(n_rows: int, held: list[Ints]) -> Bools:
    """For each of `held`, all other rows, as (fits, rows)."""
    masks = np.ones((len(held), n_rows), bool)
    for mask, rows in zip(masks, held, strict=True):
        mask[rows] = False
    return masks


def z_score(target: Target, before: Floats, after: Floats) -> float:
    """By how many standard errors the logits `after` have a lower mean loss than those `before`."""
    gains = target.loss.by_row(target, before) - target.loss.by_row(target, after)
    return target.mean(gains) / (target.standard_error(gains) or np.inf)


def gain_z(target: Target, before: Search, after: Search) -> float:
    """`z_score` on the first folds, which both searches held out."""
    count = min(len(before.logits), len(after.logits))
    return z_score(target.take(before.rows[:count]), before.logits[:count], after.logits[:count])


def fit_temperature(target: Target, priors: Floats, scores: Floats, start: float = 1.0) -> float:
    """The t for which `priors + t * scores` has the least log loss, held near 1 on few rows."""
    by_class = scores if target.loss.n_classes > 2 else scores * (0.0, 1.0)
    own = by_class[np.arange(len(scores)), target.values]
    t, pull = start, 2 / len(scores)
    for _ in range(12):
        weighted = target.predictions(priors + t * scores) * by_class
        expected = weighted.sum(axis=1)
        slope = target.mean(expected - own) + pull * (t - 1)
        bend = target.mean((weighted * by_class).sum(axis=1) - expected**2) + pull
        t, before = float(np.clip(t - slope / bend, max(t / 1.5, 0.1), t * 1.5)), t
        if abs(t - before) < 0.01:
            break
    return t
