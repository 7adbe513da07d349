"""Ordinary clients, proxies and databases, each the real program."""

import html
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urljoin

import httpx
import pytest

from core.errors import StumpboostError
from service.settings import Settings
from service.store.database import Database
from service.store.setup import set_up
from tests.client import TEXTBOOK, Client, as_body
from tests.conftest import program
from tests.postgres import execute
from tests.servers import Process, Server, eventually, free_port, listening

TRAINING = json.dumps(as_body(TEXTBOOK) | {"target": "y", "name": "offered", "n_estimators": 3})


def test_javas_client_is_answered_though_it_offers_http2(server):
    calls = [f"{server.url}/train", TRAINING, f"{server.url}/predict?model=offered", "x\n4\n"]
    command = [program("java"), "-XX:TieredStopAtLevel=1", Path(__file__).with_name("Post.java")]
    model, scored = map(json.loads, subprocess.check_output([*command, *calls]).splitlines())
    assert (scored["model_id"], scored["predictions"][0]["label"]) == (model["id"], -1)


@pytest.mark.parametrize(
    "header", ["Accept: */*", "Transfer-Encoding: chunked", "Connection: close"]
)
def test_curl_is_answered_though_it_offers_http2(server, header):
    curl = [program("curl"), "-s", "--noproxy", "*", "--http2", "-H", header, "-d", TRAINING]
    assert json.loads(subprocess.check_output([*curl, f"{server.url}/train"]))["n_stumps"] == 3


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("/models", {"GET", "HEAD", "POST"}),
        ("/models/m", {"GET", "HEAD", "DELETE"}),
        ("/models/m/aliases/a", {"PUT", "DELETE"}),
        ("/predict", {"POST"}),
    ],
)
def test_a_405_lists_every_method_of_its_path(server, path, allowed):
    answer = server.http.patch(path)
    assert (answer.status_code, set(answer.headers["allow"].split(", "))) == (405, allowed)


def test_head_is_get_without_the_body(server):
    head, get = server.http.head("/health"), server.http.get("/health")
    assert (head.content, head.headers["content-length"]) == (b"", str(len(get.content)))


def test_the_port_that_kubernetes_sets_for_a_service_is_ignored(monkeypatch):
    monkeypatch.setenv("STUMPBOOST_PORT", "tcp://127.0.0.1:80")
    assert Settings.from_environment().port == 8000


def test_links_follow_the_root_path_behind_caddy(tmp_path):
    caddy, port = program("caddy"), free_port()
    with Server(tmp_path, root_path="ml/boost/") as server:
        (tmp_path / "Caddyfile").write_text(
            f"{{\nadmin off\n}}\n:{port} {{\nbind 127.0.0.1\n"
            f"handle_path /ml/boost/* {{\nreverse_proxy {server.url}\n}}\nrespond 410\n}}\n"
        )
        home = {name: str(tmp_path) for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME")}
        with (
            listening(port, [caddy, "run"], cwd=tmp_path, env=os.environ | home),
            httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http,
        ):
            job = http.post("/ml/boost/train?wait=false", content=TRAINING).headers["location"]
            eventually(lambda: http.get(job).json()["model_id"])
            made = http.post("/ml/boost/train", content=TRAINING)
            links = {made.headers["location"], *made.json()["links"].values()}
            links.add(http.get("/ml/boost/models?limit=1").json()["next"])
            for page in "/ml/boost/", "/ml/boost/docs", made.json()["links"]["report"]:
                text = http.get(page).raise_for_status().text
                found = re.findall(r'(?:href=|src=|url: )"([^"#:]+)"', text)
                links |= {urljoin(page, html.unescape(link)) for link in found}
            assert "/ml/boost/openapi.json" in links
            assert [link for link in links if not http.get(link).is_success] == []
            assert http.get("/ml/boost/openapi.json").json()["servers"] == [{"url": "/ml/boost"}]
        # A proxy may also leave the prefix on.
        assert "error" in server.http.get("/ml/boost/v2/models/absent").json()


def test_pgbouncer_before_a_database_that_repeats_reads(tmp_path, postgres):
    direct = postgres.new_database()
    isolation = "SET default_transaction_isolation = 'repeatable read'"
    execute(direct, f"ALTER DATABASE {direct.rpartition('/')[2]} {isolation}")
    with ExitStack() as stack, ThreadPoolExecutor(6) as pool:
        url = stack.enter_context(postgres.pooled(program("pgbouncer"), direct))
        # Several sessions from the start, for transactions to be handed between.
        list(pool.map(execute, [url] * 6, ["SELECT pg_sleep(0.2)"] * 6))
        servers = [Server(tmp_path / name, database_url=url) for name in "ab"]
        list(pool.map(stack.enter_context, servers))

        def promote(turn):
            http = servers[turn % 2].http
            version = Client(http).train(TEXTBOOK, name="m", n_estimators=3)["version"]
            http.put("/models/m/aliases/production", json={"version": version}).raise_for_status()
            return version

        assert sorted(pool.map(promote, range(30))) == list(range(1, 31))
        job = Client(servers[0].http).train(TEXTBOOK, n_estimators=3, wait=False)
        assert eventually(lambda: servers[1].http.get(f"/jobs/{job['id']}").json()["model_id"])


def test_a_role_that_cannot_create_a_schema_is_told_the_way_out(tmp_path, postgres):
    url = postgres.new_database()
    execute(url, "CREATE ROLE modest LOGIN; GRANT CREATE ON SCHEMA public TO modest")
    modest = url.replace("postgres@", "modest@")
    with Process(tmp_path, "serve", "--port", "0", database_url=modest) as refused:
        assert refused.process.wait(60) == 1
    assert "own a schema named dbos" in refused.log.read_text()
    execute(url, "CREATE SCHEMA dbos AUTHORIZATION modest")
    with Server(tmp_path, database_url=modest) as server:
        job = Client(server.http).train(TEXTBOOK, n_estimators=3, wait=False)
        assert eventually(lambda: server.http.get(f"/jobs/{job['id']}").json()["model_id"])


def test_another_programs_tables_are_named_and_a_schema_of_our_own_avoids_them(postgres):
    def open_store(url):
        settings = Settings(database_url=url)
        database = Database(settings)
        try:
            set_up(database, settings)
        finally:
            database.engine.dispose()

    url = postgres.new_database()
    execute(url, "CREATE TABLE alembic_version AS SELECT 'ae1027a6acf' AS version_num")
    with pytest.raises(StumpboostError, match="another program's table 'alembic_version'"):
        open_store(url)
    execute(url, "CREATE SCHEMA stumpboost")
    open_store(f"{url}?options=-csearch_path=stumpboost")
    assert execute(url, "SELECT * FROM alembic_version") == [("ae1027a6acf",)]
    assert execute(url, "SELECT count(*) FROM stumpboost.models") == [(0,)]
