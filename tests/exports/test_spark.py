"""The Spark export on a real local Spark. Each query takes a second or so, so there are few."""

import math
import shutil
from datetime import UTC
from decimal import Decimal
from importlib.util import find_spec

import pytest

from tests.conftest import lacking
from tests.exports.documents import (
    CALENDAR,
    HOSTILE,
    made_model,
    model_of_everything,
    moments,
    probes,
)
from tests.exports.engines import predict
from tests.exports.recipes import trained_model


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    if not find_spec("pyspark"):
        lacking("PySpark")
    if not shutil.which("java"):
        lacking("Java")
    from tests.exports.spark import Spark

    running = Spark(tmp_path_factory.mktemp("spark"))
    yield running
    running.close()


@pytest.mark.parametrize(
    ("ansi", "classes", "fields"),
    [
        (True, [False, True], {"threshold": 0.3}),
        (False, [1, 2, 2**40], {}),
        (True, None, {"loss": "poisson", "exposure": "years"}),
    ],
)
def test_every_kind_of_term(client, spark, ansi, classes, fields):
    spark.session.conf.set("spark.sql.ansi.enabled", ansi)
    model = model_of_everything(client, classes, **fields)
    spark.check(client, model, probes(model))


@pytest.mark.parametrize(("ansi", "zone"), [(True, "America/New_York"), (False, "Asia/Kolkata")])
def test_every_type_of_column(client, spark, ansi, zone):
    spark.session.conf.set("spark.sql.ansi.enabled", ansi)
    spark.session.conf.set("spark.sql.session.timeZone", zone)
    times = [time.replace(microsecond=999_999) for time in moments()[::9] + moments()[-45:]]
    dates = {
        "naive": times,
        "instant": [time.replace(tzinfo=UTC) for time in times],
        "day": [time.date() for time in times],
        "text": [f"{t}{['', 'Z', '+0530', '-02:00'][i % 4]}" for i, t in enumerate(times)],
    }
    others = {
        "real": [0.1, math.nan, None],
        "decimal": [Decimal("0.1"), Decimal("0.10000000000000002"), None],
        "digits": ["0.1", "NA", "3"],
        "whole": [7, -1, None],
        "flag": [True, False, None],
    }
    features = {name: [0.1] for name in [*dates, *others]}
    features |= {"whole": ["-1", "7"], "flag": ["FALSE", "TRUE"]}
    more = {name: {"calendar": CALENDAR} for name in dates}
    model = made_model(client, features, dates=dates, more=more)
    rows = dates | {name: (cells * len(times))[: len(times)] for name, cells in others.items()}
    spark.load(rows)
    sent = {name: [float(c) if isinstance(c, Decimal) else c for c in rows[name]] for name in rows}
    spark.compare(model, spark.query(client, model), predict(client, model, sent))


def test_a_trained_model(client, spark):
    model = trained_model(client, "squared")
    spark.check(client, model, probes(model))


def test_a_wide_model(client, spark):
    model = made_model(client, {f"f{j}": [j / 7] for j in range(1000)}, ["no", "yes"], 0.05)
    spark.check(client, model, probes(model))


def test_text_stays_text(client, spark):
    names = [*HOSTILE, "a`b.c", "i", "n", "t", "x0", "$"]
    texts = [*HOSTILE, "${spark.master}", "\\u0041", "a\0b"]
    features = {name: [0.5] for name in names} | {"c": texts}
    model = made_model(client, features, texts[-5:])
    rows = probes(model, 100)
    spark.check(client, model, rows, "a`; DROP TABLE t; --")
    kept = spark.query(client, model, "a`; DROP TABLE t; --", keep="a`b.c", probabilities=False)
    assert [row["a`b.c"] for row in kept] == rows["a`b.c"]
    assert "score__{spark.master}" in kept[0]
