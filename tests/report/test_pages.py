import pytest

from tests.client import PENGUINS, TEXTBOOK, Client
from tests.report.samples import NAMES, hostile_table
from tests.report.shell import call_in, run_call
from tests.servers import Server

KEY = "a-key-that-must-never-be-printed"


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 375, "height": 700}) as context:
        yield context.new_page()


def test_a_hostile_report_is_inert_and_its_call_works(server, client, page, tmp_path):
    model = client.train(hostile_table(), n_estimators=30)
    requests, messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    answer = page.goto(server.url + model["links"]["report"])

    assert [url for url in requests if not url.startswith("data:")] == [answer.url]
    assert messages == []
    policy = answer.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert page.locator("script, img").count() == 0
    assert set(NAMES[:3]) <= set(page.locator("svg text").all_text_contents())
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    scored = run_call(page.inner_text("#call"), tmp_path)
    assert (scored["model_id"], scored["warnings"]) == (model["id"], [])
    assert list(tmp_path.iterdir()) == []


def test_the_report_shows_the_stored_figures(server, client, models, page):
    model = client.document(models["two"])
    page.goto(f"{server.url}/models/{model['id']}/report")
    held_out = model["metrics"]["held_out"]
    assert page.locator(".scores b").all_inner_texts() == [
        f"{held_out['accuracy']:.1%}",
        f"{held_out['auc']:.3f}",
        f"{held_out['log_loss']:.3f}",
    ]
    counts = [int(cell.split()[0]) for cell in page.locator(".matrix td").all_inner_texts()]
    assert [counts[:2], counts[2:]] == model["diagnostics"]["confusion_matrix"]
    titles = {"Calibration", "Learning curve", "Importance", "age", "debt", "city"}
    assert titles <= set(page.locator("svg text").all_text_contents())


def test_a_regression_report_has_no_classes(client, models, tmp_path):
    report = client.http.get(models["amount"]["links"]["report"]).text
    assert "RMSE" in report
    assert "Confusion matrix" not in report
    assert "value" in run_call(call_in(report), tmp_path)["predictions"][0]


def test_the_front_page_leads_to_reports(server, client, page):
    older, newer = (client.train(TEXTBOOK, n_estimators=1, name="front") for _ in range(2))
    page.goto(f"{server.url}/?limit=1")
    assert page.inner_text("td a") == f"front@{newer['version']}"
    assert page.locator("a[href='/docs']").count() > 0
    page.click("text=Older models")
    page.click(f"text=front@{older['version']}")
    page.wait_for_url(server.url + older["links"]["report"])
    assert older["id"] in page.inner_text("dl")


def test_pages_refuse_what_they_do_not_know(client):
    assert client.http.get("/models/absent/report").status_code == 404
    assert "did you mean 'limit'" in client.http.get("/?limt=1").json()["detail"]
    assert client.http.get("/models/absent/report?x=1").status_code == 422


def test_calls_suit_a_server_with_keys(tmp_path):
    with Server(tmp_path, key=KEY, api_keys=KEY) as server:
        empty = server.http.get("/").text
        assert "no models yet" in empty
        assert KEY not in empty
        model = run_call(call_in(empty), PENGUINS.parents[1], STUMPBOOST_KEY=KEY)
        assert Client(server.http).document(model)["target"] == "species"

        def call(**headers):
            return call_in(server.http.get("/", headers=headers).text)

        proxied = call(Host="models.example:8443", **{"X-Forwarded-Proto": "https, http"})
        assert proxied.startswith("curl https://models.example:8443/train ")
        forged = call(Host="x'$(id)<b>", **{"X-Forwarded-Proto": "file"})
        assert forged.startswith("curl http://localhost:8000/train ")
