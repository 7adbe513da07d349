"""Cells and rows that could be read two ways: they are read rightly, or refused."""

import io

import openpyxl
import pytest


def lines(header, cells, separator=","):
    """A file of one column beside `y`, which is 1 in the second half."""
    rows = (f"{cell}{separator}{int(2 * i >= len(cells))}" for i, cell in enumerate(cells))
    return "\n".join([f"{header}{separator}y", *rows, ""]).encode()


def feature(client, body, **options):
    return client.document(client.train(body, n_estimators=1, **options))["columns"][0]


def test_a_fraction_is_not_scored_as_a_percentage(client):
    model = client.train(lines("rate", [f"{i}%" for i in range(5, 45)]), n_estimators=1)
    assert [p["label"] for p in client.predict(model, b"rate\n10%\n40%\n")] == [0, 1]
    assert client.predict(model, {"rate": [40]})[0]["label"] == 1
    for table in (b"rate\n0.1\n0.4\n", {"rate": [0.4]}):
        assert "scale is ambiguous" in client.refused("/predict", table, model=model["id"])


def test_other_rows_cannot_sway_a_decimal_mark(client):
    prices = [f"{i * 100:,}.50".translate(str.maketrans(",.", ".,")) for i in range(1, 21)]
    model = client.train(lines("price", prices, ";"), n_estimators=1)
    assert client.predict(model, b"price;note\n1.900;2.5\n")[0]["label"] == 1
    assert client.predict(model, b"price\n1900,5\n950,5\n") == client.predict(
        model, {"price": [1900.5, 950.5]}
    )


def test_versions_that_differ_only_as_text_stay_apart(client):
    body = lines("version", ["3.1"] * 5 + ["3.10"] * 5)
    assert feature(client, body, categorical="version")["categories"] == ["3.1", "3.10"]
    assert client.train(body, target="version", n_estimators=1)["classes"] == ["3.1", "3.10"]


def test_a_gap_among_true_and_false_is_no_class(client):
    body = b"x,y\n1,TRUE\n2,FALSE\n3,NA\n4,TRUE\n"
    assert client.train(body, n_estimators=1)["classes"] == [False, True]


def test_one_padded_number_does_not_make_codes(client):
    assert feature(client, lines("age", ["07", *range(8, 60)]))["range"] == [7, 59]


def test_accountants_numbers(client):
    assert feature(client, lines("net", ["$(12.50)", "$-", "$ 3.00", "$4.00"]))["range"] == [
        -12.5,
        4,
    ]


def test_a_superscript_is_no_digit(client):
    body = lines("area", [*range(40), "10²"])
    assert "'10²'" in client.refused("/train", body, target="y")


def test_a_year_that_may_come_first_is_refused(client):
    body = lines("day", [f"24-03-{day:02}" for day in range(1, 29)])
    assert "ambiguous" in client.refused("/train", body, target="y")


def test_a_sheets_number_is_never_read_as_thousands(client):
    book, sink = openpyxl.Workbook(), io.BytesIO()
    for row in (["x", "y"], ["2,5", 0], [1.234, 0], [3.125, 1], [4.375, 1]):
        book.active.append(row)
    book.save(sink)
    assert "'2,5', which is not a number" in client.refused("/train", sink.getvalue(), target="y")


@pytest.mark.parametrize("body", [b"x,note\n1,a\n,\n9,b\n,\n", b"x\n1\n\n9\n\n"])
def test_an_empty_row_keeps_its_place_when_scoring(client, body):
    model = client.train(lines("x", range(10)), n_estimators=1)
    assert client.scores(model, body) == client.scores(model, {"x": [1, None, 9]})


def test_all_absent_features_are_named_at_once(client):
    model = client.train({"a": [1, 2], "b": [1, 2], "c": [1, 2], "y": [0, 1]})
    assert "also missing: 'c'" in client.refused("/predict", {"a": [1]}, model=model["id"])


def test_a_comma_that_can_only_be_decimal_is_read(client):
    model = client.train(lines("x", [i + 0.5 for i in range(10)]), n_estimators=1)
    assert [p["label"] for p in client.predict(model, {"x": ["1,5", "8,25"]})] == [0, 1]
    assert "ambiguous" in client.refused("/predict", {"x": ["1,5", "8,250"]}, model=model["id"])
