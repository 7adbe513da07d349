"""Jobs, with real worker processes, and what kill -9 does to them."""

import random
import sqlite3
import stat
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import httpx
import psutil

from tests.client import TEXTBOOK, Client, as_body, mixed_table
from tests.servers import Process, Server, eventually

ENDLESS = {"algorithm": "adaboost", "n_estimators": 50_000, "wait": False}
BRISK = {"job_lease_seconds": 1.5, "job_attempts": 100}


def job_when(server, job, condition):
    return eventually(
        lambda: condition(found := server.http.get(f"/jobs/{job['id']}").json()) and found
    )


def ended(job):
    return job["status"] not in ("queued", "running")


def workflows(server):
    with closing(sqlite3.connect(server.folder / "data/stumpboost.db")) as database:
        return database.execute("SELECT workflow_uuid, status FROM workflow_status").fetchall()


def test_a_job_gives_the_model_that_waiting_gives(server, client):
    table = mixed_table()
    response = client.send("/train", table, target="y", wait=False)
    assert (response.status_code, response.headers["location"]) == (
        202,
        f"/jobs/{response.json()['id']}",
    )
    job = job_when(server, response.json(), ended)
    assert (job["status"], job["progress"]) == ("succeeded", 1)
    assert client.scores({"id": job["model_id"]}, table) == client.scores(
        client.train(table), table
    )
    assert server.http.get("/jobs?limit=1").json()["items"] == [job]


def test_a_job_fails_with_its_cause_and_a_waiting_request_hears_it(server, client):
    job = job_when(server, client.train(TEXTBOOK, target="z", wait=False), ended)
    assert job["status"] == "failed"
    assert job["error"] == client.refused("/train", TEXTBOOK, target="z", n_estimators=5000)


def test_cancelling_frees_the_worker_and_stores_nothing(server, client):
    job = client.train(mixed_table(20_000), name="cancelled", **ENDLESS)
    job_when(server, job, lambda job: job["progress"] > 0)
    assert server.http.delete(f"/jobs/{job['id']}").json()["status"] == "cancelled"
    assert job_when(server, client.train(TEXTBOOK, wait=False), ended)["status"] == "succeeded"
    assert server.http.get("/models/cancelled").status_code == 404


def test_a_job_leaves_none_of_its_rows_in_the_data_folder(server, client):
    # Past 1 MiB, so that it is spooled.
    table = b"x,ssn,y\n" + b"".join(
        b"%d,private-%030d,%d\n" % (row % 9, row, row % 9 > 4) for row in range(30_000)
    )
    ahead = client.train(mixed_table(20_000), **ENDLESS)
    cancelled, failing, passing = (
        client.train(table, target=target, ignore="ssn", n_estimators=2, wait=False)
        for target in "yzy"
    )
    uploads = server.folder / "data/stumpboost.db-uploads"
    assert set(server.files_holding(b"private-")) == {
        j["id"] for j in (cancelled, failing, passing)
    }
    assert stat.S_IMODE((uploads / passing["id"]).stat().st_mode) == 0o600
    for job in cancelled, ahead:
        server.http.delete(f"/jobs/{job['id']}").raise_for_status()
    endings = [job_when(server, job, ended)["status"] for job in (cancelled, failing, passing)]
    assert endings == ["cancelled", "failed", "succeeded"]
    assert eventually(lambda: not any(uploads.iterdir()))
    assert server.files_holding(b"private-") == []


def test_training_keeps_most_of_an_ordinary_share_of_a_busy_machine(server, client):
    job = client.train(mixed_table(20_000), **ENDLESS)
    job_when(server, job, lambda job: job["status"] == "running")
    # Each step of niceness takes a fifth off a process's weight.
    assert 0 < eventually(server.helpers)[-1].nice() - server.family()[0].nice() <= 3
    server.http.delete(f"/jobs/{job['id']}").raise_for_status()


def test_a_full_queue_says_when_to_come_back(tmp_path):
    with Server(tmp_path, "--no-worker", max_queued_jobs=1) as server:
        first, second = (
            Client(server.http).send("/train", TEXTBOOK, target="y", wait=False) for _ in "12"
        )
        assert (first.status_code, second.status_code, second.headers["retry-after"]) == (
            202,
            429,
            "5",
        )


def test_twenty_kills_lose_and_double_nothing(tmp_path):
    chance, body = random.Random(0), as_body(mixed_table(300)) | {"target": "y"}
    jobs, models, stopping = {}, {}, threading.Event()

    def keep_training(server):
        for number in range(10_000):
            wait, name = number % 2 == 0, f"m{number}"
            with suppress(httpx.TransportError):
                options = {"name": name, "wait": wait, "n_estimators": 3 if wait else 600}
                table = as_body(TEXTBOOK) if wait else {}
                if (answer := server.http.post("/train", json=body | options | table)).is_success:
                    (models if wait else jobs)[name] = answer.json()
            if stopping.wait(0.1):
                return

    with Server(tmp_path, max_queued_jobs=8, **BRISK) as server, ThreadPoolExecutor(1) as pool:
        training = pool.submit(keep_training, server)
        try:
            for kill in range(20):
                helpers = eventually(server.helpers)
                time.sleep(chance.uniform(0, 0.4))
                if kill % 4 == 3:
                    server.restart()
                    continue
                with suppress(psutil.NoSuchProcess):
                    chance.choice(helpers).kill()
        finally:
            stopping.set()
        training.result()
        for job in server.http.get("/jobs?limit=1000").json()["items"]:
            assert job_when(server, job, ended)["status"] == "succeeded"
        stored = server.http.get("/models?limit=1000").json()["items"]
        ids = {model["name"]: model["id"] for model in stored}
        assert jobs and models and max(Counter(model["name"] for model in stored).values()) == 1
        assert all(ids[name] == model["id"] for name, model in models.items())
        assert all(
            ids[name] == job_when(server, job, ended)["model_id"] for name, job in jobs.items()
        )
        uploads = server.folder / "data/stumpboost.db-uploads"
        assert eventually(lambda: not workflows(server))
        # A kill between saving a table and making its job leaves a file for a few minutes.
        made = {job["id"] for job in server.http.get("/jobs?limit=1000").json()["items"]}
        assert eventually(lambda: not made & {file.name for file in uploads.iterdir()})


def test_children_end_with_a_killed_server(tmp_path):
    with Server(tmp_path) as server:
        Client(server.http).train(TEXTBOOK)
        children = server.family()[1:]
        server.process.kill()
        assert len(children) > 1
        assert eventually(
            lambda: not any(c.is_running() and c.status() != "zombie" for c in children)
        )


def test_two_replicas_and_two_workers_on_postgresql(tmp_path, postgres):
    shared = {"database_url": postgres.new_database(), **BRISK}
    servers = [Server(tmp_path / name, "--no-worker", **shared) for name in "ab"]
    workers = [Process(tmp_path / name, "worker", **shared) for name in "cd"]
    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        list(pool.map(stack.enter_context, workers + servers))
        one, other = (Client(server.http) for server in servers)
        table = mixed_table(2000)
        job = one.train(table, name="m", n_estimators=5000, wait=False)
        (busy,) = eventually(lambda: [w for w in workers if "Job started" in w.log.read_text()])
        busy.kill()
        job = job_when(servers[1], job, ended)
        assert (job["status"], job["attempt"]) == ("succeeded", 2)
        model = {"id": job["model_id"]}
        assert other.scores(model, table) == one.scores(model, table)

        one.http.delete("/models/m@1").raise_for_status()
        assert eventually(lambda: other.send("/predict", table, model="m").status_code == 404)
