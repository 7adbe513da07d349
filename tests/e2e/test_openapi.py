"""The OpenAPI document is true, and Swagger UI works from it with no internet."""

import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow.ipc
import pytest
from playwright.sync_api import expect

from tests.client import PENGUINS
from tests.servers import Server


@pytest.fixture
def fresh(tmp_path):
    with Server(tmp_path, key="secret", api_keys="secret") as server:
        yield server


def test_schemathesis_finds_no_crash_and_no_untrue_schema(fresh, tmp_path):
    operation = fresh.http.get("/openapi.json").json()["paths"]["/train"]["post"]
    example = operation["requestBody"]["content"]["application/json"]["example"]
    fresh.http.post("/train", json=example).raise_for_status()
    conformance = (
        f"{part}_conformance" for part in ("status_code", "content_type", "response_schema")
    )
    checks = ",".join(["not_a_server_error", *conformance])
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{fresh.url}/openapi.json"]
    command += [
        "--checks",
        checks,
        "--phases",
        "examples,fuzzing",
        "--max-examples",
        "25",
        "--seed",
        "0",
    ]
    command += ["--header", "Authorization: Bearer secret", "--suppress-health-check", "all"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout[-6000:]


class Swagger:
    """Swagger UI, signed in if the server has a key."""

    def __init__(self, page, server, key):
        self.page, self.requested = page, []
        page.on("request", lambda request: self.requested.append(request.url))
        page.emulate_media(reduced_motion="reduce")
        page.goto(f"{server.url}/docs")
        if key:
            page.get_by_role("button", name="Authorize").first.click()
            page.locator(".auth-container input").fill(key)
            page.locator(".auth-btn-wrapper .authorize").click()
            page.locator(".auth-btn-wrapper .btn-done").click()

    def toggle(self, name):
        block = self.page.locator(f"[id^='operations-'][id$='-{name}']")
        block.locator(".opblock-summary-control").dispatch_event("click")
        return block

    def execute(self, block):
        with self.page.expect_response(lambda r: r.request.resource_type == "fetch") as caught:
            block.locator(".execute").click()
        assert caught.value.ok, (caught.value.url, caught.value.text())
        return caught.value

    def download(self, block):
        self.execute(block)
        with self.page.expect_download() as download:
            block.get_by_text("Download file").click()
        return download.value.suggested_filename, download.value.path().read_bytes()

    def fill(self, block, name, text):
        row = f"tr[data-property-name={name}], tr[data-param-name={name}]"
        block.locator(row).locator("input[type=text]").fill(text)
        self.page.wait_for_timeout(500)  # Swagger UI takes in typed text after a pause.


# Swagger UI is slow, so all examples run once, and with no key only the first few.
@pytest.mark.parametrize(("key", "most"), [("secret", None), (None, 2)])
def test_every_example_and_download_works_from_the_top_down(browser, tmp_path, key, most):
    with Server(tmp_path, key=key, api_keys=key or "") as server, browser.new_page() as page:
        swagger = Swagger(page, server, key)
        page.wait_for_selector(".opblock")
        shown = page.eval_on_selector_all(".opblock", "blocks => blocks.map(block => block.id)")
        # A job's id cannot be known beforehand.
        names = [name.split("-")[-1] for name in shown if not name.endswith("_job")]
        assert names[:2] == ["train", "predict"]
        for name in names[:most]:
            block = swagger.toggle(name)
            answer = swagger.execute(block)
            if name == "predict":
                assert [row["label"] for row in answer.json()["predictions"]] == [True, False]
            if name.startswith("plot"):
                expect(block.locator(".live-responses-table img")).to_have_js_property(
                    "naturalWidth", 828
                )
            swagger.toggle(name)

        predict, export = swagger.toggle("predict"), swagger.toggle("export")
        readers = {
            "text/csv": ("predictions.csv", pd.read_csv),
            "application/vnd.apache.arrow.stream": ("predictions.arrows", read_arrow),
            "application/vnd.apache.parquet": ("predictions.parquet", pd.read_parquet),
        }
        for media_type, (name, read) in readers.items():
            predict.locator(".response-control-media-type select").first.select_option(media_type)
            found, data = swagger.download(predict)
            assert (found, list(read(io.BytesIO(data)).label)) == (name, [True, False])
        for form in ("onnx", "scorecard", "sql"):
            export.locator("tr[data-param-name=format] select").select_option(form)
            options = {"format": form}
            if form == "sql":
                swagger.fill(export, "table", options.setdefault("table", "students"))
            name, data = swagger.download(export)
            assert name.endswith(form.replace("scorecard", "csv"))
            assert data == server.http.get("/models/exam/export", params=options).content
        assert all(url.startswith((server.url, "data:", "blob:")) for url in swagger.requested)


def read_arrow(file):
    return pyarrow.ipc.open_stream(file).read_pandas()


def test_forms_lead_with_a_few_options_and_say_what_they_lack(server, browser, tmp_path):
    with browser.new_page() as page:
        swagger = Swagger(page, server, None)
        train, imports = swagger.toggle("train"), swagger.toggle("import_model")
        for block in (train, imports):
            block.locator(".body-param-content-type select").select_option("multipart/form-data")
        fields = train.locator("tr[data-property-name]:visible .parameter__name")
        expect(fields).to_contain_text(["file", "target", "name", "algorithm", "ignore"])
        expect(fields).to_have_count(5)
        train.get_by_label("Show all options").check()
        for _ in range(2):
            train.locator(".execute").click()
            expect(train.get_by_role("alert")).to_have_text("Choose a file. Fill in target.")
            train.locator("input[type=file]").set_input_files(PENGUINS)
            swagger.fill(train, "target", "species")
            swagger.fill(train, "n_estimators", "4")
            model = swagger.execute(train).json()
            assert (len(model["features"]), model["name"], model["n_stumps"]) == (6, None, 4)
            train.locator(".reset").click()

        imports.locator(".execute").click()
        expect(imports.get_by_role("alert")).to_have_text("Choose a file.")
        (document := tmp_path / "model.json").write_bytes(
            server.http.get(model["links"]["model"]).content
        )
        imports.locator("input[type=file]").set_input_files(document)
        assert swagger.execute(imports).json()["id"] == model["id"]


def test_errors_are_documented_by_status_and_in_words(server):
    paths = server.http.get("/openapi.json").json()["paths"]
    assert {"401", "409", "413", "422", "429"} <= set(paths["/train"]["post"]["responses"])
    assert "400" in paths["/v2/models/{ref}/infer"]["post"]["responses"]
    assert "A-Za-z" not in json.dumps(paths)
