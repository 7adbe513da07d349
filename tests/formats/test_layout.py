"""Where the data begins and ends in a CSV file or a sheet."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import InvalidInputError
from service.formats import csv_text
from service.formats.reader import open_file
from service.formats.table import Wanted
from service.limits import Limits
from service.options.reading import ReadOptions
from tests.tables import as_csv, as_long_csv, as_xlsx, learnt

LAID_OUT = pytest.mark.parametrize("write", [as_csv, as_long_csv, as_xlsx])
HEADER = ["width", "depth", "y"]
ROWS = [[1 + i / 10, 20 + i * 37 % 11, "low" if i < 20 else "high"] for i in range(40)]


@pytest.fixture(scope="module")
def clean(client):
    return learnt(client, as_csv([HEADER, *ROWS]))


@pytest.fixture(scope="module")
def model(client):
    return client.train(as_csv([HEADER, *ROWS]), n_estimators=2)


@LAID_OUT
def test_a_file_with_no_header(client, write):
    for target in ("low", "high", "column_3"):
        assert "header=false" in client.refused("/train", write(ROWS), target=target)
    model = client.train(write(ROWS), target="column_3", header=False, n_estimators=2)
    assert (model["features"], model["metrics"]["training"]["rows"]) == (
        ["column_1", "column_2"],
        40,
    )
    for options in ({}, {"header": False}):
        predictions = client.predict(model, write([row[:2] for row in ROWS]), **options)
        assert [p["label"] for p in predictions] == [row[2] for row in ROWS]


def test_a_twin_may_lack_a_target_that_came_first(client):
    rows = [row[::-1] for row in ROWS]
    model = client.train(as_csv(rows), target="column_1", header=False, n_estimators=2)
    without = as_csv([row[1:] for row in rows])
    assert client.scores(model, without, header=False) == client.scores(model, as_csv(rows))


def test_words_alone_can_show_that_there_is_no_header(client):
    rows = [["ep"[i % 2], "xbs"[i % 3], "ny"[i % 2]] for i in range(30)]
    assert "header=false" in client.refused("/train", as_csv(rows), target="e")
    assert client.train(as_csv(rows), target="e", header=True)["features"] == ["x", "n"]


@pytest.mark.parametrize("names", [["0", "1", "2"], ["1990", "2005", "2010"], ["305", "17", "y"]])
def test_numbers_can_be_names(client, names):
    rows = [[*row[:2], int(row[2] == "low")] for row in ROWS]
    model = client.train(as_csv([names, *rows]), target=names[2], n_estimators=2)
    assert model["features"] == names[:2]
    assert len(client.predict(model, as_csv([names, *rows]))) == 40


@LAID_OUT
@pytest.mark.parametrize(
    "notes",
    [
        [["counted by hand", "", ""], ["", "", "see overleaf"]],
        [[], ["Source: our own survey"], ["* provisional"]],
        [["Some"], ["", "like to write"], ["", "", "here"]],
        [["Note: rounded", " partly", " estimated"]],
    ],
)
def test_notes_under_the_table_are_skipped(client, clean, model, write, notes):
    body = write([HEADER, *ROWS, *notes])
    assert learnt(client, body) == clean
    answer = client.ok("/predict", body, model=model["id"])
    assert len(answer["predictions"]) == 40 and "notes under" in str(answer["warnings"])


@LAID_OUT
def test_a_last_row_that_may_be_data_is_scored(client, model, write):
    rows = [[1, 4, "a"]] * 6
    for last in ([6, 24, "a"], ["", "", "New York"]):
        assert len(client.predict(model, write([HEADER, *rows, last]))) == 7
    assert len(client.predict(model, write([HEADER, *rows, [6, 24, "Total"]]))) == 6


@pytest.mark.parametrize("padding", ["", "\n" * 17_000], ids=["short", "long"])
@pytest.mark.parametrize(
    "lines",
    [
        ["width depth y", *("{} {} {}".format(*row) for row in ROWS)],
        ["  width\tdepth  y", *('{:7} {:6} \t"{}" '.format(*row) for row in ROWS)],
        [
            '"width"\t"depth"\t"y"',
            *('"{}"\t{}\t{}\t"{}"'.format(i, *r) for i, r in enumerate(ROWS)),
        ],
        ['"width" "depth" "y"', *('"r {}" {} {} "{}"'.format(i, *r) for i, r in enumerate(ROWS))],
        ["width,depth,y", *("{},{},{},".format(*row) for row in ROWS)],
    ],
    ids=["spaces", "aligned", "row names", "R's default", "last comma"],
)
def test_as_other_programs_write_it(client, clean, model, lines, padding):
    body = ("\n".join(lines) + padding).encode()
    assert learnt(client, body) == clean
    assert client.scores(model, body) == client.scores(model, as_csv([HEADER, *ROWS]))


def test_a_decimal_comma_is_no_row_name(client):
    assert "Line 2 has 3" in client.refused("/train", b"x,y\n1,5,0\n2,5,1\n3,5,1\n", target="y")


def test_an_open_quote_after_many_closed_ones_is_found(client):
    body = b"x,y\n1,0\n" + b'"a" ,' * 500 + b'"\n1,0\n2,1'
    assert "Line 3 opens a quote" in client.refused("/train", body, target="y")


def read(body, mark=False):
    wanted = Wanted(Limits(), ReadOptions(), ["a"], every_row=True, mark=mark)
    table = open_file(body, wanted.limits).table(wanted)
    cells = [table.coded(i) for i in range(len(table.names))]
    return [[column.values[code] for code in column.codes] for column in cells]


@given(
    st.lists(st.sampled_from([*',;\t |"\n\r\0a1é', "a,b\n", "Total", "Note: x"]), min_size=1),
    st.booleans(),
)
def test_any_text_is_read_or_refused(pieces, mark):
    with suppress(InvalidInputError):
        assert len(set(map(len, read("".join(pieces).encode(), mark)))) == 1


@given(st.lists(st.text('x,"\n é', max_size=6).map(lambda cell: cell.strip(" ")), min_size=1))
def test_both_parsers_read_back_what_was_written(cells):
    rows = [["a", "b", "c"], *([f"r{i}", cell, "z"] for i, cell in enumerate(cells))]
    assert read(as_csv(rows))[1] == read(as_long_csv(rows))[1] == cells


@given(
    st.lists(
        st.sampled_from(['1,"a\nb"\n', "2,plain\n", '3,"c ""d"""\r\n']), min_size=1, max_size=4
    )
)
def test_slabs_end_where_rows_do(rows):
    text = "".join(rows).encode() * 9_000
    blocks = [text[at : at + 35_000] for at in range(0, len(text), 35_000)]
    slabs = [slab for slab, _, _ in csv_text.slabs(blocks, ",", 70_000, 0)]
    assert b"".join(slabs) == text and all(slab[:2] in (b"1,", b"2,", b"3,") for slab in slabs)
