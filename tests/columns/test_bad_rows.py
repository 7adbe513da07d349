"""With bad_rows=mark, a row that cannot be read gets its own error, and the others their scores."""

import pytest

from tests.client import mixed_table
from tests.tables import WRITERS, as_csv, as_long_csv


@pytest.fixture(scope="module")
def model(client):
    return client.train(mixed_table(), n_estimators=20)


@pytest.fixture(scope="module")
def score(client, model):
    return client.scores(model, {"age": [30], "debt": [1], "city": ["Oslo"]})[0]


def outcomes(answer):
    return [p.get("error") or p["score"] for p in answer["predictions"]]


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_each_bad_cell_is_named_in_its_row(client, model, score, write):
    table = {
        "age": ["30", "old", "30", "30", "inf", "30"],
        "debt": ["1", "much", "5%", "1", "1", "1"],
        "city": ["Oslo", "Rome", "Oslo", "Oslo", "Oslo", "Oslo"],
    }
    answer = client.ok("/predict", write(table), model=model["id"], bad_rows="mark")
    first, old, percent, fourth, endless, last = outcomes(answer)
    assert first == fourth == last == score
    assert "Row 2 of column 'age' has 'old'" in old and "Row 3 of column 'debt'" in percent
    assert "Row 5 of column 'age'" in endless
    assert len(answer["warnings"]) == 1


@pytest.mark.parametrize("write", [as_csv, as_long_csv])
def test_a_line_of_the_wrong_width_is_marked(client, model, score, write):
    rows = [["age", "debt", "city"], [30, 1], [30, 1, "Oslo"], [30, 1, "Oslo", 4], [30, 1, "Rome"]]
    answer = client.ok("/predict", write(rows), model=model["id"], bad_rows="mark", strict=True)
    short, good, long, unseen = outcomes(answer)
    assert (short[:12], good, long[:12]) == ("Line 2 has 2", score, "Line 4 has 4")
    assert "strict refuses" in unseen


@pytest.mark.parametrize(
    ("bad", "good", "cause"),
    [
        ([30, 1], [30, 1, "Oslo"], "has 2 cells"),
        ([30, [1], "Oslo"], [30, 1, "Oslo"], "has '[...]'"),
        ({"age": 30, "debt": 1}, {"age": 30, "debt": 1, "city": "Oslo"}, "has no 'city'"),
    ],
)
def test_a_json_row_of_the_wrong_shape_is_marked(client, model, score, bad, good, cause):
    body = {"model": model["id"], "bad_rows": "mark", "rows": [bad, good]}
    error, scored = outcomes(client.http.post("/predict", json=body).json())
    assert cause in error and scored == score
