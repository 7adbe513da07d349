"""What each release stored still opens, and predicts the same."""

import gzip
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from core.model.document import FORMAT_VERSION
from service.settings import Settings
from service.store.database import Database
from tests.servers import Process, Server, eventually

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASES = sorted(store.parent for store in FIXTURES.glob("*/stumpboost.db.gz"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def store(release, tmp_path):
    return unpacked(release, tmp_path)


def unpacked(release, tmp_path):
    (tmp_path / "data").mkdir()
    file = tmp_path / "data" / "stumpboost.db"
    file.write_bytes(gzip.decompress((release / "stumpboost.db.gz").read_bytes()))
    return file


def assert_same_predictions(http, release):
    expected = json.loads((release / "expected.json").read_text())
    assert len(expected["predictions"]) >= 6
    for name, before in expected["predictions"].items():
        asked = expected["table"] | {"model": name}
        now = http.post("/predict", json=asked).json()["predictions"]
        if http.get(f"/models/{name}").json()["pairs"]:
            # What a pair leaves to an unseen value is solved for, to a machine's own last bits.
            assert now.pop()["score"] == pytest.approx(before.pop()["score"], abs=1e-9)
        for old, new in zip(before, now, strict=True):
            # Sums are exact, but exp() may differ in its last bit from one machine to the next.
            chances = pytest.approx(old.pop("probabilities", {}), abs=1e-12)
            assert new.pop("probabilities", {}) == chances
            assert new.pop("value", 0) == pytest.approx(old.pop("value", 0), rel=1e-14)
            assert {key: new[key] for key in old} == old


def assert_same_explanations(http, release):
    table = json.loads((release / "expected.json").read_text())["table"]
    file = Path(__file__).with_name(f"explanations-{release.name}.json")
    for name, before in json.loads(file.read_text()).items() if file.exists() else ():
        answer = http.post("/predict", json=table | {"model": name, "explain": True}).json()
        for old, new in zip(before, answer["predictions"], strict=True):
            assert {key: new[key] for key in old} == old


def documents(release):
    return sorted(set(release.glob("*.json")) - {release / "expected.json"})


def test_documents_import(release, tmp_path):
    with Server(tmp_path, "--no-worker") as server:
        for file in documents(release):
            assert server.http.post("/models", content=file.read_bytes()).status_code == 201
        assert_same_predictions(server.http, release)
        assert_same_explanations(server.http, release)


def test_a_store_opens_with_its_aliases_versions_and_waiting_job(release, store, tmp_path):
    with Server(tmp_path) as server:
        assert_same_predictions(server.http, release)
        model_id = eventually(lambda: server.http.get("/jobs").json()["items"][0]["model_id"])
        assert server.http.get(f"/models/{model_id}").json()["version"] == 4
        listed = {item["id"]: item for item in server.http.get("/models").json()["items"]}
        for file in documents(release):
            again = server.http.post("/models", content=file.read_bytes())
            assert again.status_code == 200
            document = server.http.get(again.headers["location"])
            assert document.json()["format_version"] == FORMAT_VERSION
            assert listed[again.json()["id"]].keys() - {"aliases"} == again.json().keys() - {
                "links"
            }
            assert server.http.post("/models", content=document.content).status_code == 200
        events = server.http.get("/models/adaboost-two/history").json()["items"]
        assert {1, 2, 4} <= {event["version"] for event in events if event["action"] == "created"}


def test_a_postgresql_store_of_0_1_0_opens_with_its_waiting_job(postgres, tmp_path):
    release, url = FIXTURES / "0.1.0", postgres.new_database()
    old = sa.create_engine(f"sqlite:///{unpacked(release, tmp_path)}", poolclass=sa.NullPool)
    database, tables = Database(Settings(database_url=url)), sa.MetaData()
    with old.connect() as source, database.transaction() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "service.store:migrations")
        command.upgrade(config, "0001")
        tables.reflect(connection, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            rows = source.execute(sa.select(table)).mappings().all()
            connection.execute(table.insert(), rows)
        connection.exec_driver_sql("SELECT setval('models_seq_seq', max(seq)) FROM models")
    database.engine.dispose()
    with Server(tmp_path, database_url=url, job_lease_seconds=1.5) as server:
        model_id = eventually(lambda: server.http.get("/jobs").json()["items"][0]["model_id"])
        assert server.http.get(f"/models/{model_id}").json()["version"] == 4
        assert_same_predictions(server.http, release)


def test_an_upgrade_scrubs_the_uploads_that_0_1_0_left_in_its_file_and_log(tmp_path):
    file = unpacked(FIXTURES / "0.1.0", tmp_path)
    # As in 0.1.0, where a job's chunks were deleted, and the log was left by a kill.
    leak = """if 1:
        import os, sqlite3, sys
        store = sqlite3.connect(sys.argv[1], isolation_level=None)
        store.execute("PRAGMA journal_mode = WAL")
        store.execute("PRAGMA secure_delete = FAST")
        for job_id in "ended", "orphaned":
            store.execute("INSERT INTO uploads VALUES (?, 0, 0, ?)", [job_id, b"private" * 90_000])
        store.execute("DELETE FROM uploads WHERE job_id = 'ended'")
        os._exit(0)
    """
    subprocess.run([sys.executable, "-c", leak, file], check=True)
    server = Server(tmp_path, "--no-worker")
    assert server.files_holding(b"private")
    with server:
        assert server.files_holding(b"private") == []
        (job,) = server.http.get("/jobs").json()["items"]
        assert server.files_holding(b'"rows":[[') == [job["id"]]


def test_a_store_from_a_newer_release_is_left_untouched(store, tmp_path):
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    before = store.read_bytes()
    with Process(tmp_path, "serve", "--port", "0") as server:
        assert server.process.wait(30) == 1
    assert "made by a newer stumpboost" in server.log.read_text()
    assert store.read_bytes() == before
