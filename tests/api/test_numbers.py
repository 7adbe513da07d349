"""Numerical corners of training and scoring."""

import math

import numpy as np
import pytest

from tests.client import mixed_table

ALGORITHMS = pytest.mark.parametrize("algorithm", ["adaboost", "logitboost"])


def test_a_perfect_stump_ends_training_with_a_finite_alpha(client):
    table = {"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}
    model = client.train(table, n_estimators=50)
    (stump,) = client.document(model)["stumps"]
    assert math.isfinite(stump["alpha"])
    assert "every training row" in model["stop_reason"]
    assert [p["label"] for p in client.predict(model, table)] == table["y"]


@ALGORITHMS
@pytest.mark.parametrize(
    ("table", "rate"),
    [
        ({"x": [5, 5, 5, 5], "y": [0, 0, 0, 1]}, 0.25),
        ({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]}, 0.5),
    ],
)
def test_useless_features_give_the_base_rate(client, algorithm, table, rate):
    model = client.train(table, algorithm=algorithm)
    assert any("base rate" in warning for warning in model["warnings"])
    assert [p["probabilities"]["1"] for p in client.predict(model, table)] == pytest.approx(
        [rate] * 4
    )


@pytest.mark.parametrize(("algorithm", "rounds"), [("adaboost", 3000), ("logitboost", 300)])
@pytest.mark.parametrize("task", ["two", "three"])
def test_rows_of_vanishing_weight_have_no_say(client, algorithm, rounds, task):
    """Each heavy row has a twin with another label, and up to 1e300 times less weight."""
    labels = ["a", "b", "c"][: 3 if task == "three" else 2]
    x = np.arange(60) % 30
    y = np.take(labels, (x // 10 + (np.arange(60) >= 30)) % len(labels))
    weights = np.append(np.full(30, 1e150), np.geomspace(1e-150, 1e100, 30))
    table = {"x": x, "y": y, "w": weights}
    model = client.train(table, algorithm=algorithm, weight="w", n_estimators=rounds // 30)
    assert [p["label"] for p in client.predict(model, table)[:30]] == y[:30].tolist()
    longest = client.train(table, algorithm=algorithm, weight="w", n_estimators=rounds)
    for prediction in client.predict(longest, table):
        assert sum(prediction["probabilities"].values()) == pytest.approx(1)


@pytest.mark.parametrize("size", [1e-90, 1e90])
@pytest.mark.parametrize("loss", ["squared", "poisson", "gamma"])
def test_the_unit_of_an_amount_does_not_matter(client, size, loss):
    table = mixed_table(task="amount")
    table["y"] = np.exp(table["y"] / 2)
    plain = client.train(table, task="regression", loss=loss)
    scaled = client.train(table | {"y": table["y"] * size}, task="regression", loss=loss)
    before, after = ([p["value"] for p in client.predict(m, table)] for m in (plain, scaled))
    assert np.divide(after, size) == pytest.approx(before, rel=0.01, abs=0.01)


def test_a_rate_that_overshoots_is_refused_and_nothing_is_stored(client):
    table = mixed_table(200)
    options = {"target": "y", "name": "overshot", "n_estimators": 50}
    assert "learning_rate=2" in client.refused("/train", table, learning_rate=2, **options)
    assert client.http.get("/models/overshot").status_code == 404
    assert client.ok("/train", table, learning_rate=1.2, **options)["version"] == 1


@pytest.mark.parametrize("rate", [0, -1, 1000])
def test_a_rate_out_of_range_is_refused(client, rate):
    assert "learning_rate" in client.refused(
        "/train", mixed_table(), target="y", learning_rate=rate
    )


@pytest.mark.parametrize(
    "pair", [(16777216, 16777217), (1.0, math.nextafter(1, 2)), (-1.7e308, 1.7e308), (0.0, 5e-324)]
)
def test_neighbouring_values_are_separated(client, pair):
    table = {"x": pair * 2, "y": [0, 1, 0, 1]}
    assert [
        p["label"] for p in client.predict(client.train(table, n_estimators=1), table)
    ] == table["y"]


def test_a_value_on_a_threshold_is_below_it(client):
    model = client.train({"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}, n_estimators=1)
    around = {"x": [math.nextafter(2.5, 0), 2.5, math.nextafter(2.5, 3)]}
    assert [p["label"] for p in client.predict(model, around)] == [0, 0, 1]


@pytest.mark.parametrize(
    "body",
    [
        b"x,y\n1,0\n1e999,1\n",
        b"x,y\n1.5,0\nInfinity,1\n",
        b'{"columns":["x","y"],"rows":[[1,0],[1e999,1]]}',
        b'[{"x":1,"y":0},{"x":-Infinity,"y":1}]',
    ],
)
def test_infinities_are_refused_by_row_and_column(client, body):
    assert "Row 2 of column 'x'" in client.refused("/train", body, target="y")


@pytest.mark.parametrize("options", [{}, {"algorithm": "logitboost"}, {"task": "regression"}])
def test_weights_count_as_rows(client, options):
    table = mixed_table(900, task="amount" if "task" in options else "two")
    weights = np.arange(900) % 3
    repeated = {name: column.repeat(weights) for name, column in table.items()}
    weighted = client.train(table | {"w": weights}, weight="w", n_estimators=12, **options)
    plain = client.train(repeated, n_estimators=12, **options)
    assert client.scores(weighted, table) == pytest.approx(client.scores(plain, table), abs=1e-8)


def test_a_negative_weight_is_refused(client):
    table = {"x": [1, 2, 3], "y": [0, 1, 1], "w": [1, -1, 1]}
    assert "Row 2 of column 'w'" in client.refused("/train", table, target="y", weight="w")
