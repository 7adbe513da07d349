"""Training with no tuning, and the options that shape it."""

import numpy as np
import pytest

from tests.client import mixed_table

ALGORITHMS = pytest.mark.parametrize("algorithm", ["adaboost", "logitboost"])


@ALGORITHMS
@pytest.mark.parametrize("task", ["two", "three"])
def test_held_out_figures_match_fresh_rows(client, algorithm, task):
    model = client.train(mixed_table(3000, task=task), algorithm=algorithm)
    fresh = client.ok(f"/models/{model['id']}/evaluate", mixed_table(6000, seed=1, task=task))
    held_out, baseline = model["metrics"]["held_out"], model["metrics"]["baseline"]
    assert held_out["log_loss"] == pytest.approx(fresh["log_loss"], rel=0.08)
    assert held_out["accuracy"] == pytest.approx(fresh["accuracy"], abs=0.03)
    assert fresh["log_loss"] < 0.7 * baseline["log_loss"]
    assert (
        sum(abs(b["predicted"] - b["observed"]) * b["share"] for b in fresh["calibration"]) < 0.04
    )
    assert len(client.document(model)["learning_curve"]) > 5


@ALGORITHMS
def test_noise_is_not_flattered(client, algorithm):
    rng = np.random.default_rng(0)
    table = {f"x{i}": rng.normal(size=1000).round(2) for i in range(30)} | {
        "y": rng.random(1000) < 0.4
    }
    assert client.train(table, algorithm=algorithm)["metrics"]["held_out"]["auc"] == pytest.approx(
        0.5, abs=0.05
    )


def test_groups_are_held_out_whole(client):
    rng = np.random.default_rng(0)
    person = np.arange(60).repeat(10)
    table = {"trait": rng.random(60)[person], "person": person, "y": (rng.random(60) < 0.5)[person]}
    leaky, honest = client.train(table, ignore=["person"]), client.train(table, group="person")
    assert honest["features"] == ["trait"]
    assert leaky["metrics"]["held_out"]["auc"] > 0.9 > 0.7 > honest["metrics"]["held_out"]["auc"]


def test_copied_rows_are_held_out_together(client):
    rng = np.random.default_rng(0)
    table = {f"x{i}": rng.normal(size=60).repeat(8) for i in range(6)}
    model = client.train(table | {"y": (rng.random(60) < 0.5).repeat(8)})
    assert model["metrics"]["held_out"]["auc"] < 0.7
    assert model["warnings"][0].startswith("420 rows repeat another row")
    few_kinds = {"a": rng.integers(3, size=480), "y": rng.random(480) < 0.5}
    assert "repeat" not in str(client.train(few_kinds)["warnings"])


def test_a_repeated_id_is_suggested_as_the_group(client):
    table = mixed_table() | {"user_id": np.arange(40).repeat(10)}
    assert "name it as the group" in client.train(table)["warnings"][0]
    assert not client.train(table, group="user_id")["warnings"]


def test_a_feature_that_gives_one_class_away_is_pointed_out(client):
    table = mixed_table(2000)
    table["refunded"] = (table["y"] == "no") & (np.arange(2000) % 2 == 0)
    assert client.train(table, n_estimators=3)["warnings"][0].startswith("'refunded' alone gives")


def test_weights_cause_no_drift(client):
    table = mixed_table(2000)
    weights = np.where((table["age"] > 60) | (table["city"] == "Oslo"), 20, 1)
    model = client.train(table | {"w": weights}, weight="w", n_estimators=5)
    counted = {name: cells.repeat(weights) for name, cells in table.items()}
    verdicts = [
        client.ok(f"/models/{model['id']}/drift", rows)["verdict"]
        for rows in (table, counted, table | {"age": table["age"] - 30})
    ]
    assert verdicts == ["stable", "stable", "significant"]


def test_regression(client):
    model = client.train(mixed_table(2000, task="amount"), task="regression")
    fresh = mixed_table(2000, seed=1, task="amount")
    errors = np.array(client.scores(model, fresh)) - fresh["y"]
    found = client.ok(f"/models/{model['id']}/evaluate", fresh)
    assert found["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert found["mae"] == pytest.approx(np.abs(errors).mean())
    assert found["r2"] == pytest.approx(1 - np.mean(errors**2) / fresh["y"].var())
    assert found["rmse"] < 1.12


@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "logitboost"}, {"task": "regression"}, {"n_estimators": 300}]
)
def test_monotone_effects_are_exactly_monotone(client, options):
    table = mixed_table(task="amount" if "task" in options else "two")
    model = client.train(table, increasing=["age"], decreasing=["debt"], **options)
    ages = client.scores(model, {"age": range(100), "debt": [1] * 100, "city": ["Oslo"] * 100})
    debts = client.scores(
        model, {"age": [40] * 900, "debt": np.arange(900) / 100, "city": ["Oslo"] * 900}
    )
    assert ages == sorted(ages) and ages[0] < ages[-1]
    assert debts == sorted(debts, reverse=True) and debts[0] > debts[-1]


@pytest.mark.parametrize(
    ("task", "options", "cause"),
    [
        ("two", {"increasing": ["city"]}, "categorical"),
        ("two", {"increasing": ["age"], "decreasing": ["age"]}, "both"),
        ("three", {"increasing": ["age"]}, "more than two classes"),
        ("amount", {"task": "regression", "algorithm": "adaboost"}, "only classifies"),
        ("amount", {"task": "regression", "class_weight": "balanced"}, "no meaning"),
        ("two", {"algorithm": "logitboost", "trace": True, "n_estimators": 2}, "needs adaboost"),
        ("two", {"features": ["age", "y"]}, "the target"),
        ("two", {"ignore": ["agee"]}, "did you mean 'age'"),
        ("two", {"n_estimator": 5}, "did you mean 'n_estimators'"),
    ],
)
def test_meaningless_options_are_refused(client, task, options, cause):
    assert cause in client.refused("/train", mixed_table(50, task=task), target="y", **options)


@ALGORITHMS
def test_balanced_classes_meet_at_one_half(client, algorithm):
    table = {"x": [1] * 40, "y": [0] * 36 + [1] * 4}
    model = client.train(table, class_weight="balanced", algorithm=algorithm)
    assert client.predict(model, table)[0]["probabilities"]["1"] == pytest.approx(0.5, abs=0.02)


@ALGORITHMS
def test_the_same_request_gives_the_same_stumps(client, algorithm):
    models = [client.train(mixed_table(), algorithm=algorithm, seed=seed) for seed in (1, 1, 2)]
    one, same, other = (client.document(model)["stumps"] for model in models)
    assert one == same != other


def test_ids_and_giveaways_are_pointed_out(client):
    table = mixed_table()
    table |= {
        "customer": [f"c-{i}" for i in range(400)],
        "order_id": range(400),
        "paid": table["y"] == "yes",
    }
    model = client.train(table, n_estimators=3)
    assert model["features"] == ["age", "debt", "city", "paid"]
    starts = [warning.split(":")[0].split(";")[0] for warning in model["warnings"]]
    assert starts == [
        "'customer' was left out",
        "'order_id' was left out",
        "'paid' alone gives the target away, in all or many rows",
    ]


@ALGORITHMS
def test_rare_categories_are_not_memorised(client, algorithm):
    table = mixed_table(600) | {"shop": [f"s{i}" if i < 200 else "main" for i in range(600)]}
    model = client.train(table, algorithm=algorithm)
    rare = {
        "age": [40] * 200,
        "debt": [1] * 200,
        "city": ["Oslo"] * 200,
        "shop": table["shop"][:200],
    }
    assert len(set(client.scores(model, rare))) == 1


def test_evaluation_agrees_with_predictions(client):
    model, table = client.train(mixed_table(), n_estimators=20), mixed_table(seed=1)
    found = client.ok(f"/models/{model['id']}/evaluate", table, threshold=0.7)
    predictions = client.predict(model, table, threshold=0.7)
    chance, truth = np.array([p["probabilities"]["yes"] for p in predictions]), table["y"] == "yes"
    guess = np.array([p["label"] == "yes" for p in predictions])
    assert (guess == (chance >= 0.7)).all()
    assert found["confusion_matrix"] == [
        [np.sum((truth == t) & (guess == g)) for g in (0, 1)] for t in (0, 1)
    ]
    assert found["log_loss"] == pytest.approx(-np.log(np.where(truth, chance, 1 - chance)).mean())
    assert found["auc"] == pytest.approx(
        (np.sign(chance[truth, None] - chance[~truth]).mean() + 1) / 2
    )
    fifth = client.ok(f"/models/{model['id']}/evaluate", table, n_estimators=5)
    assert found["staged"][4]["log_loss"] == pytest.approx(fifth["log_loss"])
    assert found["staged"][-1]["accuracy"] == pytest.approx(found["accuracy"])
