"""Few, round, chosen steps, and special values."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.fit.steps import roundest
from tests.client import mixed_table

ALGORITHMS = pytest.mark.parametrize("algorithm", ["adaboost", "logitboost"])
FINITE = st.floats(allow_nan=False, allow_infinity=False)


def bins(client, model, feature, kind="range"):
    shapes = client.http.get(f"/models/{model['id']}/shapes").json()["features"]
    (shape,) = (shape for shape in shapes if shape["feature"] == feature)
    return [entry for entry in shape["bins"] if entry["kind"] == kind]


@given(FINITE, FINITE)
def test_a_round_edge_separates_the_same_values(one, other):
    low, high = min(one, other), max(one, other)
    if low < high:
        assert low <= roundest(low, high) < high
        assert roundest(low, math.nextafter(low, high)) == low


@pytest.mark.parametrize(
    ("low", "high", "edge"), [(41_237, 52_000, 50_000), (30, 31, 30), (0.26, 0.31, 0.3), (-7, 3, 0)]
)
def test_the_roundest_number_is_chosen(low, high, edge):
    assert roundest(low, high) == edge


@ALGORITHMS
def test_steps_go_where_the_effect_changes(client, algorithm):
    rng = np.random.default_rng(0)
    income = rng.choice(np.r_[1_130:19_000:170, 21_400:90_000:700], 3000)
    table = {"income": income, "y": rng.random(3000) < np.where(income < 20_000, 0.9, 0.03)}
    model = client.train(table, algorithm=algorithm, max_steps=2)
    assert [entry["upper"] for entry in bins(client, model, "income")] == [20_000, None]


@ALGORITHMS
def test_steps_are_few_large_and_monotone(client, algorithm):
    table = mixed_table(2000)
    table["city"] = np.char.add(table["city"], (np.arange(2000) % 9).astype(str))
    model = client.train(table, algorithm=algorithm, max_steps=4, min_share=0.1, increasing=["age"])
    for feature in ("age", "debt"):
        found = bins(client, model, feature)
        assert 2 < len(found) <= 4
        assert min(entry["share"] for entry in found) >= 0.1
    assert (np.diff([entry["contribution"] for entry in bins(client, model, "age")]) > 0).all()
    assert (
        1 < len({entry["contribution"] for entry in bins(client, model, "city", "category")}) <= 4
    )
    assert model["pairs"] == []


@ALGORITHMS
def test_cuts_are_exactly_those_given_and_bins_know_their_rate(client, algorithm):
    table, cuts = mixed_table(600), [10, 30, 45.5, 60]
    found = bins(client, client.train(table, algorithm=algorithm, cuts={"age": cuts}), "age")
    assert [entry["upper"] for entry in found] == [*cuts, None]
    assert (found[0]["share"], found[0]["mean_target"]) == (0, None)
    assert found[1]["mean_target"] == pytest.approx(
        (table["y"][table["age"] <= 30] == "yes").mean()
    )


@ALGORITHMS
@pytest.mark.parametrize("options", [{}, {"max_steps": 4}])
def test_a_special_value_stands_outside_the_order(client, algorithm, options):
    rng = np.random.default_rng(0)
    arrears = rng.choice([0, 1, 2, 3, 4, 999, -1, np.nan], 4000)
    rates = np.select(
        [arrears == 999, arrears == -1, arrears >= 0], [0.04, 0.8, 0.1 + arrears / 8], 0.3
    )
    table = {"arrears": arrears, "y": rng.random(4000) < rates}
    special = {"arrears": [999, -1]}
    model = client.train(
        table, algorithm=algorithm, increasing=["arrears"], special=special, **options
    )
    probe = {"arrears": [999, -1, None, 4, 998]}
    *found, high, beside = (p["probabilities"]["true"] for p in client.predict(model, probe))
    assert found == pytest.approx([0.04, 0.8, 0.3], abs=0.05)
    assert beside == high > 0.5
    assert [entry["lower"] for entry in bins(client, model, "arrears", "special")] == [-1, 999]
    assert client.ok("/predict", {"arrears": [999]}, model=model["id"])["warnings"] == []
    (drift,) = client.ok(f"/models/{model['id']}/drift", table)["features"]
    assert (drift["psi"], drift["out_of_range"]) == (pytest.approx(0, abs=1e-9), 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cuts": {"age": [40, 30]}}, "ascending"),
        ({"cuts": {"absent": [1]}}, "'absent'"),
        ({"special": {"city": [1]}}, "categorical"),
        ({"special": {"y": [1]}}, "not a feature"),
    ],
)
def test_steps_that_cannot_be_are_refused(client, options, cause):
    assert cause in client.refused("/train", mixed_table(50), target="y", **options)


@pytest.mark.parametrize("options", [{"n_estimators": 20}, {}, {"algorithm": "logitboost"}])
def test_an_empty_range_at_the_end_scores_as_its_neighbour(client, options):
    x = np.arange(200) % 10
    table = {"x": x, "y": np.random.default_rng(0).random(200) < 0.1 + 0.03 * x}
    model = client.train(table, cuts={"x": [-5, 3, 6, 50]}, **options)
    below, least, most, above = client.scores(model, {"x": [-9, 0, 9, 99]})
    assert (below, above) == pytest.approx((least, most), abs=0.01)
    assert "10,000" in client.refused("/train", table, target="y", cuts={"x": list(range(10_001))})


@pytest.mark.parametrize("algorithm", ["adaboost", "logitboost"])
def test_steps_with_pairs_are_judged_on_rows_that_did_not_choose_them(client, algorithm):
    rng = np.random.default_rng(0)
    shops = {f"shop{k}": np.char.add("s", rng.integers(30, size=300).astype(str)) for k in range(4)}
    options = {"algorithm": algorithm, "max_steps": 4, "pairs": 2}
    noise = client.train(shops | {"y": rng.random(300) < 0.5}, **options)
    assert noise["metrics"]["held_out"]["auc"] < 0.62
    a, b = rng.uniform(-1, 2, (2, 600))
    real = client.train({"a": a, "b": b, "y": (a * b > 0) ^ (rng.random(600) < 0.1)}, **options)
    assert real["pairs"] == [["a", "b"]]
    assert real["metrics"]["held_out"]["accuracy"] > 0.82
