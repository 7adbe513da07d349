"""Columns are matched by name, and typed once."""

import csv
import io
import math

import numpy as np
import pyarrow as pa
import pytest

from tests.client import as_body, mixed_table

PETS = {"pet": ["ant", "cat", "cat", "cat", "ant"], "y": [0, 1, 1, 1, 0]}


@pytest.fixture(scope="module")
def model(client):
    return client.train(mixed_table(), algorithm="logitboost")


def test_order_extras_case_and_batch_change_nothing(client, model):
    table = mixed_table(3000, seed=3)
    expected = client.predict(model, table)
    shuffled = {
        "CITY": table["city"],
        "junk": [[1, {}]] * 3000,
        "debt": table["debt"],
        "Age ": table["age"],
    }
    assert client.predict(model, shuffled) == expected
    for row, wanted in zip(as_body(table)["rows"][:30], expected, strict=False):
        for cells in (row[:3], dict(zip(table, row, strict=True))):
            answer = client.http.post("/predict", json={"model": model["id"], "rows": [cells]})
            assert answer.json()["predictions"] == [wanted]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (
            [{"age": 1, "dept": 1, "city": "Oslo"}],
            "'debt' is not in the table (did you mean 'dept'?)",
        ),
        (
            [{"age": 1, "debt": 1, "city": "Oslo"}, {"age": 1, "city": "Oslo"}],
            "Row 2 has no 'debt'",
        ),
        ([[1, 1, "Oslo"], [1, "Oslo"]], "Row 2 has 2 cells"),
        ([[1, "much", "Oslo"]], "Row 1 of column 'debt' has 'much'"),
        ([[1, [2], "Oslo"]], "Row 1 of column 'debt'"),
        ([[1, "12%", "Oslo"]], "percent"),
        ([[1, 1, "Oslo"], 3], "row 2"),
    ],
)
def test_a_row_that_does_not_fit_is_refused(client, model, rows, cause):
    response = client.http.post("/predict", json={"model": model["id"], "rows": rows})
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_a_repeated_name_is_refused_only_if_it_is_used(client):
    body = b"a,a,x,y\n1,2,1,0\n3,4,2,1\n"
    assert "named 'a'" in client.refused("/train", body, target="y")
    assert client.train(body, ignore="a")["features"] == ["x"]


@pytest.mark.parametrize("cell", ["bee", None])
def test_what_training_never_saw_adds_the_average(client, cell):
    model = client.train(PETS, n_estimators=1)
    answer = client.ok("/predict", {"pet": [cell]}, model=model["id"])
    assert answer["predictions"][0]["score"] == pytest.approx(np.mean(client.scores(model, PETS)))
    assert "'pet'" in answer["warnings"][0]
    assert "Row 1 of column 'pet'" in client.refused(
        "/predict", {"pet": [cell]}, model=model["id"], strict=True
    )


def test_a_missing_number_is_never_zero(client):
    table = {"x": [-1, 0, 5, 6, 7], "y": [0, 0, 1, 1, 1]}
    model = client.train(table, n_estimators=1)
    assert client.scores(model, {"x": [None]}) == pytest.approx(
        [np.mean(client.scores(model, table))]
    )


@pytest.mark.parametrize("algorithm", ["adaboost", "logitboost"])
def test_missingness_is_learnt(client, algorithm):
    table = {"x": [None if i % 2 else i for i in range(60)], "y": [i % 2 for i in range(60)]}
    assert [
        p["label"] for p in client.predict(client.train(table, algorithm=algorithm), table)
    ] == table["y"]


def test_one_category_however_it_is_written(client):
    model = client.train(b"zone,y\n1,0\n1.0,0\n2,1\n2,1\n2,1\n", categorical="zone")
    assert client.document(model)["columns"][0]["categories"] == ["1", "2"]
    answer = client.ok("/predict", {"zone": [1, 1.0, "1", " 1.00"]}, model=model["id"], strict=True)
    assert [p["label"] for p in answer["predictions"]] == [0] * 4


def test_spellings_are_warned_of_in_training_and_matched_in_scoring(client, model):
    trained = client.train({"city": ["Lyon", "lyon", "Oslo", "Oslo"], "y": [0, 0, 1, 1]})
    assert "'Lyon', 'lyon'" in trained["warnings"][0]
    one, other = client.scores(
        model, {"age": [30] * 2, "debt": [1] * 2, "city": ["Oslo", "OSLO"]}, strict=True
    )
    assert one == other


def test_leading_zeros_survive_wherever_they_first_appear(client):
    body = b"zip,y\n" + b"2134,0\n" * 500 + b"02134,1\n" * 5
    model = client.train(body, n_estimators=1)
    predictions = client.predict(model, b"zip\n02134\n2134\n", keep="zip")
    assert [(p["keep"]["zip"], p["label"]) for p in predictions] == [("02134", 1), ("2134", 0)]


def test_na_is_a_category_in_text_and_missing_among_numbers(client):
    gaps = ["NA", "n/a", "NaN", "null", "?", "#N/A", " "]
    rows = [
        f"{['NA', 'None', 'EU'][i % 3]},{cell},{i % 2}\n"
        for i, cell in enumerate([1, 2.5, 3, *gaps])
    ]
    region, size = client.document(client.train(f"region,size,y\n{''.join(rows)}".encode()))[
        "columns"
    ]
    assert (region["categories"], region["missing_share"]) == (["EU", "NA", "None"], 0)
    assert (size["type"], size["missing_share"]) == ("number", 0.7)


def test_one_word_among_numbers_is_refused_but_many_make_text(client):
    table = {"x": [i % 7 for i in range(200)], "y": [0, 1] * 100}
    table["x"][150] = "about 12"
    detail = client.refused("/train", table, target="y")
    assert "Row 151 of column 'x' has 'about 12'" in detail and "categorical" in detail
    table["x"][:30] = ["A/5"] * 30
    assert client.train(table, n_estimators=1)["feature_types"] == {"x": "category"}


@pytest.mark.parametrize(
    "form",
    [
        "2024-03-{:02}",
        "{}/03/2024",
        "3/{}/24",
        "{:02}.03.2024",
        "{} Mar 2024",
        "2024-03-{:02}T00:00:00Z",
    ],
)
def test_dates_are_ordered(client, form):
    model = client.train(
        {"day": [form.format(d) for d in range(1, 29)], "y": np.arange(1, 29) > 10}, n_estimators=1
    )
    assert model["feature_types"] == {"day": "date"}
    days = {
        "day": ["1999-01-01", "2024-03-10", form.format(4), form.format(11), "2031-05-05 10:00"]
    }
    assert [p["label"] for p in client.predict(model, days)] == [False, False, False, True, True]


def test_an_ambiguous_date_is_refused_until_settled(client):
    table = {"day": ["03/04/2024", "04/03/2024"], "y": [0, 1]}
    assert "'03/04/2024', which is ambiguous" in client.refused("/train", table, target="y")
    polarities = [
        client.document(client.train(table, day_first=d))["stumps"][0]["polarity"]
        for d in (True, False)
    ]
    assert polarities == [-1, 1]


def test_csv_and_arrow_answers_match_json(client, model):
    ids = ["=1+1", "-5", "+x", "@a", "'quoted", "-2+3", "007", 'a,"b"\n']
    table = mixed_table(8) | {"=id": ids}
    options = {"model": model["id"], "keep": ["=id"], "explain": True}
    expected = client.ok("/predict", table, **options)["predictions"]
    assert [p["keep"]["=id"] for p in expected] == ids

    stream = client.send(
        "/predict", table, {"Accept": "application/vnd.apache.arrow.stream"}, **options
    )
    arrow = pa.ipc.open_stream(stream.content).read_all().to_pydict()
    assert (arrow["=id"], arrow["score"]) == (ids, [p["score"] for p in expected])
    assert arrow["reason_1"] == [p["reasons"][0] for p in expected]

    text = client.send("/predict", table, {"Accept": "text/csv"}, **options)
    rows = list(csv.DictReader(io.StringIO(text.text)))
    assert [row["'=id"] for row in rows] == [
        "'=1+1",
        "-5",
        "'+x",
        "'@a",
        "''quoted",
        "'-2+3",
        *ids[6:],
    ]
    assert [float(row["score"]) for row in rows] == arrow["score"]
    assert any(math.copysign(1, score) < 0 for score in arrow["score"])
    assert text.headers["stumpboost-model-id"] == model["id"]


def test_no_rows_give_no_predictions(client, model):
    assert client.predict(model, b"age,debt,city\n", explain=True) == []
