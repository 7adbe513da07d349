"""The OpenAPI document is true, and Swagger UI works from it with no internet."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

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


def test_swagger_examples_succeed_as_they_stand(fresh, browser):
    page, requested = browser.new_page(), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{fresh.url}/docs")
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".auth-container input").fill("secret")
    page.locator(".auth-btn-wrapper .authorize").click()
    page.locator(".auth-btn-wrapper .btn-done").click()

    def opened(name):
        block = page.locator(f"[id^='operations-'][id$='-{name}']")
        block.locator(".opblock-summary-control").click()
        return block

    def execute(block, path):
        with page.expect_response(lambda response: path in response.url) as caught:
            block.locator(".execute").click()
        assert caught.value.ok, caught.value.text()
        return json.loads(caught.value.text())

    train = opened("train")
    assert execute(train, "/train")["name"] == "exam"
    assert [p["label"] for p in execute(opened("predict"), "/predict")["predictions"]] == [
        True,
        False,
    ]
    assert execute(opened("evaluate"), "/evaluate")["accuracy"] > 0.9

    train.locator(".body-param-content-type select").select_option("multipart/form-data")
    train.locator("input[type=file]").set_input_files(PENGUINS)
    train.locator("tr[data-property-name=target] input[type=text]").fill("species")
    page.wait_for_timeout(500)  # Swagger UI takes in typed text after a pause.
    model = execute(train, "/train")
    assert (len(model["features"]), model["name"], model["warnings"]) == (6, None, [])
    assert model["metrics"]["held_out"]["accuracy"] > 0.95
    assert all(url.startswith((fresh.url, "data:")) for url in requested)
    page.close()
