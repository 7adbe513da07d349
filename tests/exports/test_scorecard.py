"""The scorecard, read as someone with the CSV file alone would read it."""

import csv
import io
import math
import re

import numpy as np
import pytest

from tests.client import mixed_table
from tests.exports.documents import made_model
from tests.exports.engines import export, refusal

TABLE = mixed_table(600)


def card(client, model, **options):
    text = export(client, model, format="scorecard", **options).text
    return list(csv.DictReader(io.StringIO(text, newline="")))


def holds(words, cell):
    """Whether a bin with these words holds a cell."""
    if words == "missing" or cell != cell:
        return words == "missing" and cell != cell
    if isinstance(cell, str):
        return cell in words.split(", ")
    bounds = {key: float(n) for key, n in re.findall(r"(above|at most) ([^,]+)", words)}
    return bounds.get("above", -math.inf) < cell <= bounds.get("at most", math.inf)


def members(row):
    """Which rows of the table are in a bin of the card."""
    cells = TABLE[row["feature"]]
    if row["bin"].startswith("special "):
        return cells == float(row["bin"].removeprefix("special "))
    inside = np.array([holds(row["bin"], cell) for cell in cells.tolist()])
    return inside & (cells != 40) if row["feature"] == "age" else inside


@pytest.fixture(
    scope="module",
    params=[{"n_estimators": 30}, {"algorithm": "logitboost", "max_steps": 4}],
    ids=["adaboost", "few steps"],
)
def model(request, client):
    return client.train(TABLE, special={"age": [40]}, **request.param)


@pytest.mark.parametrize("options", [{}, {"points": 0, "odds": 0.5, "pdo": 1000}])
def test_points_add_up_to_the_odds(client, model, options):
    rows = card(client, model, **options)
    features = {row["feature"] for row in rows}
    assert (sum(map(members, rows)) == len(features)).all()
    totals = sum(int(row["points"]) * members(row) for row in rows)
    chances = [row["probabilities"] for row in client.predict(model, TABLE)]
    against = np.array([chance["no"] / chance["yes"] for chance in chances])
    points, odds, pdo = ({"points": 600, "odds": 50, "pdo": 20} | options).values()
    assert np.abs(totals - points - pdo * np.log2(against / odds)).max() <= len(features) / 2


def test_a_value_in_no_bin_gets_the_average_points(client, model):
    rows = [row for row in card(client, model, pdo=1000) if row["feature"] == "city"]
    average = sum(float(row["share"]) * int(row["points"]) for row in rows)
    (oslo,) = [int(row["points"]) for row in rows if holds(row["bin"], "Oslo")]
    applicants = {"age": [30, 30], "debt": [1.0, 1.0], "city": ["Oslo", "Rome"]}
    known, unseen = (row["probabilities"] for row in client.predict(model, applicants))
    ratio = unseen["no"] / unseen["yes"] / (known["no"] / known["yes"])
    assert 1000 * math.log2(ratio) == pytest.approx(average - oslo, abs=1)


def test_evidence_agrees_with_counting(client, model):
    positive = TABLE["y"] == "yes"
    for row in card(client, model):
        inside = members(row)
        good, bad = (max((inside & own).sum(), 0.5) / own.sum() for own in (~positive, positive))
        woe = math.log(good / bad)
        found = [float(row[key]) for key in ("share", "rate", "woe", "iv")]
        assert found == pytest.approx(
            [inside.mean(), positive[inside].mean(), woe, (good - bad) * woe], abs=1e-5
        )


def test_the_file(client, model):
    response = export(client, model, format="scorecard")
    assert response.headers["content-type"] == "text/csv; charset=utf-8"
    assert response.headers["content-disposition"].endswith(f'{model["id"]}-scorecard.csv"')
    assert list(card(client, model)[0]) == [
        "feature",
        "bin",
        "share",
        "rate",
        "woe",
        "iv",
        "points",
    ]


def test_text_stays_text_in_a_spreadsheet(client):
    rows = card(client, made_model(client, {"=A1": ["@x", '+1,"\n', "-2"]}, ["no", "yes"]))
    assert {row["feature"] for row in rows} == {"'=A1"}
    assert {row["bin"] for row in rows} >= {"'@x", "'+1,\"\n", "-2"}
    assert {row["woe"] for row in rows} == {""}


@pytest.mark.parametrize(
    ("classes", "pairs", "way_out"),
    [(None, [], "two classes"), ([1, 2, 3], [], "two classes"), ([1, 2], ["ab"], "pairs=0")],
)
def test_models_with_no_scorecard(client, classes, pairs, way_out):
    model = made_model(client, {"a": [1.0], "b": [1.0]}, classes, pairs=pairs)
    assert way_out in refusal(client, model, format="scorecard")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"odds": 0}, "greater than 0"),
        ({"odds": "inf"}, "finite"),
        ({"pdo": -20}, "greater than 0"),
        ({"points": 1e300}, "less than"),
        ({"table": "t"}, "'table' applies only to format=sql"),
        ({"format": "onnx", "pdo": 20}, "'pdo' applies only to format=scorecard"),
    ],
)
def test_bad_options(client, model, options, cause):
    assert cause in refusal(client, model, **{"format": "scorecard"} | options)
