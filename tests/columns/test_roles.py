"""The target, and the columns that weigh, expose, order or set aside rows."""

import numpy as np
import pytest

from tests.tables import WRITERS, learnt

X = list(range(40))
COUNTS = {"x": X, "years": [1 + i % 3 for i in X], "y": [i // 10 for i in X]}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_na_is_no_label_unless_asked_for(client, write):
    body = write({"x": X, "y": ["None"] * 18 + ["mild"] * 18 + ["NA"] * 4})
    model = client.train(body, n_estimators=2)
    assert model["classes"] == ["None", "mild"]
    assert "4 row(s)" in model["warnings"][0] and "under categorical" in model["warnings"][0]
    assert client.ok(f"/models/{model['id']}/evaluate", body)["rows"] == 36
    assert client.train(body, categorical="y", n_estimators=2)["classes"] == ["NA", "None", "mild"]


def test_a_class_of_one_row_is_warned_of(client):
    model = client.train({"x": X, "y": ["a"] * 20 + ["b"] * 19 + ["bb"]}, n_estimators=2)
    assert "only one row has the class 'bb'" in model["warnings"][0]


@pytest.mark.parametrize(
    ("target", "task"),
    [
        (np.arange(300) % 12, "classification"),
        (np.arange(300) % 3 / 2, "classification"),
        (np.arange(300) % 13, None),
        (np.arange(300) % 27 / 4, "regression"),
        (np.arange(300) * 100, "regression"),
        ([f"${i % 40}.50" for i in range(300)], "regression"),
    ],
)
def test_the_target_tells_the_task_or_it_is_asked_for(client, target, task):
    body = WRITERS["csv"]({"x": range(300), "y": target})
    if task:
        assert client.train(body, n_estimators=1)["task"] == task
    else:
        assert "task=regression" in client.refused("/train", body, target="y")


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"y": -1}, {"loss": "poisson"}, "Row 6 of column 'y' has '-1'"),
        ({"y": -1}, {"exposure": "years"}, "Row 6 of column 'y' has '-1'"),
        ({}, {"loss": "gamma"}, "Row 1 of column 'y' has '0'"),
        ({"years": 0}, {"exposure": "years"}, "Row 6 of column 'years' has '0'"),
        ({"years": None}, {"exposure": "years"}, "Row 6 of column 'years' has ''"),
        ({}, {"test": "years"}, "Row 2 of column 'years' has '2'"),
        ({}, {"exposure": "years", "features": ["years"]}, "both a feature and the exposure"),
        ({"years": "soon"}, {"time": "years"}, "Row 6 of column 'years' has 'soon'"),
    ],
)
def test_a_cell_that_its_role_cannot_take_is_refused(client, change, options, cause):
    table = {name: [*c[:5], change.get(name, c[5]), *c[6:]] for name, c in COUNTS.items()}
    assert cause in client.refused("/train", table, target="y", **options)


def test_exposure_is_no_feature_but_scoring_needs_it(client):
    model = client.train(COUNTS, exposure="YEARS", n_estimators=5)
    assert model["features"] == ["x"]
    one, two = (p["value"] for p in client.predict(model, {"x": [30, 30], "years": [1, 2]}))
    assert two == pytest.approx(2 * one)
    assert "'years'" in client.refused("/predict", {"x": [30]}, model=model["id"])
    assert "above 0" in client.refused("/predict", {"x": [30], "years": [0]}, model=model["id"])


def test_test_rows_teach_nothing(client):
    table = {"x": X, "town": ["Nice", "Oslo"] * 20, "y": [int(i % 7 > 2) for i in X]}
    more = {"x": [99, 100], "town": ["Lima", "Oslo"], "y": [0, 1]}
    both = {name: table[name] + more[name] for name in table} | {"held": [False] * 40 + [True] * 2}
    assert learnt(client, both, test="held") == learnt(client, table)
    both["y"][-1] = 2
    assert "only test rows have" in client.refused("/train", both, target="y", test="held")


def test_options_may_spell_a_column_in_another_case(client):
    options = {"cuts": {"X": [9.5]}, "special": {"Years": [3]}, "pairs": [["X", "YEARS"]]}
    recipe = client.document(client.train(COUNTS, task="regression", **options))["recipe"]
    assert [*recipe["cuts"], *recipe["special"]] == recipe["pairs"][0] == ["x", "years"]
