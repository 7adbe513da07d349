"""Keys, hosts and origins."""

import json
import re
import stat
import subprocess

import httpx
import pytest

from service.runtime.keys import with_keys
from service.settings import Settings
from tests.client import TEXTBOOK, Client, as_body
from tests.servers import COMMAND, Process, Server, eventually

FRIEND = "https://app.example"


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    keys = {
        "api_keys": "write-secret, other",
        "read_keys": "read-secret",
        "allowed_origins": FRIEND,
    }
    with Server(tmp_path_factory.mktemp("locked"), key="write-secret", **keys) as server:
        Client(server.http).train(TEXTBOOK, name="m", n_estimators=3)
        yield server


def ask(server, method, path, key=None, **request):
    headers = request.pop("headers", {}) | ({"Authorization": f"Bearer {key}"} if key else {})
    return httpx.request(method, server.url + path, headers=headers, trust_env=False, **request)


def test_every_route_needs_a_key_but_probes_and_docs(locked):
    paths = locked.http.get("/openapi.json").json()["paths"]
    answered = {
        path
        for path, operations in paths.items()
        for method in operations
        if ask(locked, method, path, key="wrong").status_code != 401
    }
    assert answered == {"/health", "/ready", "/v2/health/live", "/v2/health/ready"}
    assert ask(locked, "GET", "/docs").status_code == 200


def test_a_read_key_reads_and_scores_but_changes_nothing(locked):
    table = as_body(TEXTBOOK)
    for path in ("/predict?model=m", "/models/m/evaluate", "/models/m/drift"):
        assert ask(locked, "POST", path, "read-secret", json=table).status_code == 200
    writes = ["POST /train", "POST /models", "DELETE /models/m@1", "DELETE /jobs/1"]
    for write in (*writes, "PUT /models/m/aliases/a", "DELETE /models/m/aliases/a"):
        assert ask(locked, *write.split(), "read-secret").status_code == 403


def test_basic_credentials_work_for_get_alone(locked):
    assert ask(locked, "GET", "/models/m", auth=("anyone", "read-secret")).status_code == 200
    assert ask(locked, "DELETE", "/models/m@1", auth=("", "write-secret")).status_code == 401


def test_only_a_full_key_sees_the_cell_that_failed_a_job(locked):
    table = {"x": [1, 2, 3], "y": [1.5, "private", 2.5]}
    path = "/jobs/" + Client(locked.http).train(table, task="regression", wait=False)["id"]
    assert "private" in eventually(lambda: locked.http.get(path).json()["error"])
    for answer in (ask(locked, "GET", listing, "read-secret") for listing in (path, "/jobs")):
        assert "a full key" in answer.text and "private" not in answer.text


def test_chromium_asks_for_the_password_on_a_page_and_not_in_a_script(locked, browser):
    page, challenged = browser.new_page(), []
    devtools = page.context.new_cdp_session(page)

    def sign_in(event):
        challenged.append(event["request"]["url"])
        reply = {"response": "ProvideCredentials", "username": "", "password": "read-secret"}
        answer = {"requestId": event["requestId"], "authChallengeResponse": reply}
        devtools.send("Fetch.continueWithAuth", answer)

    def go_on(event):
        devtools.send("Fetch.continueRequest", {"requestId": event["requestId"]})

    # This event stands for the dialog that a user would see.
    devtools.on("Fetch.authRequired", sign_in)
    devtools.on("Fetch.requestPaused", go_on)
    devtools.send("Fetch.enable", {"handleAuthRequests": True})
    page.goto(f"{locked.url}/health")
    assert page.evaluate("fetch('/models').then(answer => answer.status)") == 401
    assert page.goto(locked.url).status == 200
    assert challenged == [f"{locked.url}/"]


def test_a_listed_origin_is_let_in(locked):
    preflight = {"Origin": FRIEND, "Access-Control-Request-Method": "POST"}
    assert ask(locked, "OPTIONS", "/predict", headers=preflight).status_code == 200
    answer = locked.http.get("/models", headers={"Origin": FRIEND})
    assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (200, FRIEND)
    assert (
        locked.http.get("/models", headers={"Origin": "https://other.example"}).status_code == 403
    )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
    ],
)
def test_with_no_keys_only_this_machines_own_pages_get_in(server, headers, status):
    assert server.http.get("/models", headers=headers).status_code == status


def test_beyond_loopback_a_key_is_made_once_for_its_owner(tmp_path):
    settings = Settings(host="0.0.0.0", data_dir=tmp_path)
    (key,) = with_keys(settings).api_keys
    assert with_keys(settings).api_keys == [key]
    assert stat.S_IMODE((tmp_path / "api-key").stat().st_mode) == 0o600
    env = Process(tmp_path, "key", data_dir=tmp_path).env
    assert subprocess.check_output([COMMAND, "key"], env=env, text=True).strip() == key
    assert with_keys(settings.model_copy(update={"allow_open": True})).api_keys == []


def test_replicas_beyond_loopback_need_keys_to_be_set():
    with pytest.raises(Exception, match="STUMPBOOST_API_KEYS"):
        with_keys(Settings(host="0.0.0.0", database_url="postgresql://db/models"))


def test_no_key_or_cell_reaches_the_log(locked):
    Client(locked.http).refused("/predict", {"x": ["cell-secret"]}, model="m")
    locked.http.get("/models/path-secret?key=query-secret", headers={"X-Request-ID": "last-one"})
    eventually(lambda: '"request_id":"last-one"' in locked.log.read_text())
    assert "secret" not in locked.log.read_text()


def test_the_log_names_the_model_that_answered(locked):
    answer = Client(locked.http).ok(
        "/predict", TEXTBOOK, model="m", headers={"X-Request-ID": "who"}
    )
    (line,) = eventually(lambda: re.findall('.*"request_id":"who".*', locked.log.read_text()))
    assert json.loads(line)["model_id"] == answer["model_id"]
