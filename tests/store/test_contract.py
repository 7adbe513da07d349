"""What the store promises, on SQLite and on PostgreSQL alike."""

import math
import sqlite3
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import product

import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from core.errors import (
    BusyError,
    ConflictError,
    InvalidInputError,
    NotFoundError,
    StumpboostError,
    UnavailableError,
)
from core.fit.dataset import Column, Dataset
from core.fit.train import train
from core.model.recipe import Recipe
from service.actions.context import Context
from service.actions.registry import Registry
from service.jobs.recovery import expire_jobs, recover_jobs
from service.options.aliases import AliasOptions
from service.settings import Settings
from service.store import schema
from service.store.backup import back_up
from service.store.documents import read_document
from service.store.live import KEPT_HOURS, LiveCounts
from service.store.setup import set_up
from service.store.uploads import uploads_for
from tests.servers import eventually

DATA = Dataset([Column("x\0好", np.arange(4.0))], "y", np.array([0, 0, 1, 1]), [False, True])
MODEL = train(DATA, Recipe(n_estimators=1)).model


def fresh(name=None):
    return MODEL.model_copy(update={"id": uuid.uuid4().hex, "name": name})


@pytest.fixture
def context(tmp_path, store_settings):
    brief = {"job_lease_seconds": 1e-9, "job_patience_seconds": 1e-9, "job_attempts": 2}
    context = Context(Settings(data_dir=tmp_path, max_queued_jobs=2, **brief, **store_settings))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: set_up(context.database, context.settings), range(4)))
    yield context
    context.database.engine.dispose()


def add_job(context, body=b"x,y\n", enqueue=lambda *_: None):
    return context.jobs.add(uuid.uuid4().hex, "{}", body, enqueue)


def uploads(context):
    return set(uploads_for(context.database).ages())


def test_migrations_build_the_declared_schema(context):
    # In SQLite, the tables of DBOS lie beside ours.
    ours = {"include_name": lambda name, kind, _: kind != "table" or name in schema.metadata.tables}
    with context.database.transaction() as connection:
        migrated = MigrationContext.configure(connection, opts=ours)
        assert compare_metadata(migrated, schema.metadata) == []


def test_a_store_from_a_newer_release_is_refused(context):
    with context.database.transaction() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StumpboostError, match="newer stumpboost"):
        set_up(context.database, context.settings)


def test_a_model_comes_back_as_it_went_in(context):
    model, new = context.models.add(fresh("m"))
    assert new and read_document(context.models.document("m@1")) == model
    assert context.models.add(model) == (model, False)
    with pytest.raises(ConflictError):
        context.models.add(model.model_copy(update={"target": "z"}))


def test_versions_are_consecutive_under_concurrency_and_never_reused(context):
    with ThreadPoolExecutor(8) as pool:
        stored = list(pool.map(lambda _: context.models.add(fresh("m"))[0], range(24)))
    assert sorted(model.version for model in stored) == list(range(1, 25))
    for version in range(1, 25):
        context.models.delete(f"m@{version}")
    assert context.models.add(fresh("m"))[0].version == 25


def test_refs_and_aliases(context):
    models = context.models
    one, two = (models.add(fresh("m"))[0].id for _ in range(2))
    assert [models.resolve(ref) for ref in (one, "m", "m@1", "m@latest")] == [one, two, one, two]
    models.set_alias("m", "production", AliasOptions(version=1))
    assert [models.resolve(ref) for ref in ("m", "m@production", "m@latest")] == [one, one, two]
    for ref in ("n", "m@3", "m@staging", "m@", "\0"):
        with pytest.raises(NotFoundError):
            models.resolve(ref)
    with pytest.raises(ConflictError):
        models.delete(one)
    with pytest.raises(InvalidInputError):
        models.delete("m@latest")


def test_an_id_cannot_take_the_place_of_a_name(context):
    context.models.add(fresh("m"))
    with pytest.raises(ConflictError):
        context.models.add(fresh().model_copy(update={"id": "m"}))


def test_the_cache_follows_changes_and_stays_within_its_size(context):
    registry = Registry(context.models, capacity=40_000)
    registry.refresh()
    ids = [context.models.add(fresh("m"))[0].id for _ in range(12)]
    assert [registry.get(model_id).model.id for model_id in ids] == ids
    assert registry.cached(ids[0]) is None and registry.cached(ids[-1])
    assert registry.get("m").model.id == ids[-1]
    context.models.delete(ids[-1])
    registry.refresh()
    assert registry.cached(ids[-1]) is None
    assert registry.get("m").model.id == ids[-2]


def test_an_upload_waits_until_its_job_ends(context):
    body = np.random.default_rng(0).bytes(20_000_000)
    job = add_job(context, body)
    context.jobs.drop_leftovers()
    assert uploads(context) == {job.id}
    request, loaded = context.jobs.load(job.id)
    assert (request, loaded[:]) == ("{}", body)
    context.jobs.cancel(job.id)
    assert not uploads(context)


def test_only_the_current_attempt_can_store_a_model(context):
    job, jobs = add_job(context), context.jobs
    jobs.retry(job.id, 1, lambda *_: None)
    for attempt in (1, 2, 2):
        jobs.succeed(job.id, attempt, fresh("m"), lambda model: "{}")
    assert len(context.models.listings(10, None)[0]) == 1
    assert jobs.get(job.id).model_id == context.models.resolve("m")


def test_ended_jobs_are_forgotten_in_time_and_open_ones_are_not(context):
    ended, waiting = add_job(context), add_job(context)
    context.jobs.cancel(ended.id)
    context.jobs.forget_old()
    assert len(context.jobs.page(10, None)[0]) == 2
    with context.database.transaction() as connection:
        connection.execute(schema.jobs.update().values(heartbeat=0))
    context.jobs.forget_old()
    assert [job.id for job in context.jobs.page(10, None)[0]] == [waiting.id]


def test_the_queue_is_bounded(context):
    first, _ = add_job(context), add_job(context)
    with pytest.raises(BusyError):
        add_job(context)
    context.jobs.cancel(first.id)
    assert add_job(context).status == "queued"


def test_a_job_waits_while_queued_and_fails_after_its_last_attempt(context):
    waiting, lost = add_job(context, enqueue=context.queue.enqueue), add_job(context)
    context.jobs.retry(lost.id, 1, lambda *_: None)
    eventually(lambda: recover_jobs(context) or not context.jobs.get(lost.id).is_open)
    assert "died 2 times" in context.jobs.get(lost.id).error
    assert context.jobs.get(waiting.id).attempt == 1
    expire_jobs(context, started=math.inf)
    assert context.jobs.get(waiting.id).is_open
    eventually(lambda: expire_jobs(context, started=0) or not context.jobs.get(waiting.id).is_open)
    assert "No worker" in context.jobs.get(waiting.id).error
    assert not uploads(context)


def test_an_upload_with_no_job_is_dropped_only_once_none_can_follow(context, monkeypatch):
    uploads_for(context.database).save("orphan", b"x,y\n")
    context.jobs.drop_leftovers()
    assert uploads(context) == {"orphan"}
    monkeypatch.setattr("service.store.jobs._ORPHAN_SECONDS", -1)
    context.jobs.drop_leftovers()
    assert not uploads(context)


def test_a_users_own_files_in_the_data_folder_are_left_alone(context, tmp_path, monkeypatch):
    (tmp_path / "uploads").mkdir(exist_ok=True)
    (own := tmp_path / "uploads" / uuid.uuid4().hex).touch()
    monkeypatch.setattr("service.store.jobs._ORPHAN_SECONDS", -1)
    context.jobs.drop_leftovers()
    assert own.exists()


@pytest.mark.parametrize("store_settings", [{}], ids=["sqlite"])
def test_a_back_up_has_the_table_of_a_job_that_ends_meanwhile(context, tmp_path, monkeypatch):
    job, connect = add_job(context), sqlite3.connect
    (restored := tmp_path / "restored").mkdir()

    def end_the_job_once_it_is_copied(file):
        if file != context.database.file:
            monkeypatch.undo()
            context.jobs.cancel(job.id)
        return connect(file)

    monkeypatch.setattr(sqlite3, "connect", end_the_job_once_it_is_copied)
    back_up(context.database, restored / "stumpboost.db")
    assert not uploads(context)
    copy = Context(Settings(data_dir=restored))
    set_up(copy.database, copy.settings)
    assert copy.jobs.load(job.id)[1][:] == b"x,y\n"
    copy.database.engine.dispose()


def test_live_counts_add_up_by_hour_expire_and_go_with_their_model(context, monkeypatch):
    kept, deleted = (context.models.add(fresh())[0].id for _ in range(2))
    writers, now = [context.live, LiveCounts(context.database)], time.time()
    for hours_ago in KEPT_HOURS + 2, 30, 0:
        with monkeypatch.context() as clock:
            clock.setattr(time, "time", lambda then=now - hours_ago * 3600: then)
            for writer, model_id in product(writers * 2, (kept, deleted, "never-stored")):
                writer.add(model_id, np.array([1, 2**40]))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(LiveCounts.flush, writers))
    context.models.delete(deleted)
    context.live.forget_old()
    assert context.live.total(kept, 24).tolist() == [4, 4 * 2**40]
    assert context.live.total(kept, 10**6).tolist() == [8, 8 * 2**40]
    assert context.live.counted_models(10**6) == {kept}


def test_live_counts_are_added_once_though_a_commit_seemed_to_fail(context, monkeypatch):
    @contextmanager
    def reply_lost(exclusive=context.database.exclusive):
        with exclusive() as connection:
            yield connection
        raise UnavailableError

    model_id = context.models.add(fresh())[0].id
    for _ in range(3):
        context.live.add(model_id, np.array([1]))
        with monkeypatch.context() as faulty, pytest.raises(UnavailableError):
            faulty.setattr(context.database, "exclusive", reply_lost)
            context.live.flush()
    context.live.flush()
    assert context.live.total(model_id, 1).tolist() == [3]
