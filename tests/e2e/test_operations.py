"""Restarts, draining, outages, back-ups, metrics, and moving aliases under load."""

import json
import os
import resource
import signal
import sqlite3
import stat
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from tests.client import TEXTBOOK, Client, as_body, mixed_table
from tests.servers import COMMAND, Process, Server, eventually

ROW = {"x": [4]}


def test_a_model_survives_kill_9(tmp_path, store_settings):
    with Server(tmp_path, "--no-worker", **store_settings) as server:
        client = Client(server.http)
        model = client.train(TEXTBOOK, n_estimators=3)
        before = client.predict(model, TEXTBOOK)
        server.restart()
        assert repr(client.predict(model, TEXTBOOK)) == repr(before)


def test_a_hundred_alias_moves_under_load(tmp_path, store_settings):
    with (
        Server(tmp_path, "--no-worker", **store_settings) as one,
        Server(tmp_path, "--no-worker", **store_settings) as other,
        ThreadPoolExecutor(2) as pool,
    ):
        ids = [Client(one.http).train(TEXTBOOK, name="m", n_estimators=n)["id"] for n in (1, 3)]
        one.http.put("/models/m/aliases/production", json={"version": 1})
        stopping = threading.Event()

        def live(server):
            return Client(server.http).ok("/predict", ROW, model="m@production")["model_id"]

        def load(server):
            seen = {live(server)}
            while not stopping.is_set():
                seen.add(live(server))
            return seen

        loads = [pool.submit(load, server) for server in (one, other)]
        try:
            for move in range(100):
                one.http.put("/models/m/aliases/production", json={"version": move % 2 + 1})
                assert live(one) == ids[move % 2]
            eventually(lambda: live(other) == ids[1])
        finally:
            stopping.set()
        assert set.union(*(load.result() for load in loads)) == set(ids)


def test_sigterm_lets_a_waiting_request_and_a_job_finish(tmp_path):
    with Server(tmp_path) as server, ThreadPoolExecutor(1) as pool:
        client = Client(server.http)
        waiting = pool.submit(client.train, mixed_table(), n_estimators=5000)
        eventually(server.helpers)
        client.train(mixed_table(), n_estimators=5000, wait=False)
        eventually(lambda: "Job started" in server.log.read_text())
        # To the whole group, as systemd sends it.
        os.killpg(server.process.pid, signal.SIGTERM)
        assert waiting.result()["n_stumps"] == 5000
        assert server.process.wait(60) == 0
        assert "Job ended" in server.log.read_text()
    entries = map(json.loads, server.log.read_text().splitlines())
    # DBOS may remark on a busy machine, or on a job that it was handing out as it stopped.
    assert [e for e in entries if e["level"] != "info" and e["logger"] != "dbos"] == []


def test_a_signal_to_the_whole_group_stops_no_helper_that_is_about_to_start(tmp_path):
    with Server(tmp_path) as server:
        client = Client(server.http)
        model = client.train(TEXTBOOK, n_estimators=3)
        server.http.get(f"/models/{model['id']}/shapes").raise_for_status()
        template = server.family()[1]
        template.terminate()
        job = client.train(TEXTBOOK, n_estimators=3, wait=False)
        eventually(lambda: server.http.get(f"/jobs/{job['id']}").json()["model_id"])
        assert server.family()[1] == template
        assert template.status() != "zombie"


def test_a_job_that_outlasts_the_drain_goes_back_to_the_queue(tmp_path):
    with Server(tmp_path, drain_seconds=1, job_attempts=1) as server:
        Client(server.http).train(mixed_table(50_000), n_estimators=50_000, wait=False)
        eventually(lambda: "Job started" in server.log.read_text())
        server.process.terminate()
        assert server.process.wait(60) == 0
    with closing(sqlite3.connect(tmp_path / "data/stumpboost.db")) as store:
        assert store.execute("SELECT status, attempt FROM jobs").fetchall() == [("queued", 2)]


def test_a_model_is_loaded_and_scored_while_many_requests_wait_to_write(tmp_path):
    # More than asyncio has threads for.
    writers = min(32, os.cpu_count() + 4) + 1
    with Server(tmp_path, "--no-worker") as server, ThreadPoolExecutor(writers) as pool:
        client = Client(server.http)
        client.train(TEXTBOOK, name="m", n_estimators=3)
        with closing(sqlite3.connect(tmp_path / "data/stumpboost.db")) as store:
            store.execute("BEGIN IMMEDIATE")
            jobs = [pool.submit(client.train, TEXTBOOK, wait=False) for _ in range(writers)]
            eventually(lambda: len(server.files_holding(b'"rows":[[0,1]')) >= writers - 1)
            assert client.ok("/predict", ROW, model="m")["predictions"][0]["label"] == -1
        assert [job.result()["status"] for job in jobs] == ["queued"] * writers


def test_a_database_url_of_another_kind_is_refused_without_being_shown(tmp_path):
    with Process(tmp_path, "worker", database_url="mysql://me:secret@127.0.0.1:1/db") as worker:
        assert worker.process.wait(60) == 1
    assert "DATABASE_URL is not valid: it should be like postgresql://" in worker.log.read_text()
    assert "secret" not in worker.log.read_text()


def test_loaded_models_score_while_postgresql_is_down_or_frozen(tmp_path, postgres):
    with Server(tmp_path, database_url=postgres.new_database(), job_lease_seconds=1.5) as server:
        client = Client(server.http)
        client.train(TEXTBOOK, name="m", n_estimators=3)
        before = client.ok("/predict", ROW, model="m")
        job = client.train(mixed_table(), n_estimators=10_000, wait=False)
        eventually(lambda: "Job started" in server.log.read_text())
        postgres.stop()
        try:
            assert [server.http.get(path).status_code for path in ("/health", "/ready")] == [
                200,
                503,
            ]
            for wait in (True, False):
                assert "store" in client.refused("/train", TEXTBOOK, 503, target="y", wait=wait)
            assert client.ok("/predict", ROW, model="m") == before
            assert client.ok("/predict", b"x\n4\n", model="m") == before
        finally:
            postgres.start()
        eventually(lambda: server.http.get(f"/jobs/{job['id']}").json()["status"] == "succeeded")
        assert client.train(TEXTBOOK, name="m")["version"] == 2

        before = client.ok("/predict", ROW, model="m")
        with postgres.frozen():
            assert server.http.get("/ready").status_code == 503
            assert "store" in client.refused("/train", TEXTBOOK, 503, target="y", wait=False)
            assert client.ok("/predict", ROW, model="m") == before
        eventually(lambda: server.http.get("/ready").is_success)
        assert eventually(lambda: server.http.get("/models/m@1/drift").json()["rows"] == 3)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_disk_that_takes_no_more_loses_nothing(tmp_path):
    with Server(tmp_path, "--no-worker") as server:
        client = Client(server.http)
        model = client.train(TEXTBOOK, name="m", n_estimators=3)
        before = client.predict(model, TEXTBOOK)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (20_000, -1))
        assert "store" in client.refused("/train", TEXTBOOK, 503, target="y", n_estimators=3)
        for size in 3_000_000, 300_000:
            assert "disk space" in client.refused(
                "/train", b"0" * size, 503, target="y", wait=False
            )
        assert server.files_holding(b"0" * 1000) == []
        assert client.predict(model, TEXTBOOK) == before
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
        assert client.train(TEXTBOOK, name="m", n_estimators=3)["version"] == 2


def test_a_live_sqlite_store_is_backed_up_twice_and_restored_with_its_job(tmp_path):
    (copy := tmp_path / "restored/data").mkdir(parents=True)
    backup = [COMMAND, "backup", copy / "stumpboost.db"]
    with Server(tmp_path, "--no-worker") as server:
        subprocess.run(backup, env=server.env, check=True)
        model = Client(server.http).train(TEXTBOOK, n_estimators=3)
        job = Client(server.http).train(b"x,y\n1,private-a\n2,private-a\n", wait=False)
        subprocess.run(backup, env=server.env, check=True)
    assert [stat.S_IMODE(file.stat().st_mode) for file in copy.iterdir()] == [0o600]
    with Server(copy.parent, "--no-worker") as server:
        assert [p["label"] for p in Client(server.http).predict(model, TEXTBOOK)] == TEXTBOOK["y"]
        assert server.files_holding(b"1,private-a") == [job["id"]]


def test_a_live_postgresql_store_is_backed_up_and_restored(tmp_path, postgres):
    old, new = postgres.new_database(), postgres.new_database()
    with Server(tmp_path, "--no-worker", database_url=old) as server:
        job = Client(server.http).train(TEXTBOOK, n_estimators=3, name="m", wait=False)
        postgres.run("pg_dump", "--format=custom", "--file=backup.dump", old)
    postgres.run("pg_restore", "--no-owner", f"--dbname={new}", "backup.dump")
    with Server(tmp_path, database_url=new) as server:
        eventually(lambda: server.http.get(f"/jobs/{job['id']}").json()["model_id"])
        assert Client(server.http).ok("/predict", ROW, model="m")["predictions"][0]["label"] == -1


def test_metrics_add_up_over_several_processes(tmp_path):
    with Server(tmp_path, "--workers", "2") as server:
        job = Client(server.http).train(TEXTBOOK, n_estimators=3, wait=False)
        model = {"id": eventually(lambda: server.http.get(f"/jobs/{job['id']}").json()["model_id"])}
        for _ in range(20):
            body = as_body(TEXTBOOK) | {"model": model["id"]}
            httpx.post(
                f"{server.url}/predict", json=body, verify=False, trust_env=False
            ).raise_for_status()
        server.http.get("/models/callers-text")
        server.http.get("/callers-text")
        values = server.metrics()
        server.http.delete(f"/models/{model['id']}").raise_for_status()
        assert model["id"] not in server.http.get("/metrics").text
    assert values["stumpboost_rows_scored_total", model["id"]] == 200
    assert values["stumpboost_requests_total", "/predict", "200", "POST"] == 20
    assert values["stumpboost_jobs", "queued"] == 0
    assert "callers-text" not in str(values)


def test_scoring_json_loads_no_heavy_library(tmp_path):
    with Server(tmp_path, "--no-worker") as server:
        client = Client(server.http)
        model = client.train(mixed_table(), n_estimators=5)
        client.predict(model, mixed_table(10), explain=True)
        loaded = " ".join(region.path for region in server.family()[0].memory_maps())
    assert "numpy" in loaded
    assert [name for name in ("pandas", "pyarrow", "matplotlib", "onnx") if name in loaded] == []
