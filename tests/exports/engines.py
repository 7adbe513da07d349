"""Runs exports in their real engines. A table is a dict of columns, with None for missing."""

import json
import sqlite3
from datetime import date, datetime
from decimal import Decimal

import duckdb
import numpy as np
import onnx
import onnxruntime
import psycopg
import pyarrow as pa

TYPES = {
    bool: "BOOLEAN",
    int: "BIGINT",
    float: "DOUBLE PRECISION",
    Decimal: "DECIMAL(38, 25)",
    str: "TEXT",
    date: "DATE",
    datetime: "TIMESTAMP",
}


def name(text):
    return '"' + text.replace('"', '""') + '"'


def export(client, model, **options):
    response = client.http.get(f"/models/{model['id']}/export", params=options)
    assert response.status_code == 200, response.text
    return response


def refusal(client, model, **options):
    response = client.http.get(f"/models/{model['id']}/export", params=options)
    assert response.status_code == 422, response.text
    return response.json()["detail"]


class Database:
    def __init__(self, dialect, url=None):
        self.dialect = dialect
        if dialect == "postgresql":
            self.connection = psycopg.connect(url, autocommit=True)
        else:
            self.connection = {"sqlite": sqlite3, "duckdb": duckdb}[dialect].connect(":memory:")

    def load(self, columns, table="t", types=None):
        kinds = {
            key: TYPES[type(next((cell for cell in cells if cell is not None), 0.0))]
            for key, cells in columns.items()
        }
        layout = ", ".join(f"{name(key)} {kind}" for key, kind in (kinds | (types or {})).items())
        run, table, rows = self.connection.execute, name(table), zip(*columns.values(), strict=True)
        run(f"DROP TABLE IF EXISTS {table}")
        run(f"CREATE TABLE {table} ({layout})")
        if self.dialect == "sqlite":
            rows = ([str(cell) if isinstance(cell, date) else cell for cell in row] for row in rows)
            marks = ", ".join("?" * len(columns))
            self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
        elif self.dialect == "duckdb":
            names = [f"c{j}" for j in range(len(columns))]
            self.connection.register("given", pa.table(list(columns.values()), names))
            run(f"INSERT INTO {table} SELECT * FROM given")
        else:
            # Only into a table emptied in its own transaction does COPY keep the rows' order.
            cursor, copying = self.connection.cursor(), f"COPY {table} FROM STDIN"
            with (
                self.connection.transaction(),
                cursor.execute(f"TRUNCATE {table}").copy(copying) as copy,
            ):
                for row in rows:
                    copy.write_row(row)

    def query(self, client, model, table="t", **options):
        options |= {"format": "sql", "dialect": self.dialect, "table": table}
        return self.run(export(client, model, **options).text)

    def run(self, sql):
        cursor = self.connection.execute(sql)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def check(self, client, model, columns, table="t", types=None):
        """Labels and scores are those of /predict to the bit, and probabilities very nearly."""
        self.load(columns, table, types)
        self.compare(model, self.query(client, model, table), predict(client, model, columns))

    def compare(self, model, rows, predictions):
        if not model["classes"]:
            assert {key for row in rows for key in row} == {"value"}
            _compare_amounts(model, [row["value"] for row in rows], predictions)
            return
        for row, expected in zip(rows, predictions, strict=True):
            label, chances = expected["label"], list(expected["probabilities"].values())
            label = int(label) if self.dialect == "sqlite" and isinstance(label, bool) else label
            assert (row["label"], type(row["label"])) == (label, type(label))
            scores = expected["score"]
            scores = list(scores.values()) if isinstance(scores, dict) else [scores]
            own = [cell for key, cell in row.items() if key.startswith("score")]
            assert own == ([max(scores), *scores] if len(scores) > 1 else scores)
            own = [cell for key, cell in row.items() if key.startswith("probability_")]
            assert max(abs(a - b) for a, b in zip(own, chances, strict=True)) < 1e-12


class Runtime:
    dialect = "onnx"

    def session(self, client, model):
        graph = export(client, model, format="onnx").content
        onnx.checker.check_model(graph, full_check=True)
        return onnxruntime.InferenceSession(graph)

    def run(self, client, model, columns):
        session = self.session(client, model)
        about = session.get_modelmeta().custom_metadata_map
        inputs, types = json.loads(about["inputs"]), json.loads(about["feature_types"])
        return session.run(None, {inputs[key]: _tensor(columns[key], types[key]) for key in inputs})

    def check(self, client, model, columns):
        (found, *labels), expected = (
            self.run(client, model, columns),
            predict(client, model, columns),
        )
        if model["classes"]:
            chances = np.array([list(row["probabilities"].values()) for row in expected])
            np.testing.assert_allclose(found, chances, rtol=0, atol=1e-12, strict=True)
        else:
            _compare_amounts(model, found.tolist(), expected)
        wanted = (
            [] if model.get("threshold") in (None, 0.5) else [[row["label"] for row in expected]]
        )
        assert [each.tolist() for each in labels] == wanted


def _compare_amounts(model, found, predictions):
    """To the bit, but for the last digit of an engine's exp()."""
    tolerance = 0 if model["loss"] == "squared" else 1e-15
    np.testing.assert_allclose(found, [row["value"] for row in predictions], tolerance, strict=True)


def as_json(columns):
    return {
        key: [cell.isoformat() if isinstance(cell, date) else cell for cell in cells]
        for key, cells in columns.items()
    }


def predict(client, model, columns):
    return client.predict(model, as_json(columns))


def _tensor(cells, kind):
    if kind == "category":
        texts = [c if isinstance(c, str) else "" if c is None else json.dumps(c) for c in cells]
        return np.array(texts, object)
    if kind == "date":
        moments = np.array(cells, "datetime64[us]").astype("datetime64[s]")
        return np.where(np.isnat(moments), np.nan, moments.astype(np.int64))
    return np.array(cells, float)
