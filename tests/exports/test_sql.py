"""What is particular to the SQL export."""

import math
import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import psycopg
import pytest

from tests.client import TEXTBOOK
from tests.exports.documents import CALENDAR, made_model, model_of_everything, probes
from tests.exports.engines import Database, export, predict, refusal


@pytest.fixture(scope="module")
def model(client):
    return made_model(client, {"x": [0.1, 2.5]}, ["no", "yes"])


@pytest.mark.parametrize("table", ['a"; DROP TABLE t; --', "a.b", "%s $1\n/*", "select"])
def test_table_names_stay_text(client, database, model, table):
    database.check(client, model, probes(model), table)


def test_columns_kept_and_left_out(client, database, model):
    database.load({"x": [3.0, 0.0], 'i"d': ["007", "008"]})
    schema = "public" if database.dialect == "postgresql" else "main"
    rows = database.query(client, model, keep=['i"d', "x"], table_schema=schema)
    assert list(rows[0]) == ['i"d', "x", "label", "score", "probability_no", "probability_yes"]
    assert [(row['i"d'], row["x"]) for row in rows] == [("007", 3.0), ("008", 0.0)]
    assert list(database.query(client, model, probabilities=False)[0]) == ["label", "score"]


def test_a_misspelt_column_is_an_error(client, database, model):
    database.load({"ex": [1.0]})
    with pytest.raises(
        (sqlite3.OperationalError, psycopg.ProgrammingError, duckdb.BinderException)
    ):
        database.query(client, model)


def test_nan_is_missing(client, database, model):
    database.check(client, model, {"x": [math.nan, None, 1.0]})


def test_sqlite_never_reads_text_as_zero(client, connect, model):
    connect("sqlite").check(client, model, {"x": ["", "NA", "2.5", "10", "0"]})


@pytest.mark.parametrize("dialect", ["postgresql", "duckdb"])
def test_decimal_columns(client, connect, dialect):
    edges = [i / 7 for i in range(1, 200)]
    model, database = made_model(client, {"x": edges}), connect(dialect)
    numbers = [x for x in probes(model)["x"] if x is not None]
    database.load({"x": [Decimal(repr(x)) for x in numbers]})
    database.compare(model, database.query(client, model), predict(client, model, {"x": numbers}))


def test_time_zones(client, database):
    model = made_model(client, {"at": [0.0, 3600.0]}, dates=["at"])
    rows = {"at": ["1970-01-01T02:00:00.9999+02:00", "1970-01-01 00:00:01Z"]}
    kind = "TEXT" if database.dialect == "sqlite" else "TIMESTAMPTZ"
    database.check(client, model, rows, types={"at": kind})


def test_sqlite_reads_every_spelling_of_a_zone(client, connect):
    minutes = {"time of day": [60.0 * minute for minute in range(0, 1440, 15)]}
    model = made_model(
        client, {"at": [0.0]}, dates=["at"], more={"at": {"calendar": CALENDAR | minutes}}
    )
    clocks = ["T01:00", " 01:00:01", "T01:00:00.9999", " 23:59:59,5"]
    zones = ["", "Z", " UTC", "+02", "-02", "+0200", "-0530", " +0545", "+05:30"]
    cells = [f"1969-12-31{clock}{zone}" for clock in clocks for zone in zones]
    connect("sqlite").check(client, model, {"at": [*cells, "1969-12-31", "", "NA", None]})


def test_sqlite_in_utf_16(client):
    model, database = model_of_everything(client, ["a", "b", "c"]), Database("sqlite")
    with closing(database.connection):
        database.connection.execute("PRAGMA encoding = 'UTF-16be'")
        database.check(client, model, probes(model))


def test_classes_whose_columns_would_clash(client, database):
    classes = ["a", "A", "é" * 40 + "1", "é" * 40 + "2"]
    model = made_model(client, {"x": [1.0]}, classes)
    database.check(client, model, probes(model))
    assert len({name.lower() for name in database.query(client, model)[0]}) >= 8


def test_equal_neighbours_are_merged(client):
    model = client.train(TEXTBOOK, n_estimators=1)
    response = export(client, model, format="sql", table="t")
    assert response.text.startswith("SELECT")
    assert "for SQLite" in response.text
    assert response.text.count("<=") == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "'format' is required"),
        ({"format": "pmml"}, "'sql' or 'scorecard'"),
        ({"format": ["sql", "onnx"]}, "given twice"),
        ({"format": "sql"}, "'table' is required"),
        ({"format": "sql", "tabel": "t"}, "did you mean 'table'"),
        ({"format": "sql", "table": "t", "dialect": "mysql"}, "'duckdb'"),
        ({"format": "sql", "table": ""}, "empty"),
        ({"format": "sql", "table": "a\0"}, "NUL"),
        ({"format": "sql", "table": "t", "keep": "Label"}, "two columns named 'Label'"),
        ({"format": "onnx", "table": "t"}, "'table' applies only to format=sql"),
    ],
)
def test_bad_options(client, model, options, cause):
    assert cause in refusal(client, model, **options)


@pytest.mark.parametrize(
    ("dialect", "names", "classes", "cause"),
    [
        ("sqlite", ["age", "Age"], None, "for one column"),
        ("duckdb", ["age", "Age"], None, "for one column"),
        ("postgresql", ["x" * 63 + "a", "x" * 63 + "b"], None, "for one column"),
        ("postgresql", ["x"], ["a\0b", "c"], "NUL"),
        ("duckdb", ["a\0b"], None, "NUL"),
        ("spark", ["é", "É"], None, "for one column"),
        ("spark", ["${spark.master}"], None, "for a variable"),
        ("postgresql", [f"f{j}" for j in range(1665)], None, "allows 1,664"),
    ],
)
def test_models_that_an_engine_cannot_hold(client, dialect, names, classes, cause):
    model = made_model(client, {name: [0.5] for name in names}, classes)
    assert cause in refusal(client, model, format="sql", table="t", dialect=dialect)


def test_pairs_too_large_for_a_query(client):
    edges = list(map(float, range(140)))
    splits = [{"feature": name, "threshold": 0.0} for name in "ab"]
    vote = {
        "splits": splits,
        "votes": [[v] * 200 for v in (1, -1, -1, 1)],
        "alpha": 1.0,
        "error": 0.1,
    }
    grid = {
        "sides": [{"feature": name, "edges": edges} for name in "ab"],
        "weights": [[1.0] * 142] * 142,
    }
    fields = {"algorithm": "adaboost", "stumps": [vote], "n_stumps": 1, "grids": [grid]}
    model = made_model(client, dict.fromkeys("ab", edges), list(range(200)), pairs=["ab"], **fields)
    options = {"format": "sql", "table": "t"}
    assert "SQLite holds 4,000,000" in refusal(client, model, **options)
    assert "Spark holds 1,000,000" in refusal(client, model, dialect="spark", **options)


@pytest.mark.parametrize("classes", [["a", "b"], ["a", "b", "c"]])
def test_the_deepest_query_fits_in_a_view(client, database, classes):
    features = {f"f{j}": [0.5] for j in range(79)} | {"x": [i / 7 for i in range(1100)]}
    features |= {"c": ["it's", "b"], "at": [0.0]}
    more, pairs = {"at": {"calendar": CALENDAR}}, [("c", ("at", "weekday"))]
    model = made_model(client, features, classes, 0.05, ["at"], more, pairs)
    rows = {name: cells[:50] for name, cells in probes(model).items()}
    database.load(rows)
    sql = export(client, model, format="sql", table="t", dialect=database.dialect).text
    run = database.connection.execute
    run(f"CREATE VIEW scored AS SELECT label FROM ({sql}) AS s")
    found = run("SELECT * FROM scored").fetchall()
    run("DROP VIEW scored")
    assert found == [(row["label"],) for row in predict(client, model, rows)]
