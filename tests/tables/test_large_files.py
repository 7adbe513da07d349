"""Files large enough to be spooled to disk and parsed in slabs."""

import csv
import gzip

import numpy as np
import pytest

ROWS = 90_000
VALUES = np.random.default_rng(0).normal(size=(ROWS, 8)).round(5)


def lines(note="é"):
    cells = (",".join(map(str, [i, *row, note])) for i, row in enumerate(VALUES.tolist()))
    return ["row,a,b,c,d,e,f,g,h,note", *cells]


@pytest.fixture(scope="module")
def model(client):
    table = {"a": VALUES[:50, 0], "y": VALUES[:50, 0] > 0}
    return client.train(table, n_estimators=1)


@pytest.mark.parametrize(
    ("note", "saved"),
    [
        ("e", lambda rows: "\n".join(rows).encode()),
        ("é", lambda rows: ("\r\n".join(rows) + "\r\n\r\n").encode("utf-8-sig")),
        ("é", lambda rows: "\r".join(rows).encode("utf-16")),
        ('"one,\ntwo"', lambda rows: gzip.compress("\n".join(rows).encode(), 1)),
    ],
    ids=["plain", "windows", "utf-16", "quoted-gzip"],
)
def test_every_row_is_read_once_and_in_order(client, model, note, saved):
    predictions = client.predict(model, saved(lines(note)), keep=["row", "note"])
    assert [p["keep"] for p in predictions] == [
        {"row": str(i), "note": note.strip('"')} for i in range(ROWS)
    ]
    threshold = client.document(model)["stumps"][0]["threshold"]
    assert [p["label"] for p in predictions] == (VALUES[:, 0] > threshold).tolist()


def test_a_long_csv_answer_has_one_header_and_every_row(client, model):
    body, accept = "\n".join(lines()).encode(), {"Accept": "text/csv"}
    answer = client.send("/predict", body, accept, model=model["id"], keep="row", explain=True)
    assert [row[0] for row in csv.reader(answer.text.splitlines())] == [
        "row",
        *map(str, range(ROWS)),
    ]


def test_a_fault_far_down_is_named_by_its_line(client, model):
    rows = lines()
    rows[80_000] += ",extra"
    detail = client.refused("/predict", "\n".join(rows).encode(), model=model["id"])
    assert detail == "Line 80001 has 11 cell(s), but the header has 10."
