"""Properties of the fast paths that whole requests are too small to reach."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import parallel
from core.fit.adaboost.booster import AdaBoost
from core.fit.adaboost.tally import Tally
from core.fit.binning import Pooling, bin_dataset
from core.fit.dataset import Column, Dataset
from core.fit.problem import Problem
from core.fit.train import train
from core.model.locator import Locator
from core.model.losses import LogLoss, Target
from core.model.recipe import Recipe

FINITE = st.floats(allow_nan=False, allow_infinity=False)


def bin_table(data, max_bins):
    return bin_dataset(data, Recipe(max_bins=max_bins), Pooling())


def dataset(rows, features, classes):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(features, rows))
    signal = np.sin(2 * values[:4]).sum(axis=0) + rng.logistic(size=rows)
    values[0, rng.random(rows) < 0.2] = np.nan
    columns = [Column(f"x{i}", column) for i, column in enumerate(values)]
    target = np.digitize(signal, np.linspace(-2, 2, classes + 1)[1:-1])
    return Dataset(columns, "y", target, list(range(classes)))


@given(
    st.lists(st.lists(FINITE, max_size=40), min_size=1, max_size=4), st.lists(FINITE, max_size=20)
)
def test_the_locator_equals_searchsorted(edge_lists, others):
    edges = [np.unique(np.array(e, float)) for e in edge_lists]
    probes = np.concatenate([*edges, others])
    with np.errstate(over="ignore"):
        probes = np.concatenate(
            [probes, np.nextafter(probes, np.inf), np.nextafter(probes, -np.inf)]
        )
    probes = np.append(probes[np.isfinite(probes)], np.nan)
    locator = Locator(edges)
    expected = np.array([[*np.searchsorted(e, probes[:-1]), len(e) + 1] for e in edges])
    expected += locator.offsets[:-1, None]
    values = np.tile(probes, (len(edges), 1))
    assert (locator.slots(np.tile(values, 200)) == np.tile(expected, 200)).all()
    assert (np.hstack([locator.slots(row[:, None]) for row in values.T]) == expected).all()


@given(
    st.lists(st.integers(0, 400), min_size=1, max_size=900),
    st.integers(2, 300),
    st.integers(0, 2000),
)
def test_bins_are_within_their_limit_and_exact_when_they_can_be(cells, max_bins, zeros):
    values = np.array(cells + [0] * zeros, float)
    data = Dataset([Column("x", values)], "y", values, None)
    (binned,) = bin_table(data, max_bins).columns
    assert len(binned.edges) < max_bins
    assert binned.mass[:-1].tolist() == np.bincount(binned.codes).tolist()
    if len(set(values)) <= max_bins:
        assert len(binned.edges) == len(set(values)) - 1


def test_zeros_do_not_use_up_the_bins():
    values = np.append(np.zeros(99_000), np.arange(1.0, 1001))
    (binned,) = bin_table(Dataset([Column("x", values)], "y", values, None), 256).columns
    assert binned.mass[0] == 99_000
    assert len(binned.edges) > 250


def test_a_long_column_is_cut_evenly_and_keeps_its_rare_values():
    smooth, sparse = np.random.default_rng(1).normal(size=300_000), np.zeros(300_000)
    smooth[:3000], sparse[:200] = np.nan, np.arange(200)
    data = Dataset([Column("a", smooth), Column("b", sparse)], "y", sparse, None)
    even, exact = bin_table(data, 256).columns
    assert even.mass.tolist() == np.bincount(even.codes).tolist()
    assert even.mass[:-1] == pytest.approx(297_000 / 255, rel=0.5)
    assert even.range == (np.nanmin(smooth), np.nanmax(smooth))
    assert exact.edges.tolist() == np.arange(0.5, 199).tolist()


@pytest.mark.parametrize("classes", [2, 4])
def test_patched_weights_stay_true_over_many_rounds(classes):
    data, rows = dataset(2000, 6, classes), np.arange(2000)
    table, target = bin_table(data, 32), Target(data.target, np.ones(2000), LogLoss(classes))
    booster = AdaBoost(Problem(table, target, Recipe()), rows, [], 1.0, balanced=False)
    own = data.target[:, None] == np.arange(classes)[-target.loss.n_outputs :]
    labels, start, slots = (
        np.where(own, 1, -1),
        np.where(own, 1, 1 / (classes - 1)),
        np.transpose([column.codes for column in table.columns]) + table.offsets[:-1],
    )
    for _ in range(700):
        before = booster.sums[slots].sum(axis=1)
        weights = start * np.exp(-labels * before)
        assert booster.advance()
        wrong = (booster.sums[slots].sum(axis=1) - before) * labels < 0
        assert booster.rounds[-1].error == pytest.approx(
            weights[wrong].sum() / weights.sum(), abs=1e-11
        )


@pytest.mark.parametrize("n_rows", [5_000, 420_000])
def test_a_tally_counts_what_each_feature_would_alone(n_rows):
    rng = np.random.default_rng(0)
    distinct = rng.permutation([1, 2, 2, 3, 5, 9, 40, 256, 256, 256, 256, 3_000, 4_000])
    columns = [Column(f"x{i}", rng.integers(0, n, n_rows) * 1.0) for i, n in enumerate(distinct)]
    columns[0].values[::7] = np.nan
    table = bin_table(Dataset(columns, "y", np.zeros(n_rows), None), 0)
    order, rows = rng.permutation(n_rows), np.flatnonzero(rng.random(n_rows) < 0.4)
    runs = slice(0, 700), slice(700, len(rows))
    entries = [(np.zeros(table.offsets[-1]), run, rng.random(len(rows))[run]) for run in runs]
    Tally(table, order).add(rows, entries)
    for histogram, run, weights in entries:
        alone = [
            np.bincount(c.codes[order[rows[run]]], weights, len(c.mass)) for c in table.columns
        ]
        np.testing.assert_allclose(histogram, np.concatenate(alone), rtol=1e-12)


@pytest.mark.parametrize("algorithm", ["adaboost", "logitboost"])
def test_results_do_not_depend_on_the_number_of_threads(monkeypatch, algorithm):
    data, found = dataset(400_000, 6, 2), []
    for threads in (1, 3):
        monkeypatch.setattr(parallel, "_cores", lambda threads=threads: threads)
        found.append(train(data, Recipe(algorithm=algorithm, n_estimators=6)).model.stumps)
    assert found[0] == found[1]


@pytest.mark.parametrize("algorithm", ["adaboost", "logitboost"])
def test_a_large_table_holds_out_one_fold_and_then_learns_from_all(algorithm):
    metrics = train(dataset(40_000, 40, 2), Recipe(algorithm=algorithm)).model.metrics
    assert (metrics.held_out.rows, metrics.training.rows) == (8_000, 40_000)
    assert metrics.held_out.log_loss == pytest.approx(metrics.training.log_loss, rel=0.04)
    assert metrics.held_out.log_loss < 0.85 * metrics.baseline.log_loss
