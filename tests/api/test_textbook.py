"""AdaBoost is the textbook's: Li Hang, Statistical Learning Methods, section 8.1.3."""

import math

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.client import TEXTBOOK, mixed_table
from tests.oracle import adaboost_scores


def test_the_worked_example(client):
    model = client.train(TEXTBOOK, n_estimators=3, trace=True)
    stumps = client.document(model)["stumps"]
    assert [(s["threshold"], s["polarity"]) for s in stumps] == [(2.5, -1), (8.5, -1), (5.5, 1)]
    assert [s["error"] for s in stumps] == pytest.approx([3 / 10, 3 / 14, 2 / 11])
    alphas = [0.4236489302, 0.6496414921, 0.7520386984]
    assert [s["alpha"] for s in stumps] == pytest.approx(alphas, abs=1e-9)
    first, second, third = (entry["weights"] for entry in model["trace"])
    assert first == pytest.approx([0.1] * 10)
    assert second == pytest.approx([1 / 14] * 6 + [1 / 6] * 3 + [1 / 14])
    assert third == pytest.approx([1 / 22] * 3 + [1 / 6] * 3 + [7 / 66] * 3 + [1 / 22])
    assert [entry["wrong"] for entry in model["trace"]] == [[6, 7, 8], [3, 4, 5], []]
    assert model["metrics"]["training"]["accuracy"] == 1


def test_label_and_probability_follow_the_score(client):
    model = client.train(TEXTBOOK, n_estimators=3)
    predictions = client.predict(model, TEXTBOOK)
    assert [p["label"] for p in predictions] == TEXTBOOK["y"]
    for p in predictions:
        assert p["probabilities"]["1"] == pytest.approx(1 / (1 + math.exp(-2 * p["score"])))


def test_scoring_with_the_first_stumps_equals_training_fewer(client):
    table = mixed_table()
    long, short = (client.train(table, n_estimators=n) for n in (30, 7))
    assert client.scores(long, table, n_estimators=7) == pytest.approx(client.scores(short, table))


@st.composite
def tables(draw):
    rows = draw(st.integers(4, 30))
    kinds = [
        st.integers(0, 4),
        st.sampled_from([None, -1.5, 0, 0.25, 7]),
        st.sampled_from(["a", "b", "c", None]),
    ]
    cells = draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=4))
    columns = [draw(st.lists(kind, min_size=rows, max_size=rows)) for kind in cells]
    labels = draw(st.lists(st.sampled_from([-1, 1]), min_size=rows, max_size=rows))
    assume(len(set(labels)) == 2 and all(set(column) != {None} for column in columns))
    return columns, labels


@settings(max_examples=150)
@given(tables(), st.integers(1, 25), st.sampled_from([1.0, 0.5]))
def test_scores_equal_brute_force(client, table, rounds, rate):
    columns, labels = table
    named = {f"x{i}": column for i, column in enumerate(columns)} | {"y": labels}
    model = client.train(named, n_estimators=rounds, learning_rate=rate, max_bins=0)
    expected = adaboost_scores(columns, labels, rounds, rate)
    assert client.scores(model, named) == pytest.approx(expected, abs=1e-7)
