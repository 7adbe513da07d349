"""What /predict adds to a prediction, the same in every format and on every way of scoring."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.client import TEXTBOOK, mixed_table
from tests.servers import eventually

READERS = {
    "text/csv": ("csv", lambda data: pd.read_csv(io.BytesIO(data), low_memory=False)),
    "application/vnd.apache.arrow.stream": (
        "arrows",
        lambda d: pa.ipc.open_stream(d).read_pandas(),
    ),
    "application/vnd.apache.arrow.file": ("arrow", lambda d: pa.ipc.open_file(d).read_pandas()),
    "application/vnd.apache.parquet": ("parquet", lambda data: pd.read_parquet(io.BytesIO(data))),
}
ROWS = {"age": [30, 45, 70], "debt": [0.5, 2.0, 1.0], "city": ["Lyon", "Oslo", "Pune"]}


@pytest.fixture(scope="module")
def two(client):
    return client.train(mixed_table(), n_estimators=30, threshold=0.9)


@pytest.fixture(scope="module")
def claims(client):
    table = mixed_table(1_000, task="amount")
    rng = np.random.default_rng(0)
    table["years"] = rng.uniform(0.5, 3, 1_000).round(2)
    table["y"] = rng.poisson(table["years"] * np.exp(1 + table["y"] / 4))
    return client.train(table, task="regression", exposure="years", pairs=0)


def flat(client, model, table, media_type="text/csv", **options):
    answer = client.send("/predict", table, {"Accept": media_type}, model=model["id"], **options)
    assert answer.status_code == 200, answer.text
    extension, read = READERS[media_type]
    assert (
        answer.headers["content-disposition"] == f'attachment; filename="predictions.{extension}"'
    )
    return read(answer.content)


def infer(client, model, table, **parameters):
    inputs = [
        {"name": name, "datatype": "BYTES", "shape": [len(cells)], "data": list(map(str, cells))}
        for name, cells in table.items()
    ]
    request = {"inputs": inputs, "parameters": parameters}
    answer = client.http.post(f"/v2/models/{model['id']}/infer", json=request)
    assert answer.status_code == 200, answer.text
    return {o["name"]: o["data"] for o in answer.json()["outputs"]} | answer.json()["parameters"]


def as_csv(table):
    return pd.DataFrame(table).to_csv(index=False).encode()


def test_the_stored_threshold_holds_everywhere_unless_overruled(client, two):
    table = {name: cells[:60].tolist() for name, cells in mixed_table().items() if name in ROWS}
    table["debt"] = [1.0] * 60
    predictions = client.predict(two, table)
    chances = np.array([p["probabilities"]["yes"] for p in predictions])
    assert ((chances > 0.5) & (chances < 0.9)).any()
    for threshold, options in ((0.9, {}), (0.5, {"threshold": 0.5})):
        expected = np.where(chances >= threshold, "yes", "no").tolist()
        assert [p["label"] for p in client.predict(two, table, **options)] == expected
        assert flat(client, two, table, **options)["label"].tolist() == expected
        assert infer(client, two, table, **options)["label"] == expected


@pytest.mark.parametrize("media_type", READERS)
def test_exposure_and_intervals_are_the_same_in_every_format(client, claims, media_type):
    table = ROWS | {"years": [1.0, 2.0, 0.5]}
    expected = pd.DataFrame(client.predict(claims, table, interval=0.9))
    assert list(expected) == ["value", "score", "lower", "upper"]
    assert np.allclose(expected["value"], np.exp(expected["score"]) * table["years"])
    assert ((expected["lower"] < expected["value"]) & (expected["value"] < expected["upper"])).all()
    assert flat(client, claims, table, media_type, interval=0.9).to_dict() == expected.to_dict()
    tensors = infer(client, claims, table, interval=0.9)
    assert all(tensors[name] == expected[name].tolist() for name in ("value", "lower", "upper"))


def test_what_a_model_cannot_do_is_refused(client, two, claims):
    assert "regression" in client.refused("/predict", ROWS, model=two["id"], interval=0.9)
    assert "'years'" in client.refused("/predict", ROWS, model=claims["id"])
    assert client.http.get(f"/v2/models/{claims['id']}").json()["inputs"][-1]["name"] == "years"


def test_a_value_far_outside_training_is_warned_of(client, two):
    table = ROWS | {"age": [30, 999, 1_000]}
    (warning,) = client.ok("/predict", table, model=two["id"])["warnings"]
    assert "'age'" in warning and "2 row(s), first '999' in row 2" in warning
    assert client.ok("/predict", table, model=two["id"], explain=True)["warnings"] == [warning]
    assert infer(client, two, table)["warnings"] == warning
    assert client.ok("/predict", ROWS | {"age": [30, 85, 17]}, model=two["id"])["warnings"] == []


def test_marked_rows_get_an_error_and_the_rest_are_scored(client, two):
    good, bad = client.predict(two, ROWS, keep="city"), ROWS | {"age": [30, "old", 70]}
    assert "Row 2" in client.refused("/predict", bad, model=two["id"])
    first, marked, last = client.predict(two, bad, keep="city", bad_rows="mark")
    assert [first, last] == good[::2]
    assert marked == {"error": marked["error"], "keep": {"city": "Oslo"}}
    assert "'old'" in marked["error"]
    for media_type in READERS:
        frame = flat(
            client, two, as_csv(bad), media_type, keep="city", bad_rows="mark", explain=True
        )
        assert frame.iloc[1].dropna().to_dict() == {"city": "Oslo", "error": marked["error"]}
        assert frame["score"][::2].tolist() == [first["score"], last["score"]]
    tensors = infer(client, two, bad, bad_rows="mark")
    assert tensors["error"] == ["", marked["error"], ""]
    assert (tensors["label"][1], tensors["probabilities"][2:4]) == ("", [None, None])


def test_a_table_of_many_batches_keeps_its_order_and_row_numbers(client):
    model, count = client.train(TEXTBOOK, n_estimators=3), 250_000
    x = (np.arange(count) % 10).astype(object)
    x[[200_000, 240_000]] = "bad", 5_000
    table = as_csv({"x": x, "id": np.arange(count), "note": "n" * 60})
    options = {"model": model["id"], "keep": "id", "bad_rows": "mark"}
    answer = client.ok("/predict", table, **options)
    assert "row 240001" in " ".join(answer["warnings"])
    assert "Row 200001" in answer["predictions"][200_000]["error"]
    assert [int(p["keep"]["id"]) for p in answer["predictions"]] == list(range(count))
    del options["model"]
    for media_type in ("text/csv", "application/vnd.apache.parquet"):
        frame = flat(client, model, table, media_type, **options)
        assert frame["id"].astype(int).tolist() == list(range(count))
        assert frame["error"].dropna().index.tolist() == [200_000]
        assert frame["label"][:200_000].tolist() == TEXTBOOK["y"] * 20_000


def test_every_way_of_scoring_is_counted_for_live_drift(client):
    model = client.train(mixed_table(), n_estimators=10)
    table = {name: cells[:50] for name, cells in mixed_table(seed=1).items() if name in ROWS}
    table["debt"] = np.nan_to_num(table["debt"])
    few = {name: cells[:25] for name, cells in table.items()}
    rest = {name: cells[25:] for name, cells in table.items()}
    client.predict(model, few)
    client.predict(model, rest, n_estimators=2)
    flat(client, model, table)
    infer(client, model, table)
    with_a_bad_row = {name: [*cells.tolist(), "?!"] for name, cells in table.items()}
    client.predict(model, with_a_bad_row, bad_rows="mark")
    client.refused("/predict", table, model=model["id"], keep="absent")

    path = f"/models/{model['id']}/drift"
    eventually(lambda: client.http.get(path).json()["rows"] >= 200, pause=0.2)
    live = client.http.get(path).json()
    posted = client.ok(path, {name: np.tile(cells, 4) for name, cells in table.items()})
    assert [live[key] for key in ("rows", "score", "features")] == [
        200,
        posted["score"],
        posted["features"],
    ]
