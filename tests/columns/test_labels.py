"""Targets: their types, and classes that are many, rare or absent."""

import numpy as np
import pytest

ALGORITHMS = pytest.mark.parametrize("algorithm", ["adaboost", "logitboost"])


@pytest.mark.parametrize(
    "pair", [(False, True), ("no", "yes"), (-1, 1), (7, 9), (2, 10), ("1", "2"), (0.5, 1.5)]
)
def test_labels_keep_their_json_type(client, pair):
    table = {"x": [1, 2, 3, 4], "y": [pair[0], pair[0], pair[1], pair[1]]}
    model = client.train(table, n_estimators=1)
    assert repr(model["classes"]) == repr(list(pair))
    assert repr([p["label"] for p in client.predict(model, table)]) == repr(table["y"])


@pytest.mark.parametrize(
    ("cells", "classes"),
    [("2 10 2.0", [2, 10]), ("TRUE false True", [False, True]), ("01 02 01", ["01", "02"])],
)
def test_labels_in_a_csv_get_the_type_they_look_like(client, cells, classes):
    rows = "".join(f"{x},{cell}\n" for x, cell in enumerate(cells.split()))
    assert repr(client.train(f"x,y\n{rows}".encode())["classes"]) == repr(classes)


@ALGORITHMS
@pytest.mark.parametrize("rounds", [{}, {"n_estimators": 100}])
def test_ten_classes_are_all_fitted_confidently(client, algorithm, rounds):
    table = {"x": np.arange(10).repeat(10), "y": np.arange(10).repeat(10)}
    predictions = client.predict(client.train(table, algorithm=algorithm, **rounds), table)
    assert [p["label"] for p in predictions] == table["y"].tolist()
    assert min(p["probabilities"][str(p["label"])] for p in predictions) > 0.9


@ALGORITHMS
def test_a_rare_class_gets_its_true_rate(client, algorithm):
    table = {"x": np.arange(1, 201), "y": np.arange(1, 201) > 190}
    predictions = client.predict(client.train(table, algorithm=algorithm), table)
    assert np.mean([p["probabilities"]["true"] for p in predictions]) == pytest.approx(
        0.05, abs=0.01
    )


@ALGORITHMS
def test_a_class_of_one_row_is_kept(client, algorithm):
    model = client.train(
        {"x": range(41), "y": ["a"] * 20 + ["b"] * 20 + ["c"]}, algorithm=algorithm
    )
    assert model["classes"] == ["a", "b", "c"]
    assert (model["metrics"]["training"]["rows"], model["metrics"]["held_out"]["rows"]) == (41, 40)


def test_rows_without_a_label_are_left_out_and_counted(client):
    model = client.train(b"x,y\n1,0\n2,0\nsoon,\n3,1\n4,NA\n5,1\n")
    assert model["classes"] == [0, 1]
    assert model["feature_types"] == {"x": "number"}
    assert "2 row(s) with no label" in model["warnings"][0]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"x": [1, 2], "y": [1, 1]}, "only one class"),
        ({"x": [], "y": []}, "no rows"),
        ({"x": [1, 2], "z": [0, 1]}, "'x', 'z'"),
        ({"x": [1, 2], "y": [None, None]}, "empty in every row"),
        ({"x": range(50), "y": np.arange(50) * 1000 + 99}, "task=regression"),
        ({"y": [0, 1]}, "no feature"),
    ],
)
def test_a_useless_target_is_refused_with_its_cause(client, table, cause):
    assert cause in client.refused("/train", table, target="y")


def test_positive_turns_the_score_around(client):
    table = {"x": [1, 2, 3, 4], "y": ["bad", "bad", "good", "good"]}
    model = client.train(table, positive="bad")
    assert model["classes"] == ["good", "bad"]
    assert np.sign(client.scores(model, table)).tolist() == [1, 1, -1, -1]
    assert "'bad', 'good'" in client.refused("/train", table, target="y", positive="ugly")
