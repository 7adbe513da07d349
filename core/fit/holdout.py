"""Chooses the number of rounds on held-out rows, and measures the model on them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from core.arrays import Floats, Ints
from core.fit.binning import BinnedTable
from core.model.losses import Target
from core.model.record import CurvePoint

FOLDS = 5
_MIN_ROWS = 20
_CURVE_ROWS = 2_000
# A later model must beat the best so far by this share of its loss, or it is not worth its size.
_WORTHWHILE = 1e-4


class Fits(Protocol):
    """One or more boosting runs that advance in step. Logits are a prior plus table entries."""

    @property
    def priors(self) -> Floats:
        """The shape is (fits, outputs)."""

    @property
    def tables(self) -> Floats:
        """The shape is (fits, slots, outputs)."""

    def advance(self) -> bool:
        """Run a round, or return False when none can help."""


@dataclass(frozen=True)
class Schedule:
    """When to look at the held-out loss, and when to give up.

    Looks are `growth` times apart. The search ends `patience` rounds after `reach` times the best
    round. With `calibrate`, scores are scaled to fit the held-out rows. An average of fits
    overfits later than each of them, so it is taken `overrun` rounds after the best.
    """

    max_rounds: int
    growth: float
    reach: float
    patience: int
    calibrate: bool = False
    overrun: int = 0


@dataclass(frozen=True)
class Search:
    """The best round, with the fits' average there and their logits for the held-out `rows`."""

    rounds: int
    loss: float
    temperature: float
    prior: Floats
    table: Floats
    rows: Ints
    logits: Floats
    cross_validated: bool


def can_search(folds: Ints) -> bool:
    counts = np.bincount(folds + 1, minlength=FOLDS + 1)[1:]
    return bool(counts.all() and counts.sum() >= _MIN_ROWS)


def assign_folds(target: Target, groups: Ints | None, seed: int) -> Ints:
    """A stratified fold for each row, which keeps groups whole.

    Fold -1 is never held out: it takes the groups that are all there is of some class.
    """
    units = np.arange(len(target.values)) if groups is None else groups
    count = int(units.max()) + 1
    typical = np.bincount(units, target.values, count) / np.bincount(units, minlength=count)
    shuffled = np.random.default_rng(seed).permutation(count)
    fold_of_unit = np.empty(count, np.intp)
    fold_of_unit[shuffled[np.argsort(typical[shuffled], kind="stable")]] = np.arange(count) % FOLDS
    folds = fold_of_unit[units]
    if target.loss.n_classes:
        cells = np.bincount(target.values * FOLDS + folds, minlength=target.loss.n_classes * FOLDS)
        lonely = np.count_nonzero(cells.reshape(-1, FOLDS), axis=1) < 2
        fold_of_unit[units[lonely[target.values]]] = -1
    return fold_of_unit[units]


def looks(fits: Fits, max_rounds: int, growth: float, tick: Callable[[int], None]) -> Iterator[int]:
    """Advance `fits`, pausing at the start, at the end and at rounds `growth` times apart."""
    rounds = seen = 0
    yield 0
    while rounds < max_rounds and fits.advance():
        rounds += 1
        tick(rounds)
        if rounds >= seen * growth:
            yield (seen := rounds)
    if rounds > seen:
        yield rounds


class Sample:
    """Some rows, ready to be scored again and again as boosting goes on."""

    def __init__(self, table: BinnedTable, target: Target, rows: Ints) -> None:
        self.target = target.take(rows)
        self._slots = np.ascontiguousarray(table.slots(rows).T)

    @classmethod
    def for_curve(cls, table: BinnedTable, target: Target, rows: Ints) -> "Sample":
        if len(rows) > _CURVE_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(rows, _CURVE_ROWS, replace=False))
        return cls(table, target, rows)

    def scores(self, table: Floats) -> Floats:
        scores = np.zeros((self._slots.shape[1], table.shape[1]))
        step = max(1, 65_536 // scores.size)
        for start in range(0, len(self._slots), step):
            scores += table.take(self._slots[start : start + step].astype(np.intp), axis=0).sum(0)
        return scores


def search(
    fits: Fits,
    table: BinnedTable,
    target: Target,
    folds: Ints,
    schedule: Schedule,
    tick: Callable[[int], None],
) -> tuple[Search, list[CurvePoint]]:
    """Boost until the pooled held-out loss stops falling. Fit k must not have seen fold k."""
    held = [np.flatnonzero(folds == fold) for fold in range(len(fits.priors))]
    samples = [Sample(table, target, rows) for rows in held]
    rows = np.concatenate(held)
    pooled = target.take(rows)
    priors = np.repeat(fits.priors, [len(rows) for rows in held], axis=0)
    seen = Sample.for_curve(table, target, np.flatnonzero(folds != 0))
    curve: list[CurvePoint] = []
    found: list[Search] = []
    temperature = 1.0
    for rounds in looks(fits, schedule.max_rounds, schedule.growth, tick):
        tables = fits.tables
        scores = np.concatenate([s.scores(t) for s, t in zip(samples, tables, strict=True)])
        if schedule.calibrate:
            temperature = fit_temperature(pooled, priors, scores, temperature)
        logits = priors + temperature * scores
        loss = pooled.mean_loss(logits)
        training = seen.target.mean_loss(fits.priors[0] + temperature * seen.scores(tables[0]))
        curve.append(CurvePoint(rounds=rounds, training=training, held_out=loss))
        if not found or loss < found[0].loss * (1 - _WORTHWHILE):
            prior, mean = fits.priors.mean(axis=0), tables.mean(axis=0)
            found = [Search(rounds, loss, temperature, prior, mean, rows, logits, len(held) > 1)]
        elif found[0].rounds and rounds <= found[0].rounds + schedule.overrun:
            found = [replace(found[0], table=tables.mean(axis=0))]
        if rounds >= found[0].rounds * schedule.reach + schedule.patience:
            break
    return found[0], curve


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
