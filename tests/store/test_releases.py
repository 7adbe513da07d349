"""What each release stored still opens, and predicts the same."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.servers import Process, Server, eventually

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASES = sorted(store.parent for store in FIXTURES.glob("*/stumpboost.db.gz"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def store(release, tmp_path):
    (tmp_path / "data").mkdir()
    file = tmp_path / "data" / "stumpboost.db"
    file.write_bytes(gzip.decompress((release / "stumpboost.db.gz").read_bytes()))
    return file


def assert_same_predictions(http, release):
    expected = json.loads((release / "expected.json").read_text())
    assert len(expected["predictions"]) >= 6
    for name, before in expected["predictions"].items():
        now = http.post("/predict", json=expected["table"] | {"model": name}).json()["predictions"]
        for old, new in zip(before, now, strict=True):
            # Sums are exact, but exp() may differ in its last bit from one machine to the next.
            chances = pytest.approx(old.pop("probabilities", {}), abs=1e-12)
            assert new.pop("probabilities", {}) == chances
            assert new == old


def test_documents_import(release, tmp_path):
    with Server(tmp_path, "--no-worker") as server:
        for file in set(release.glob("*.json")) - {release / "expected.json"}:
            assert server.http.post("/models", content=file.read_bytes()).status_code == 201
        assert_same_predictions(server.http, release)


def test_a_store_opens_with_its_aliases_versions_and_waiting_job(release, store, tmp_path):
    with Server(tmp_path) as server:
        assert_same_predictions(server.http, release)
        model_id = eventually(lambda: server.http.get("/jobs").json()["items"][0]["model_id"])
        assert server.http.get(f"/models/{model_id}").json()["version"] == 4


def test_a_store_from_a_newer_release_is_left_untouched(store, tmp_path):
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    before = store.read_bytes()
    with Process(tmp_path, "serve", "--port", "0") as server:
        assert server.process.wait(30) == 1
    assert "made by a newer stumpboost" in server.log.read_text()
    assert store.read_bytes() == before
