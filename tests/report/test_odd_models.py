"""Documents that training would seldom or never write still get a report, of a bounded size."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from tests.report.samples import column, imported, plot, texts
from tests.report.shell import call_in, run_call

LARGEST = 1.7976931348623157e308
FIXTURES = Path(__file__).parents[1] / "fixtures" / "0.1.0"


def report(client, model):
    answer = client.http.get(f"/models/{model['id']}/report")
    assert answer.status_code == 200, answer.text
    assert len(answer.content) < 2_000_000
    return answer.text


def test_no_stumps_and_nothing_measured(client):
    model = imported(client, [column("x", [])], [])
    page = report(client, model)
    assert "Decision regions with 0 stumps" in page
    assert "has no learning curve" in plot(client, model, "learning-curve").text
    assert "No rows were held out" in page
    assert "x" in texts(plot(client, model, "shape"))


def test_numbers_at_the_ends_of_the_floats(client, tmp_path):
    columns = [
        column("huge", [-LARGEST, LARGEST]),
        column("never", [1e308], "date", range=[LARGEST, -LARGEST]),
        column("tiny", [0.0, 5e-324]),
        column("close", [1.0, 1.0000000000000002], range=[1, 1]),
    ]
    stumps = [
        {"feature": c["name"], "threshold": c["edges"][0], "step": [step]}
        for c, step in zip(columns, [1e120, -1e120, 1e119, 1e118], strict=True)
    ]
    curve = [{"rounds": 0, "training": LARGEST}, {"rounds": 2**62, "training": -LARGEST}]
    bins = [{"predicted": LARGEST, "observed": -1, "share": -1}]
    diagnostics = {"basis": "training", "confusion_matrix": [[0, 0], [0, 0]], "calibration": bins}
    model = imported(client, columns, stumps, learning_curve=curve, diagnostics=diagnostics)
    assert run_call(call_in(report(client, model)), tmp_path)["model_id"] == model["id"]
    assert plot(client, model, "boundary", format="png").status_code == 200


def test_thousands_of_features(client, tmp_path):
    columns = [column(f"it's the feature numbered {j}", [0.5]) for j in range(5_000)]
    stumps = [{"feature": c["name"], "threshold": 0.5, "step": [0.01]} for c in columns[:4_500]]
    model = imported(client, columns, stumps)
    page = report(client, model)
    assert "top 15 of 5,000" in page
    assert all(f"numbered {j}" in page for j in range(4_000, 5_000, 99))
    assert run_call(call_in(page), tmp_path)["model_id"] == model["id"]


def test_thousands_of_categories_and_hundreds_of_classes(client):
    count = 10_000
    names = [f"c{i}" for i in range(count)]
    shop = column("shop", [], "category", categories=names, shares=[1 / count] * count)
    stumps = [
        {"feature": "shop", "categories": [names[k]], "step": [5.0 * (k == i) for i in range(256)]}
        for k in range(20)
    ]
    diagnostics = {"basis": "training", "confusion_matrix": [[1] * 256] * 256, "calibration": []}
    page = report(client, imported(client, [shop], stumps, range(256), diagnostics=diagnostics))
    assert "top 10 of 10,000 categories" in page
    assert "Of 10,000 bins of shop, the 300 that matter most" in page
    assert "commonest 12 of 10,000" in page
    assert "26 classes with the most mistakes" in page


def test_a_hundred_pairs_of_26_classes(client):
    columns = [column(f"x{j}", list(range(15))) for j in range(15)]
    pairs = list(combinations(columns, 2))[:100]
    steps = np.random.default_rng(0).integers(-2, 3, (26, 17, 17)).tolist()
    grid = {"weights": [[1] * 16 + [0]] * 16 + [[0] * 17], "steps": steps}
    grids = [
        grid | {"sides": [{"feature": c["name"], "edges": c["edges"]} for c in pair]}
        for pair in pairs
    ]
    names = [[a["name"], b["name"]] for a, b in pairs]
    page = report(client, imported(client, columns, [], range(26), grids=grids, pairs=names))
    assert all(f"<span>{a} × {b}</span>" in page for a, b in names)


def test_an_edited_model_claims_no_figures(client, models):
    document = client.document(models["two"]) | {"id": "edited-by-hand", "name": "edited"}
    document["intercept"] = [document["intercept"][0] + 1]
    model = client.http.post("/models", json=document).json()
    page = report(client, model)
    assert "It has no figures" in page
    assert f"{models['two']['metrics']['held_out']['accuracy']:.1%}</b>" not in page
    assert "Edited, so it has no figures" in client.http.get("/?name=edited").text
    assert "it was edited" in plot(client, model, "roc").json()["detail"]


@pytest.mark.parametrize("name", ["adaboost-many", "logitboost-two", "regression"])
def test_a_document_of_the_first_release_has_a_report(client, name):
    document = json.loads((FIXTURES / f"{name}.json").read_text()) | {"id": f"report-{name}"}
    page = report(client, client.http.post("/models", json=document | {"name": None}).json())
    assert "Every feature, as a table" in page
    assert "ROC curve" not in page
