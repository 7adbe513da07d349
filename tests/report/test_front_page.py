"""From an empty server to a scored file, and a name's life."""

import csv
import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from service.report.call import Caller
from tests.client import PENGUINS, mixed_table
from tests.report.samples import fits_the_window
from tests.report.shell import call_in, run_call
from tests.servers import Server, eventually

KEY, READ_KEY = "a-key-that-must-never-be-printed", "a-key-that-reads"
REPORT = re.compile(r"/models/\w+/report$")
PATIENCE = 40_000


def scored(page, file):
    page.get_by_label("Table to score").set_input_files(file)
    with page.expect_download(timeout=PATIENCE) as download:
        page.get_by_role("button", name="Score and download").press("Enter")
    assert download.value.suggested_filename == "penguins-scored.csv"
    return list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))


def choose(page, file, target):
    page.set_input_files("#train [name=file]", file)
    page.get_by_label("Column to predict").select_option(target, timeout=PATIENCE)


def test_one_click_leads_from_an_empty_server_to_a_scored_file(page, tmp_path):
    with Server(tmp_path) as server:
        page.goto(server.url)
        assert "no models yet" in page.inner_text("main")
        page.get_by_role("button", name="Try the penguins example").dblclick()
        expect(page.get_by_role("progressbar")).to_be_visible()
        page.wait_for_url(REPORT, timeout=PATIENCE)
        assert page.inner_text("h1").split() == ["penguins", "version", "1", "live"]
        labels = [row["label"] for row in scored(page, PENGUINS)]
        assert (pd.read_csv(PENGUINS).species == labels).mean() > 0.98
        assert len(server.http.get("/jobs").json()["items"]) == 1


def test_the_same_with_keys_and_under_a_prefix(browser, tmp_path):
    settings = {"api_keys": KEY, "read_keys": READ_KEY, "root_path": "/ml"}
    signed_in = {"http_credentials": {"username": "", "password": KEY}}
    with Server(tmp_path, key=KEY, **settings) as server, browser.new_context(**signed_in) as tab:
        page = tab.new_page()
        page.goto(f"{server.url}/ml/")
        alert, key = page.get_by_role("alert"), page.get_by_label("API key")
        for wrong, refusal in (("wrong", "Enter a valid API key"), (READ_KEY, "may only read")):
            key.fill(wrong)
            page.click("#example")
            expect(alert).to_contain_text(refusal)
        key.fill(KEY)
        choose(page, PENGUINS, "sex")
        page.get_by_role("button", name="Train").click()
        page.wait_for_url(re.compile("/ml" + REPORT.pattern), timeout=PATIENCE)
        assert {row["label"] for row in scored(page, PENGUINS)} == {"female", "male"}
        assert KEY not in page.content()

        # What the browser sends by itself changes nothing, from this origin or from another.
        assert page.evaluate("fetch('/ml/train', {method: 'POST'}).then(r => r.status)") == 401
        foreign = {"Origin": "https://elsewhere.example"}
        assert server.http.post("/ml/train", headers=foreign).status_code == 403

        call = call_in(server.http.get("/ml/").text)
        assert run_call(call, tmp_path, STUMPBOOST_KEY=KEY)["version"] == 2


@pytest.mark.parametrize("writer", ["to_excel", "to_parquet"])
def test_the_targets_to_choose_from_are_the_server_s_reading(server, page, tmp_path, writer):
    file = tmp_path / f"Größe 2024.{'xlsx' if writer == 'to_excel' else 'parquet'}"
    getattr(pd.DataFrame({"<b>x</b>": [1, 2, 3], "好": list("aba")}), writer)(file, index=False)
    page.goto(server.url)
    choose(page, file, "好")
    assert page.locator("[name=target] option").all_inner_texts()[1:] == ["<b>x</b>", "好"]
    assert page.get_by_role("status").inner_text() == f"{file.name} has 2 columns."
    assert page.input_value("[name=name]") == "Gr-e-2024"


def test_a_refusal_stands_beside_the_form_until_it_is_mended(server, page):
    page.goto(server.url)
    choose(page, PENGUINS, "island")
    page.click("text=More options")
    page.fill("[name=options]", "ignore=<i>wings")
    page.press("[name=name]", "Enter")
    expect(page.get_by_role("alert")).to_contain_text("'<i>wings'", timeout=PATIENCE)
    page.fill("[name=options]", "ignore=sex\nn_estimators=3")
    page.get_by_role("button", name="Train").click()
    page.wait_for_url(REPORT, timeout=PATIENCE)
    assert {"ignore=sex", "n_estimators=3"} <= set(page.locator("dd code").all_inner_texts())


def test_a_job_that_waits_can_be_cancelled(page, tmp_path):
    with Server(tmp_path, "--no-worker") as server:
        page.goto(server.url)
        page.click("#example")
        expect(page.get_by_role("status")).to_have_text("Waiting for a worker…", timeout=PATIENCE)
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("alert")).to_have_text("Training was cancelled.")
        assert server.http.get("/jobs").json()["items"][0]["status"] == "cancelled"


def test_a_name_s_life(server, client, page):
    table = mixed_table()
    first, second = (client.train(table, name="life", pairs=0, seed=seed) for seed in (0, 1))
    client.http.put("/models/life/aliases/production", json={"version": 1}).raise_for_status()
    client.predict(first, table | {"debt": table["debt"] * 50})
    eventually(lambda: client.http.get("/models/life/drift").json()["rows"], pause=0.2)

    # The live version is there even though the page holds only the newest.
    for path in ("/?name=life&limit=1", first["links"]["report"]):
        page.goto(server.url + path)
        rows = page.locator(".versions tr").all_inner_texts()
        for row, model in zip(rows, (second, first), strict=True):
            assert row.startswith(f"life@{model['version']}")
            assert ("live" in row) == (model is first)
            assert f"{model['metrics']['held_out']['log_loss']:.3f}" in row
            assert f"baseline {model['metrics']['baseline']['log_loss']:.3f}" in row
        assert "production set to version 1" in " ".join(page.text_content(".history li").split())
        assert page.locator(".drift tbody th").first.inner_text().startswith("debt")
        assert "significant" in page.inner_text(".drift p")
        assert fits_the_window(page)
    page.click("text=life@2")
    expect(page.locator("h1")).to_contain_text("not live: version 1 is")
    page.goto(f"{server.url}/?name=life&limit=1")
    page.click("text=Older models")
    expect(page.locator(".versions a")).to_have_text(["life@1"])


def test_the_command_follows_a_proxy_but_no_forged_host(client):
    assert client.http.get("/examples/penguins.csv").content == PENGUINS.read_bytes()

    def call(**headers):
        return call_in(client.http.get("/?name=none", headers=headers).text)

    assert "curl https://127.0.0.1" in call(**{"X-Forwarded-Proto": "https, http"})
    assert Caller("file", "x'$(id)<b>", "", False).url("/") == "http://localhost:8000/"
