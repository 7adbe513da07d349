"""The report, as a browser shows it."""

import csv
import io

import numpy as np
import pytest

from tests.client import mixed_table
from tests.report.samples import LONG, NAMES, fits_the_window, hostile_table
from tests.report.shell import run_call

OPEN_ALL = "document.querySelectorAll('details').forEach(details => details.open = true)"
# For each fold-out, its name and the text of its cells by row.
FOLD_OUTS = """[...document.querySelectorAll('.terms details')].map(details => [
    details.querySelector('span').textContent,
    [...details.querySelectorAll('tbody tr')].map(row =>
        [...row.cells].map(cell => cell.textContent.trim())),
])"""


@pytest.fixture
def show(server, page):
    return lambda model: page.goto(server.url + model["links"]["report"])


def test_a_hostile_report_is_inert_and_its_call_works(client, page, show, tmp_path):
    model, requests = client.train(hostile_table(), n_estimators=30), []
    page.on("request", lambda request: requests.append(request.url))
    answer = show(model)

    assert [url for url in requests if not url.startswith("data:")] == [answer.url]
    policy = answer.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "script-src 'sha256-" in policy
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    assert set(NAMES[:3]) <= set(page.locator("svg text").all_text_contents())
    assert LONG in dict(page.evaluate(FOLD_OUTS))
    page.evaluate(OPEN_ALL)
    assert fits_the_window(page)

    scored = run_call(page.inner_text("#call"), tmp_path)
    assert (scored["model_id"], scored["warnings"]) == (model["id"], [])
    assert list(tmp_path.iterdir()) == []


def test_it_shows_the_stored_figures_and_the_scorecard(client, models, page, show):
    model = client.document(models["two"])
    show(models["two"])
    held_out = model["metrics"]["held_out"]
    assert page.locator(".scores b").all_inner_texts() == [
        f"{held_out['accuracy']:.1%}",
        f"{held_out['auc']:.3f}",
        f"{held_out['log_loss']:.3f}",
    ]
    counts = [int(cell.split()[0]) for cell in page.locator(".matrix tbody td").all_inner_texts()]
    assert [counts[:2], counts[2:]] == model["diagnostics"]["confusion_matrix"]
    titles = {"Calibration", "ROC curve", "Gains", "Learning curve", "Importance", "age", "city"}
    assert titles <= set(page.locator("svg text").all_text_contents())
    card = client.http.get(page.get_attribute("text=Download it as CSV", "href")).text
    points = [row["points"] for row in csv.DictReader(io.StringIO(card))]
    assert page.locator(".points td b").all_text_contents() == points


def test_its_tables_are_the_shapes(client, shop, page, show, tmp_path):
    show(shop)
    shown = dict(page.evaluate(FOLD_OUTS))
    shapes = client.http.get(f"/models/{shop['id']}/shapes").json()
    for shape in filter(lambda shape: shape["importance"], shapes["features"]):
        parts = {f"{shape['feature']} ({p['part']})": p for p in shape.get("calendar", [])}
        for name, own in {shape["feature"]: shape, **parts}.items():
            expected = {b["label"]: b["contribution"] for b in own["bins"] if b["share"]}
            found = {row[0]: float(row[-1]) for row in shown[name] if row[0] in expected}
            assert found == pytest.approx(expected, abs=max(map(abs, expected.values())) / 200)
    assert len(shapes["pairs"]) == 2
    for pair in shapes["pairs"]:
        cells = np.array([row[1:] for row in shown[" × ".join(pair["features"])]], float)
        grid = np.array(pair["contributions"])[:-1, :-1]
        assert cells == pytest.approx(grid, abs=0.005)
    assert "Predicted against actual" in page.locator("svg text").all_text_contents()
    assert page.locator(".matrix, #scorecard").count() == 0
    assert run_call(page.inner_text("#call"), tmp_path)["predictions"][0]["value"] > 0


def test_it_names_every_option_and_leads_with_the_test_rows(client, page, show):
    rows = np.arange(400)
    table = mixed_table() | {"w": rows % 3 + 1, "who": rows // 2, "kept": rows % 5 == 0}
    model = client.train(table, weight="w", group="who", ignore=["city"], test="kept")
    show(model)
    options = {"weight=w", "group=who", "ignore=city", "test=kept"}
    assert options <= set(page.locator("dd code").all_inner_texts())
    assert "On 80 test rows" in page.inner_text("#quality + p")
    assert "weighted" in page.inner_text("#quality + p")
    assert "held-out rows, weighted" in page.inner_text(".matrix + figcaption")
    assert page.inner_text(".scores b") == f"{model['metrics']['test']['accuracy']:.1%}"


def test_26_classes_are_whole_on_a_phone_and_on_paper(client, page, show):
    kinds = np.arange(2_600) % 26
    show(client.train({"x": kinds // 2, "y": [chr(65 + k) for k in kinds]}, n_estimators=30))
    page.get_by_role("button", name="Fold all out or in").click()
    assert page.locator(".terms details:not([open])").count() == 0
    overflowing = "nodes => nodes.filter(node => node.scrollWidth > node.clientWidth + 1).length"
    assert page.locator(".matrix thead th").last.inner_text() == "Z"
    assert fits_the_window(page)
    assert page.eval_on_selector_all(".matrix td", overflowing) == 0
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    assert fits_the_window(page)
    assert page.eval_on_selector_all(".matrix td, .scroll", overflowing) == 0


def test_a_saved_report_is_whole_and_its_links_lead_back(server, client, shop, page, tmp_path):
    saved = tmp_path / "report.html"
    saved.write_bytes(client.http.get(shop["links"]["report"]).content)
    page.goto(saved.as_uri())
    assert page.locator("svg").count() > 6
    assert page.locator("#score").is_hidden()
    links = page.eval_on_selector_all("a", "links => links.map(a => a.getAttribute('href'))")
    for link in set(links):
        if link.startswith("#"):
            assert page.locator(link).count() == 1
        else:
            assert link.startswith(server.url)
            assert client.http.get(link).status_code == 200, link


def test_a_missing_model_is_a_page_and_strange_parameters_are_ignored(server, client, models, page):
    assert page.goto(f"{server.url}/models/<b>absent/report").status == 404
    assert "There is no model '<b>absent'" in page.inner_text(".lead")
    assert client.http.get("/models/absent/report").json()["status"] == 404
    report = client.http.get(models["amount"]["links"]["report"] + "?utm_source=mail")
    assert "RMSE" in report.text
    assert client.http.get("/?utm_source=mail").status_code == 200
