"""Pairs of features: found where they help, and read by everything that reads a model."""

import numpy as np
import pytest

from tests.client import by_output, interacting_table

KINDS = {
    "adaboost": ("two", {}),
    "logitboost": ("two", {"algorithm": "logitboost"}),
    "adaboost of three": ("three", {}),
    "logitboost of three": ("three", {"algorithm": "logitboost"}),
    "regression": ("amount", {"task": "regression"}),
}


@pytest.fixture(scope="module", params=KINDS)
def trained(request, client):
    task, options = KINDS[request.param]
    table = interacting_table(1200, 0, task)
    return client.train(table, **options), table, task, options


def loss(figures):
    return figures.get("log_loss") or figures["rmse"]


def test_the_interactions_are_found_and_held_out_figures_hold_on_fresh_rows(client, trained):
    model, table, task, options = trained
    assert {*map(frozenset, model["pairs"][:2])} == {frozenset("ab"), frozenset(["c", "city"])}
    additive = client.train(table, pairs=0, **options)
    fresh = interacting_table(4000, 1, task)
    ours, without = (client.ok(f"/models/{m['id']}/evaluate", fresh) for m in (model, additive))
    assert additive["pairs"] == []
    assert loss(ours) < 0.8 * loss(without)
    assert loss(ours) == pytest.approx(loss(model["metrics"]["held_out"]), rel=0.12)


def test_contributions_sum_to_the_score_and_average_zero(client, trained):
    model, table, *_ = trained
    predictions = client.predict(model, table, explain=True)
    amounts = np.array(
        [[list(c.values()) for c in by_output(model, p["contributions"])] for p in predictions]
    )
    baseline = by_output(model, predictions[0]["baseline"])
    scores = [by_output(model, p["score"]) for p in predictions]
    assert (amounts.sum(axis=2) + baseline).tolist() == scores
    assert amounts.mean(axis=0) == pytest.approx(0, abs=1e-9)
    one = {name: column[7:8] for name, column in table.items()}
    assert client.predict(model, one, explain=True) == predictions[7:8]
    assert any("(with " in reason for p in predictions for reason in p["reasons"])


def test_the_document_scores_as_training_measured(client, trained):
    model, table, *_ = trained
    measured = client.ok(f"/models/{model['id']}/evaluate", table)
    assert loss(measured) == pytest.approx(loss(model["metrics"]["training"]), rel=1e-9)


def test_a_grid_averages_zero_both_ways_and_adds_nothing_for_an_unseen_category(client, trained):
    model, table, *_ = trained
    shapes = client.http.get(f"/models/{model['id']}/shapes").json()
    for pair in shapes["pairs"]:
        cells = np.array(
            [[by_output(model, cell) for cell in row] for row in pair["contributions"]]
        )
        weighted = cells * np.array(pair["shares"])[..., None]
        assert weighted.sum(axis=0) == pytest.approx(0, abs=1e-8)
        assert weighted.sum(axis=1) == pytest.approx(0, abs=1e-8)
    rows = {name: column[:20] for name, column in table.items()} | {"city": ["Quito"] * 20}
    for prediction in client.predict(model, rows, explain=True):
        assert not any(own["city"] for own in by_output(model, prediction["contributions"]))


def test_votes_on_pairs_keep_their_order(client):
    table = interacting_table(600)
    longer, shorter = (client.train(table, pairs=[["a", "b"]], n_estimators=n) for n in (12, 5))
    assert any("splits" in stump for stump in client.document(shorter)["stumps"])
    assert client.scores(longer, table, n_estimators=5) == pytest.approx(
        client.scores(shorter, table), abs=1e-12
    )
    staged = client.ok(f"/models/{longer['id']}/evaluate", table)["staged"]
    assert staged[4]["log_loss"] == pytest.approx(shorter["metrics"]["training"]["log_loss"])


@pytest.mark.parametrize("options", [{}, {"algorithm": "logitboost"}])
def test_no_pair_is_kept_on_a_wide_additive_table(client, options):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 1500)).round(2)
    y = np.sin(x[:8]).sum(axis=0) + rng.logistic(size=1500) > 0
    assert (
        client.train({f"x{i}": own for i, own in enumerate(x)} | {"y": y}, **options)["pairs"] == []
    )


def test_pairs_can_be_limited_or_named(client):
    table, options = interacting_table(800), {"algorithm": "logitboost"}
    assert len(client.train(table, pairs=1, **options)["pairs"]) == 1
    named = [["noise", "a"], ["a", "noise"]]
    assert [{*pair} for pair in client.train(table, pairs=named, **options)["pairs"]] == [
        {"a", "noise"}
    ]
    assert client.train(table, n_estimators=5)["pairs"] == []
    assert client.train(table, n_estimators=20, pairs=2)["pairs"] != []


def test_a_monotone_feature_is_in_no_pair(client):
    table = interacting_table(800)
    model = client.train(table, algorithm="logitboost", increasing=["a"])
    assert model["pairs"] and not any("a" in pair for pair in model["pairs"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pairs": [["a", "a"]]}, "twice"),
        ({"pairs": [["a", "absent"]]}, "'absent'"),
        ({"pairs": [["a", "b"]], "increasing": ["a"]}, "increasing"),
    ],
)
def test_a_pair_that_cannot_be_is_refused(client, options, cause):
    assert cause in client.refused("/train", interacting_table(100), target="y", **options)


def test_weights_decide_what_a_pair_learns(client):
    table = interacting_table(1000)
    flipped = np.where(table["y"] == "yes", "no", "yes")
    both = {name: np.tile(column, 2) for name, column in table.items()}
    both |= {"y": np.append(table["y"], flipped), "w": np.repeat([1, 0.01], 1000)}
    model = client.train(both, algorithm="logitboost", weight="w")
    assert client.ok(f"/models/{model['id']}/evaluate", interacting_table(1000, 1))["auc"] > 0.85


@pytest.mark.parametrize("rule", [np.logical_and, np.logical_xor])
def test_a_pair_that_gives_the_target_away_is_warned_of(client, rule):
    a, b, noise = np.random.default_rng(0).integers(2, size=(3, 200))
    model = client.train({"a": a, "b": b, "noise": noise, "y": rule(a, b)})
    assert any("'a', 'b' gives the target away" in warning for warning in model["warnings"])
