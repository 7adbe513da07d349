"""Contributions, reasons, shapes and drift."""

import re

import numpy as np
import pytest

from tests.client import by_output, mixed_table


@pytest.fixture(scope="module", params=["adaboost", "logitboost", "three", "amount"])
def trained(request, client):
    task = request.param if request.param in ("three", "amount") else "two"
    options = {"three": {}, "amount": {"task": "regression"}}.get(
        task, {"algorithm": request.param}
    )
    table = mixed_table(task=task)
    return client.train(table, **options), table


def test_contributions_sum_to_the_score_and_average_zero(client, trained):
    model, table = trained
    predictions = client.predict(model, table, explain=True)
    amounts = np.array(
        [[list(c.values()) for c in by_output(model, p["contributions"])] for p in predictions]
    )
    baseline = by_output(model, predictions[0]["baseline"])
    assert (amounts.sum(axis=2) + baseline).tolist() == [
        by_output(model, s) for s in client.scores(model, table)
    ]
    assert amounts.mean(axis=0) == pytest.approx(0, abs=1e-9)


def test_shapes_are_the_whole_model(client, trained):
    model, table = trained
    shapes = client.http.get(f"/models/{model['id']}/shapes").json()
    importances = [shape["importance"] for shape in shapes["features"]]
    assert importances == sorted(importances, reverse=True)

    def holds(entry, cell):
        if entry["kind"] != "range" or cell != cell:
            return entry["label"] == (cell if cell == cell else "missing")
        low, high = entry["lower"], entry["upper"]
        return (low is None or low < cell) and (high is None or cell <= high)

    for row, score in enumerate(client.scores(model, table)[:60]):
        total = np.array(by_output(model, shapes["baseline"]))
        for shape in shapes["features"]:
            (entry,) = (b for b in shape["bins"] if holds(b, table[shape["feature"]][row]))
            total += by_output(model, entry["contribution"])
        assert total.tolist() == by_output(model, score)


def test_reasons_are_plain_words(client):
    table = {"tenure": [1, 2, 5, 6, 7, 8], "100%": list("aaaaaa"), "y": ["Yes"] * 3 + ["No"] * 3}
    model = client.train(table, n_estimators=1)
    (prediction,) = client.predict(model, {"tenure": [2], "100%": ["a"]}, explain=True)
    (reason,) = prediction["reasons"]
    assert re.fullmatch(r"tenure is 2 \(at most 5.5\): \+\d+\.\d\d towards Yes", reason)


def test_drift_names_what_moved(client, trained):
    path, fresh = f"/models/{trained[0]['id']}/drift", mixed_table(1000, seed=5)
    assert client.ok(path, fresh)["verdict"] == "stable"
    assert client.ok(path, mixed_table(15, seed=5))["verdict"] == "stable"
    fresh["age"] += 30
    fresh["city"][:50] = "Rome"
    found = client.ok(path, fresh)
    age, city, debt = found["features"]
    assert (found["verdict"], age["feature"], debt["verdict"]) == ("significant", "age", "stable")
    assert city["unseen_rate"] == 0.05
    assert debt["missing_rate"] == np.isnan(fresh["debt"]).mean()


def test_drift_sees_values_past_the_range_and_the_score(client, trained):
    path, fresh = f"/models/{trained[0]['id']}/drift", mixed_table(2000, seed=5)
    assert client.ok(path, trained[1])["score"]["psi"] == pytest.approx(0, abs=1e-9)
    fresh["age"][:220] = 999
    age = client.ok(path, fresh)["features"][0]
    assert (age["feature"], age["verdict"], age["out_of_range"]) == ("age", "significant", 0.11)
    fresh["age"][:] = 75
    assert client.ok(path, fresh)["score"]["verdict"] == "significant"


def test_drift_sees_more_positive_labels_where_no_feature_moves_much(client):
    def applicants(rows, shift):
        x = np.random.default_rng(rows).normal(shift, size=(6, rows))
        return {f"x{i}": own for i, own in enumerate(x)} | {"y": x.sum(axis=0) > 2.9}

    model = client.train(applicants(3000, 0), algorithm="logitboost", pairs=0)
    found = client.ok(f"/models/{model['id']}/drift", applicants(4000, 0.13))
    assert {feature["verdict"] for feature in found["features"]} == {"stable"}
    assert found["score"]["positive_rate"] > 1.5 * found["score"]["training_positive_rate"]
    assert found["verdict"] == "moderate"
