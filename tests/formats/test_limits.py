"""Input past a limit is refused by the limit's name, and the server carries on."""

import gzip

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.client import TEXTBOOK, Client
from tests.servers import Server
from tests.tables import WRITERS, saved

LIMITS = {
    "max_body_bytes": 2_000_000,
    "max_json_bytes": 100_000,
    "max_model_bytes": 10_000,
    "max_cells": 500_000,
    "max_columns": 50,
    "max_classes": 5,
    "max_categories": 20,
    "max_rounds": 200,
    "max_trace_cells": 100,
    "max_answer_bytes": 40_000,
}


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("limited"), "--no-worker", **LIMITS) as server:
        yield Client(server.http)


def workbook(cells):
    book = openpyxl.Workbook()
    for place, value in cells.items():
        book.active[place] = value
    return saved(book.save)


def zeros_as_arrow(sink):
    table = pa.table({"y": np.zeros(400_000)})
    with pa.ipc.new_stream(
        sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")
    ) as out:
        out.write_table(table)


def zeros_as_parquet(rows, **options):
    return saved(lambda sink: pq.write_table(pa.table({"y": np.zeros(rows)}), sink, **options))


CASES = {
    "body": (b"0" * 2_000_001, {}, "BODY_BYTES"),
    "gzip": (gzip.compress(b"0" * 9_000_000), {}, "BODY_BYTES"),
    "arrow": (saved(zeros_as_arrow), {}, "BODY_BYTES"),
    "parquet bytes": (
        zeros_as_parquet(400_000, use_dictionary=False, compression="zstd"),
        {},
        "BODY_BYTES",
    ),
    "parquet cells": (zeros_as_parquet(600_000), {}, "CELLS"),
    "xlsx bytes": (
        workbook({f"A{i}": str(i) + "x" * 30_000 for i in range(1, 99)}),
        {},
        "BODY_BYTES",
    ),
    "xlsx far cell": (workbook({"A1": "y", "Z1000000": 1}), {}, "CELLS"),
    "csv cells": (b"x,y\n" + b"1,0\n" * 255_000, {}, "CELLS"),
    "json bytes": ({"y": range(30_000)}, {}, "JSON_BYTES"),
    "json depth": (b'[{"y":' + b"[" * 40 + b"]" * 40 + b"}]", {}, "JSON_DEPTH"),
    "json abyss": (b"[" * 50_000, {}, "JSON_DEPTH"),
    "columns": (b"y" + b",x" * 50 + b"\n", {}, "COLUMNS"),
    "classes": ({"x": range(6), "y": "abcdef"}, {}, "CLASSES"),
    "categories": ({"x": [f"c{i // 2}" for i in range(60)], "y": [0, 1] * 30}, {}, "CATEGORIES"),
    "rounds": (TEXTBOOK, {"n_estimators": 201}, "ROUNDS"),
    "trace": (TEXTBOOK, {"n_estimators": 11, "trace": True}, "TRACE_CELLS"),
}


@pytest.mark.parametrize("case", CASES)
def test_training_past_a_limit(limited, case):
    table, options, limit = CASES[case]
    status = 413 if limit.endswith("BYTES") else 422
    assert f"STUMPBOOST_MAX_{limit}" in limited.refused(
        "/train", table, status, target="y", **options
    )


@pytest.mark.parametrize("kind", ["xlsx", "parquet"])
def test_repeated_text_counts_as_it_would_unpack(limited, kind):
    body = WRITERS[kind]({"x": ["a" * 30_000] * 200, "y": [0, 1] * 100})
    assert "MAX_BODY_BYTES" in limited.refused("/train", body, 413, target="y", categorical="x")


def test_a_chunked_body_is_counted_as_it_comes(limited):
    response = limited.http.post("/train?target=y", content=(b"0" * 100_000 for _ in range(30)))
    assert response.status_code == 413


def test_large_answers_and_documents(limited):
    model = limited.train(TEXTBOOK, n_estimators=150)
    assert "ANSWER_BYTES" in limited.refused("/predict", {"x": range(600)}, 413, model=model["id"])
    response = limited.http.post("/models", json=limited.document(model))
    assert response.status_code == 413 and "MODEL_BYTES" in response.text


@pytest.mark.parametrize(
    ("table", "limit"),
    [
        ({"x": ["a", "e" + "\u0301\u0316" * 60_000], "y": [0, 1]}, "CELL_LENGTH"),
        ({"x": [1, 2], "y": ["a", "b" * 1_001]}, "NAME_LENGTH"),
        ({"x" * 1_001: [1, 2], "y": [0, 1]}, "NAME_LENGTH"),
    ],
    ids=["cell", "label", "name"],
)
def test_long_text_is_refused_where_it_is_used(client, table, limit):
    assert f"STUMPBOOST_MAX_{limit}" in client.refused("/train", table, target="y")


def test_a_long_cell_is_not_scored_but_may_stand_beside_what_is(client):
    model, long = client.train({"x": "ab", "y": [0, 1]}, n_estimators=1), "e" * 50_001
    assert "CELL_LENGTH" in client.refused("/predict", {"x": [long]}, model=model["id"])
    assert client.predict(model, {"x": "b", long: [long]})[0]["label"] == 1


@pytest.mark.parametrize(
    "small",
    [
        lambda: workbook({"A1": "y", "CQ1000000": 1}),
        lambda: gzip.compress(b"[" + b"{}," * 12_000_000 + b"{}]", 1),
    ],
    ids=["far cell", "empty objects"],
)
def test_a_small_file_cannot_take_gigabytes(client, small):
    assert "STUMPBOOST_MAX_DECODED_BYTES" in client.refused("/train", small(), 413, target="y")
