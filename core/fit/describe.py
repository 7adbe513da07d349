"""What the document records of the training rows: their bins and their scores."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from core.arrays import Floats, Ints, sum_by
from core.errors import quoted
from core.fit.binning import BinnedColumn
from core.inspect.drift import label_edge, score_bins
from core.model.calendar import CalendarPart
from core.model.features import Distribution, Feature
from core.model.losses import Target
from core.model.predictor import AxisKey
from core.model.recipe import Recipe
from core.model.record import ScoreShares

# Besides the edges that the model uses, a feature keeps this many quantiles, for drift and plots.
_QUANTILES = 20


def features(
    columns: list[BinnedColumn],
    used_edges: Iterable[tuple[AxisKey, float]],
    target: Target,
    weights: Floats | None,
) -> list[Feature]:
    """Each feature's distribution under `weights`, at least as fine as the model needs."""
    needed = defaultdict(list)
    for key, edge in used_edges:
        needed[key].append(edge)
    calendars: dict[str, dict[CalendarPart, Distribution]] = defaultdict(dict)
    for binned in columns:
        if binned.part:
            bins = _distribution(binned, needed[binned.key], target, weights)
            calendars[binned.column.name][binned.part] = Distribution(**bins)
    return [
        Feature(
            name=binned.column.name,
            type=binned.column.type,
            notation=binned.column.notation,
            unit=binned.column.unit,
            range=binned.range,
            calendar=calendars[binned.column.name],
            **_distribution(binned, needed[binned.key], target, weights),
        )
        for binned in columns
        if not binned.part
    ]


def _distribution(
    binned: BinnedColumn, needed: list[float], target: Target, weights: Floats | None
) -> dict[str, Any]:
    described: dict[str, Any]
    if binned.ordered:
        mass = binned.mass[: binned.n_ordinary]
        band = np.floor(np.cumsum(mass) / (mass.sum() or 1) * _QUANTILES)
        jumps = np.diff(band, prepend=0) > 0
        # A value that is a band by itself, such as the zeros of a sparse column, is kept apart.
        keep = jumps[:-1] | (mass[1:] * _QUANTILES > mass.sum()) | (len(mass) <= _QUANTILES)
        keep[binned.edges.searchsorted(needed)] = True
        keep |= binned.by_hand
        described = {
            "edges": binned.edges[keep].tolist(),
            "special": binned.special,
            "by_hand": binned.by_hand,
        }
        keys, mass = binned.codes, binned.mass
        starts = np.concatenate(
            [[0], np.flatnonzero(keep) + 1, range(binned.n_ordinary, len(mass))]
        )
    else:
        count = len(binned.column.categories)
        described = {"categories": binned.column.categories}
        keys = binned.column.positions()
        mass, starts = sum_by(keys, weights, count + 1), np.arange(count + 1)

    def shares(amounts: Floats) -> list[float]:
        return list(np.minimum(np.add.reduceat(amounts, starts) / amounts.sum(), 1).tolist())

    *described["shares"], described["missing_share"] = shares(mass)
    if weights is not None:
        described["row_shares"] = shares(sum_by(keys, None, len(mass)))
    totals, bases = (np.add.reduceat(x, starts) for x in _totals(keys, len(mass), target, weights))
    return described | {
        "target_means": significant(totals / np.where(bases, bases, 1), 12).tolist()
    }


def _totals(keys: Ints, size: int, target: Target, weights: Floats | None) -> tuple[Floats, Floats]:
    """By key, each output's total target, and the total weight or exposure to divide it by."""
    if n_classes := target.loss.n_classes:
        cells = keys.astype(np.intp) * n_classes + target.values
        by_class = sum_by(cells, weights, size * n_classes).reshape(size, n_classes)
        return by_class[:, -target.loss.n_outputs :], by_class.sum(axis=1, keepdims=True)
    bases = target.weights if target.exposure is None else target.weights * target.exposure
    totals = sum_by(keys, target.weights * target.values, size)
    return totals[:, None], sum_by(keys, bases, size)[:, None]


def score_shares(
    scores: Floats, weights: Floats | None, threshold: float | None, scale: float
) -> ScoreShares:
    """Twentieths of the rows, with an edge too where the label changes."""
    edges, size = np.empty(0), scores.shape[1]
    if size == 1:
        ordered = np.sort(scores[:, 0])
        # Edges lie in clear gaps, so that a score's last digits cannot move its row.
        gaps = np.flatnonzero(np.diff(ordered) > 1e-9 * (ordered[-1] - ordered[0]))
        nearest = gaps.searchsorted(np.arange(1, _QUANTILES) * len(ordered) // _QUANTILES - 1)
        below = gaps[np.minimum(nearest, len(gaps) - 1)] if len(gaps) else gaps
        edges = ordered[below] / 2 + ordered[below + 1] / 2
        edges = np.union1d(edges, [] if threshold is None else [label_edge(threshold, scale)])
        size = len(edges) + 1

    def shares(by: Floats | None) -> list[float]:
        mass = sum_by(score_bins(edges, scores), by, size)
        return list((mass / mass.sum()).tolist())

    row_shares = None if weights is None else shares(None)
    return ScoreShares(edges=edges.tolist(), shares=shares(weights), row_shares=row_shares)


def weighting(recipe: Recipe) -> str:
    """For the end of a figure's `basis`."""
    by = [quoted(recipe.weight)] * bool(recipe.weight) + ["class"] * bool(recipe.class_weight)
    return f", weighted by {' and '.join(by)}" if by else ""


def significant(numbers: Floats, digits: int) -> Floats:
    """Rounded to `digits` of the largest, so that they are short in JSON."""
    largest = np.abs(numbers).max(initial=1e-200)
    return np.round(numbers, digits - 1 - int(np.floor(np.log10(largest)))) + 0.0
