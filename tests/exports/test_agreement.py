"""Each export, run in its real engine, answers as /predict does."""

import math
from datetime import date, datetime, timedelta
from itertools import combinations
from string import ascii_uppercase

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.client import TEXTBOOK, mixed_table
from tests.exports.documents import HOSTILE, made_model, model_of_everything, probes
from tests.exports.engines import as_json
from tests.exports.recipes import RECIPES, trained_model


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("two", {}),
        ("three", {}),
        ("two", {"algorithm": "logitboost"}),
        ("three", {"algorithm": "logitboost"}),
        ("amount", {"task": "regression"}),
    ],
)
def test_trained_models(client, engine, task, options):
    model = client.train(mixed_table(task=task), n_estimators=25, **options)
    engine.check(client, model, probes(client.document(model)))


@pytest.mark.parametrize(
    ("y", "options"),
    [
        ([0, 0, 0, 1], {}),
        ([0, 1, 0, 1], {}),
        ([*"abbc"], {}),
        ([1, 2, 3, 5], {"task": "regression"}),
    ],
)
def test_no_stumps(client, engine, y, options):
    model = client.train({"x": [5, 5, 5, 5], "y": y}, **options)
    engine.check(client, model, {"x": [1.0, 5.0, None]})


@pytest.mark.parametrize(
    ("classes", "fields"),
    [
        (["no", "yes"], {}),
        (["a", "b", "c"], {}),
        (None, {}),
        (None, {"non_negative": True}),
        (None, {"loss": "gamma"}),
        (None, {"loss": "poisson", "exposure": "years"}),
    ],
)
def test_every_kind_of_term_and_link(client, engine, classes, fields):
    model = model_of_everything(client, classes, **fields)
    engine.check(client, model, probes(model))


@pytest.mark.parametrize("recipe", RECIPES)
def test_trained_pairs_calendars_and_special_values(client, engine, recipe):
    model = trained_model(client, recipe)
    engine.check(client, model, probes(model))


@pytest.fixture(scope="module")
def everything(client):
    return model_of_everything(client)


@settings(max_examples=5)
@given(
    st.lists(
        st.tuples(
            st.datetimes(datetime(1000, 1, 1)), st.floats(-1e15, 1e15), st.sampled_from("abz7")
        ),
        min_size=30,
        max_size=30,
    )
)
def test_any_row(client, engine, everything, rows):
    at, x, c = map(list, zip(*rows, strict=True))
    engine.check(client, everything, {"at": at, "x": x, "c": c, "alone": x})


def test_a_pair_with_no_stumps(client, engine):
    features = {"a": [1.0, 2.0, 3.0], "b": ["p", "q", "r"]}
    model = made_model(client, features, pairs=["ab"], stumps=[], n_stumps=0)
    engine.check(client, model, probes(model, 100))


def test_many_pairs(client, engine):
    features = {f"f{j}": [float(i) for i in range(1 + j * j)] for j in range(7)}
    model = made_model(client, features, [*"abcdefg"], 0.1, pairs=list(combinations(features, 2)))
    engine.check(client, model, probes(model))


def test_a_log_link_never_overflows(client, engine):
    model = made_model(client, {"x": [1.0, 2.0, 3.0, 4.0]}, size=1e5, loss="tweedie")
    engine.check(client, model, probes(model))


@pytest.mark.parametrize("name", ["exposure", "value"])
def test_exposure_alone(client, engine, name):
    model = made_model(client, {"x": [1.0]}, size=0, loss="poisson", exposure=name)
    engine.check(client, model, {"x": [1.0, 2.0], name: [3, 7]})


def test_a_threshold_at_a_probability_and_one_float_above(client, engine):
    features = {"label": [1.0, 2.0, 3.0]}
    model = made_model(client, features, ["no", "yes"])
    chance = client.predict(model, {"label": [2.0]})[0]["probabilities"]["yes"]
    for threshold, label in [
        (chance, "yes"),
        (math.nextafter(chance, 1), "no"),
        (0, "yes"),
        (1, "no"),
    ]:
        model = made_model(client, features, ["no", "yes"], threshold=threshold)
        assert client.predict(model, {"label": [2.0]})[0]["label"] == label
        engine.check(client, model, probes(model))


def test_missingness_alone(client, engine):
    model = client.train({"x": [5, None] * 10, "y": [0, 1] * 10}, n_estimators=3)
    engine.check(client, model, {"x": [1.0, 5.0, None]})


def test_thousands_of_thresholds_of_every_size(client, engine):
    rng = np.random.default_rng(0)
    wide = rng.normal(size=600) * 10.0 ** rng.integers(-320, 300, 600)
    odd = [0.0, 5e-324, 0.1, 16777216.5, 2.0**53, 2.0**63, 1e22, 1e23]
    edges = np.unique([*rng.normal(size=500), *rng.normal(size=2000).round(6), *wide, *odd])
    model = made_model(client, {"x": edges.tolist()})
    engine.check(client, model, probes(model))


@pytest.mark.parametrize("size", [1e-200, 1e100])
@pytest.mark.parametrize("classes", [None, ["a", "b"], ["a", "b", "c"]])
def test_extreme_scores(client, engine, classes, size):
    model = made_model(client, {"x": [1.0, 2.0, 3.0, 4.0]}, classes, size)
    engine.check(client, model, probes(model))


def test_ten_thousand_categories(client, engine):
    model = made_model(client, {"shop": [f"s{i}" for i in range(10_000)]})
    engine.check(client, model, probes(model))


@pytest.mark.parametrize(("features", "classes"), [(1000, 2), (60, 26), (2, 200)])
def test_wide_models(client, engine, features, classes):
    columns = {f"f{j}": [j / 7, j + 0.1] if j % 10 else ["a", "b"] for j in range(features)}
    model = made_model(client, columns, list(range(classes)), size=0.05)
    engine.check(client, model, probes(model))


def test_hostile_text(client, engine):
    ours = ["label", "score", "value", "probabilities", "t", "x0", "s0", "_1", "_2", "é" * 40]
    features = dict.fromkeys(HOSTILE, HOSTILE) | {name: [0.5] for name in ours}
    model = made_model(client, features, HOSTILE)
    engine.check(client, model, probes(model))


def test_categories_with_a_nul(client, engine):
    model = made_model(client, {"c": ["a\0b", "a", "~0\0~1", "a\0c"]})
    held = ["a", "ab", None] + ["a\0b", "~0\0~1", "a\0d"] * (engine.dialect != "postgresql")
    engine.check(client, model, {"c": held})


@pytest.mark.parametrize(
    "classes",
    [[False, True], [-1, 1], [2, 10, 2**62], [0.1, 2.5], ["1", "2"], [*ascii_uppercase, "a"]],
)
def test_labels_keep_their_type(client, engine, classes):
    model = made_model(client, {"x": list(map(float, range(20)))}, classes)
    engine.check(client, model, probes(model))


def test_categories_that_are_not_text(client, engine):
    codes = ["-1", "1", "2.5", "20"]
    features = {"whole": codes, "real": codes, "flag": ["false", "true"], "csv": ["FALSE", "TRUE"]}
    flags = [True, False, None, True, False]
    rows = {"whole": [-1, 1, 20, 7, None], "real": [-1.0, 1.0, 2.5, 20.0, None]}
    engine.check(client, made_model(client, features), rows | {"flag": flags, "csv": flags})


def test_whole_numbers_round_as_doubles(client, engine):
    model = made_model(client, {"x": [16777216.5, 2.0**53]})
    engine.check(client, model, {"x": [16777216, 16777217, 2**53, 2**53 + 1, 2**53 + 2, None]})


def test_trained_dates(client, engine):
    days = [date(1969, 12, 1) + timedelta(i) for i in range(60)]
    table = as_json({"day": days, "y": [i // 10 % 2 for i in range(60)]})
    model = client.train(table, n_estimators=20)
    assert model["feature_types"] == {"day": "date"}
    engine.check(client, model, {"day": [*days, None]})


def test_fractions_of_a_second_are_dropped(client, engine):
    edges = [-86_400.0, -1.0, 0.0, 1_700_000_000.0, 200_000_000_000.0]
    steps = [timedelta(microseconds=n) for n in (-1, 0, 1, 999_999, 1_000_000)]
    moments = [datetime(1970, 1, 1) + timedelta(seconds=e) + step for e in edges for step in steps]
    engine.check(client, made_model(client, {"at": edges}, dates=["at"]), {"at": [*moments, None]})


def test_textbook(client, engine):
    model = client.train(TEXTBOOK, n_estimators=3)
    engine.check(client, model, {"x": TEXTBOOK["x"]})
