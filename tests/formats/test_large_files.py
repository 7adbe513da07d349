"""Files long enough to be read in batches give what they would give if read whole."""

import csv
import gzip

import numpy as np
import pyarrow as pa
import pytest

from tests.client import Client
from tests.servers import Server
from tests.tables import as_parquet

ROWS = 40_000
VALUES = np.random.default_rng(0).normal(size=ROWS).round(5)
# Long rows make several batches of few cells.
FILLER = "x" * 240


def lines(note="é"):
    cells = (f"{i},{a},{FILLER},{note}" for i, a in enumerate(VALUES.tolist()))
    return ["row,a,filler,note", *cells]


def file(rows):
    return "\n".join(rows).encode()


@pytest.fixture(scope="module")
def model(client):
    return client.train({"a": VALUES[:50], "y": VALUES[:50] > 0}, n_estimators=1)


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """A server on which long columns go to disk, and 1,000 categories are too many."""
    folder = tmp_path_factory.mktemp("cramped")
    with Server(folder, max_decoded_bytes=12_000_000, max_categories=1_000) as server:
        yield Client(server.http)


@pytest.mark.parametrize(
    ("note", "saved"),
    [
        ("é", lambda rows: ("\r\n".join(rows) + "\r\n\r\n").encode("utf-8-sig")),
        ("é", lambda rows: "\r".join(rows).encode("utf-16")),
        ('"one,\ntwo"', lambda rows: gzip.compress(file(rows), 1)),
        ("5'10\"", lambda rows: file(rows + [",,," + " " * 240] * ROWS)),
    ],
    ids=["windows", "utf-16", "quoted-gzip", "stray-quotes-empty-end"],
)
def test_every_row_is_read_once_and_in_order(client, model, note, saved):
    predictions = client.predict(model, saved(lines(note)), keep=["row", "note"])
    cell = next(csv.reader([note]))[0]
    assert [p["keep"] for p in predictions] == [{"row": str(i), "note": cell} for i in range(ROWS)]
    threshold = client.document(model)["stumps"][0]["threshold"]
    assert [p["label"] for p in predictions] == (threshold < VALUES).tolist()


def test_a_long_csv_answer_has_one_header_and_every_row(client, model):
    accept = {"Accept": "text/csv"}
    answer = client.send("/predict", file(lines()), accept, model=model["id"], keep="row")
    firsts = [row[0] for row in csv.reader(answer.text.splitlines())]
    assert firsts == ["row", *map(str, range(ROWS))]


@pytest.mark.parametrize(
    ("row", "detail"),
    [
        ("1,2,3,4,5", "Line 39001 has 5 cell(s), but the header has 4."),
        ("1,much,3,4", "Row 39000 of column 'a' has 'much'"),
        ('1,2,3,"4', "Line 39001 opens a quote"),
    ],
)
def test_a_fault_far_down_is_named_by_its_place(client, model, row, detail):
    rows = lines()
    rows[39_000] = row
    assert detail in client.refused("/predict", file(rows), model=model["id"])


def test_warnings_are_about_the_whole_file(client, model):
    rows = lines("e")
    rows[20_000] = rows[39_000] = "1,,x,é"
    total = VALUES.sum() - VALUES[[19_999, 38_999]].sum()
    body = "\n".join([*rows, f"Total,{total},,", "Counted by hand"]).encode("cp1252")
    answer = client.ok("/predict", body, model=model["id"])
    assert len(answer["predictions"]) == ROWS
    for part in ("not Unicode", "hold totals", "notes under", "in 2 row(s), first '' in row 20000"):
        assert part in " ".join(answer["warnings"])


def test_columns_that_wait_on_disk_teach_the_same(client, cramped):
    n, rng = 260_000, np.random.default_rng(1)
    amounts = rng.integers(1, 50_000, n)
    columns = {
        "a": rng.normal(size=n).round(3),
        "price": [f"${amount}" for amount in amounts.tolist()],
        "version": ["3.1", "3.10"] * (n // 4) + ["3.1", "beta"] * (n // 4),
        "ticket": [f"t{i}" for i in range(n)],
        "y": (amounts % 20_000 > 9_000) * 1,
    }
    cells = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    text = file([",".join(columns), *("{},{},{},{},{}".format(*row) for row in cells)])

    def learnt(client, body):
        document = client.document(client.train(body, n_estimators=3))
        assert document["features"] == ["a", "price", "version"]
        assert document["columns"][2]["categories"] == ["3.1", "3.10", "beta"]
        return document["columns"], document["stumps"]

    assert learnt(cramped, text) == learnt(client, as_parquet(columns))


def test_parquet_is_scored_in_batches_and_only_where_used(client, model):
    wide = pa.DictionaryArray.from_arrays(np.zeros(ROWS, np.int8), [b"\xff" * 50_000])
    wide = wide.cast(pa.dictionary(pa.int8(), pa.binary(50_000)))
    columns = {"a": VALUES, "wide": wide, "row": [f"{i}{FILLER * 2}" for i in range(ROWS)]}
    body = as_parquet(columns | {"y": VALUES > 0}, store_schema=False, use_dictionary=["wide"])
    predictions = client.predict(model, body, keep="row")
    assert [p["keep"]["row"] for p in predictions] == columns["row"]
    assert "DECODED_BYTES" in client.refused("/train", body, 413, target="y")
