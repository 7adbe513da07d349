"""The figures that a decision rests on, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from tests.client import mixed_table

FRESH = mixed_table(1000, 1) | {"w": np.arange(1000) % 4}
TRUTH = FRESH["y"] == "yes"


@pytest.fixture(scope="module")
def model(client):
    table = mixed_table(600) | {"w": 1 + np.arange(600) % 2}
    return client.train(table, algorithm="logitboost", weight="w", threshold=0.3, pairs=0)


def evaluate(client, model, table=FRESH, **options):
    return client.ok(f"/models/{model['id']}/evaluate", table, **options)


def probabilities(client, model):
    return np.array([p["probabilities"]["yes"] for p in client.predict(model, FRESH)])


@pytest.mark.parametrize("weighted", [True, False])
def test_figures_agree_with_scikit_learn(client, model, weighted):
    table = FRESH if weighted else {name: own for name, own in FRESH.items() if name != "w"}
    found, p = evaluate(client, model, table), probabilities(client, model)
    by = {"sample_weight": FRESH["w"] if weighted else None}
    false, true, _ = metrics.roc_curve(TRUTH, p, **by)
    assert ("weighted by 'w'" in found["basis"]) == weighted
    assert found["log_loss"] == pytest.approx(metrics.log_loss(TRUTH, p, **by))
    assert found["gini"] == pytest.approx(2 * metrics.roc_auc_score(TRUTH, p, **by) - 1)
    assert found["ks"] == pytest.approx((true - false).max())
    assert found["confusion_matrix"] == metrics.confusion_matrix(TRUTH, p >= 0.3, **by).tolist()
    for row in found["thresholds"]:
        flagged = p >= row["threshold"]
        assert row["flagged"] == pytest.approx(np.average(flagged, weights=by["sample_weight"]))
        assert row["recall"] == pytest.approx(metrics.recall_score(TRUTH, flagged, **by))
        assert row["precision"] == pytest.approx(metrics.precision_score(TRUTH, flagged, **by))
    if not weighted:
        captured = np.cumsum(TRUTH[np.argsort(-p)])[99::100] / TRUTH.sum()
        assert [gain["captured"] for gain in found["gains"]] == pytest.approx(captured, abs=0.003)


def test_the_stored_threshold_decides_labels_and_reasons(client, model):
    for threshold, options in ((0.3, {}), (0.8, {"threshold": 0.8})):
        for p in client.predict(model, FRESH, explain=True, **options):
            assert (p["label"] == "yes") == (p["probabilities"]["yes"] >= threshold)
            towards = {n: c if p["label"] == "yes" else -c for n, c in p["contributions"].items()}
            pushing = sorted((n for n in towards if towards[n] > 0), key=lambda n: -towards[n])
            assert p["reason_features"] == pushing
            assert all(reason.endswith(f"towards {p['label']}") for reason in p["reasons"])


def test_a_segment_has_the_figures_of_its_own_rows(client, model):
    segments = evaluate(client, model, by="city")["segments"]
    assert sorted(segment["value"] for segment in segments) == ["Lyon", "Oslo", "Pune"]
    for segment in segments:
        rows = FRESH["city"] == segment["value"]
        alone = evaluate(client, model, {name: own[rows] for name, own in FRESH.items()})
        for figure in ("rows", "auc", "log_loss", "accuracy"):
            assert segment[figure] == pytest.approx(alone[figure])


def test_two_models_are_compared_row_by_row(client, model):
    other = client.train(mixed_table(600), features=["city"], positive="no", n_estimators=3)
    plain = {name: own for name, own in FRESH.items() if name != "w"}
    found = evaluate(client, model, plain, against=other["id"])["comparison"]
    ours, theirs = (
        -np.log(np.where(TRUTH, p, 1 - p))
        for p in (probabilities(client, m) for m in (model, other))
    )
    expected = stats.ttest_rel(ours, theirs).confidence_interval()
    assert found["difference"] == pytest.approx((ours - theirs).mean())
    assert found["interval"] == pytest.approx(list(expected), abs=1e-4)
    assert found["verdict"] == "better"
    amounts = client.train(mixed_table(50, task="amount"), task="regression", n_estimators=1)
    path = f"/models/{model['id']}/evaluate"
    assert "same target and classes" in client.refused(path, FRESH, against=amounts["id"])


@pytest.mark.parametrize("option", ["by", "weight"])
def test_an_absent_column_is_named(client, model, option):
    assert "'absent'" in client.refused(
        f"/models/{model['id']}/evaluate", FRESH, **{option: "absent"}
    )


@pytest.mark.parametrize("algorithm", ["adaboost", "logitboost"])
def test_test_rows_play_no_part_in_learning(client, algorithm):
    own, untouched = mixed_table(300), mixed_table(100, 1)
    untouched["age"], untouched["city"][:5] = untouched["age"] + 50, "Rome"
    both = {name: np.append(own[name], untouched[name]) for name in own}
    tested = client.train(both | {"t": np.arange(400) >= 300}, algorithm=algorithm, test="t")
    alone = client.train(own, algorithm=algorithm)
    for field in ("stumps", "columns"):
        assert client.document(tested)[field] == client.document(alone)[field]
    expected = evaluate(client, alone, untouched)["log_loss"]
    assert tested["metrics"]["test"]["log_loss"] == pytest.approx(expected)
    majority = max(("no", "yes"), key=list(own["y"]).count)
    guessing = tested["metrics"]["test_baseline"]["accuracy"]
    assert guessing == pytest.approx(np.mean(untouched["y"] == majority))
    assert client.document(tested)["recipe"]["test"] == "t"
