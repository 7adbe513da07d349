"""Files as people save them give the model that the clean file gives."""

import csv
import gzip
import io
import json
import unicodedata
from datetime import date, timedelta

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

HEADER = ["price", "rooms", "town", "sold"]
TOWNS = ["Besançon, Franche-Comté", "Orléans près de la forêt", "Saint-Étienne du Château"]
ROWS = [
    [1000 + i * 137.25, i % 5, TOWNS[i % 3], "yes" if i * 7 % 11 > 4 else "no"] for i in range(24)
]


def written(rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def priced(style, **dialect):
    return written([HEADER, *([style(row[0]), *row[1:]] for row in ROWS)], **dialect)


def learnt(client, body, target="sold", **options):
    document = client.document(client.train(body, target=target, n_estimators=8, **options))
    text = json.dumps(
        [document[key] for key in ("classes", "stumps", "columns")], ensure_ascii=False
    )
    return text.lower()


CLEAN = written()
SAVED = {
    **{f"separated by {s!r}": written(delimiter=s) for s in ";\t|"},
    **{f"lines end in {e!r}": written(lineterminator=e) for e in ("\r\n", "\r")},
    **{e: CLEAN.encode(e) for e in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252", "mac-roman")},
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "space after separator": written(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "padded": written([[f" {cell} " for cell in row] for row in (HEADER, *ROWS)]),
    "mixed line ends": CLEAN.replace("no\n", "no\r\n"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("no\n", "no\n\n  \n,,,\n") + ",,,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "hard spaces": CLEAN.replace(" de ", "\xa0de\xa0"),
    "upper-case header": written([map(str.upper, HEADER), *ROWS]),
    "exponents": priced("{:.8E}".format),
    "whole with point": written([HEADER, *([a, float(b), c, d] for a, b, c, d in ROWS)]),
    "title": "Sales 2024,,,\n,,,\n" + CLEAN,
    "export details": "Exported;2024-01-02\nBy;finance\n\n" + written(delimiter=";"),
    "sep line": "sep=;\n" + written(delimiter=";"),
    "totals": CLEAN + f"{sum(r[0] for r in ROWS)},{sum(r[1] for r in ROWS)},Total,\n",
    "totals and a footnote": CLEAN + f"{sum(r[0] for r in ROWS)},,Total sales,\n,,Source: us,\n",
    "two files joined": written([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "decimal comma": priced(lambda p: str(p).replace(".", ","), delimiter=";"),
    "german": priced(lambda p: f"{p:,.2f} €".translate(str.maketrans(",.", ".,")), delimiter=";"),
    "dollars": priced("${:,.2f}".format),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("how", SAVED)
def test_saved_another_way(client, how):
    body = SAVED[how] if isinstance(SAVED[how], bytes) else SAVED[how].encode()
    assert learnt(client, body) == learnt(client, CLEAN.encode())


def test_gbk_is_detected_and_remembered_for_scoring(client):
    text = "城市,好感度,结果\n" + "北京市,1,喜欢\n上海市,2,不喜欢\n广州市,3,喜欢\n" * 5
    model = client.train(text.encode("gbk"), target="结果")
    assert (model["features"], model["classes"]) == (["城市", "好感度"], ["不喜欢", "喜欢"])
    assert "gb18030" in model["warnings"][0]
    assert (
        client.predict(model, "城市,好感度\n上海市,2\n".encode("gbk"), strict=True)[0]["label"]
        == "不喜欢"
    )


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"x,y\n1,0\n\n2,1,9\n", "Line 4 has 3 cell(s), but the header has 2"),
        (b'x,n,y\n1,"a\nb",0\n2,1\n', "Line 4 has 2 cell(s)"),
        (b'y,x\n0,a\n1,"b\n0,c\n1,d\n', "Line 3 opens a quote"),
        (b'y,x\n0,a\n1,"b\n0,c\n1,"d"\n', "Line 3 opens a quote"),
        (b"x,y\nkg,label\n1,a\n2,a\n3,b\n4,b\n", "units"),
        (b"x;y\n1.234;0\n950;1\n", "set decimal"),
        (b"x,y\n12%,0\n0.5,1\n", "unit"),
        (b"", "no table"),
        (b"x,y\n", "no rows"),
        (b'{"rows": [[1, 2}', "line 1, column 16"),
        (b'{"x":1,"y":0}\n{"x":2,"y"}\n', "line 2"),
        (b"\x1f\x8b\x08 cut short", "gzip"),
        (b"PAR1\x15 cut short", "Parquet"),
        (b"PK\x03\x04 cut short", "xlsx"),
        (b"ARROW1 cut short", "Arrow"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(client, body, cause):
    assert cause in client.refused("/train", body, target="y")


def test_a_form_gives_what_a_body_gives(client):
    fields = {"target": "sold", "features": ["price", "town"], "n_estimators": 8, "name": ""}
    model = client.http.post("/train", data=fields, files={"file": CLEAN.encode()}).json()
    same = client.train(CLEAN.encode(), target="sold", features=["price", "town"], n_estimators=8)
    assert client.document(model)["stumps"] == client.document(same)["stumps"]


def test_the_sheet_that_holds_the_table_is_found(client):
    book, sink = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Sales")
    for row in (["Sales 2024"], [], HEADER, *ROWS):
        sheet.append(row)
    book.save(sink)
    assert learnt(client, sink.getvalue()) == learnt(client, CLEAN.encode())
    assert "no rows" in client.refused("/train", sink.getvalue(), target="sold", sheet="Sheet")


def every_format(columns):
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    objects = [dict(zip(columns, row, strict=True)) for row in rows]
    yield written([list(columns), *rows]).encode()
    yield written([list(columns), *rows], delimiter="\t").encode("utf-16")
    yield json.dumps({"columns": list(columns), "rows": rows}, default=str).encode()
    yield json.dumps(objects, default=str).encode()
    yield gzip.compress("\n".join(json.dumps(row, default=str) for row in objects).encode())
    table, sink = pa.table(columns), io.BytesIO()
    pq.write_table(table, sink)
    yield sink.getvalue()
    for writer, codec in ((pa.ipc.new_stream, None), (pa.ipc.new_file, "zstd")):
        sink = io.BytesIO()
        with writer(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=codec)) as out:
            out.write_table(table)
        yield sink.getvalue()
    book, sink = openpyxl.Workbook(), io.BytesIO()
    for row in (list(columns), *rows):
        book.active.append(row)
    book.save(sink)
    yield sink.getvalue()


CELLS = [
    st.integers(-5, 5),
    st.integers(-(10**9), 10**9).map(lambda n: n / 1000),
    st.sampled_from(["a", "b,c", 'd"e', "NA", "好", "f\ng", "007"]),
    st.integers(0, 900).map(lambda days: date(2020, 1, 1) + timedelta(days)),
]


@settings(max_examples=8)
@given(st.data())
def test_every_format_trains_the_same_model(client, data):
    def column(cells):
        return data.draw(st.lists(cells, min_size=9, max_size=9))

    names = ["w[kg],net", 'a"b', "好感度", "<b>"]
    columns = {name: column(st.none() | cells) for name, cells in zip(names, CELLS, strict=True)}
    columns["sold"] = column(
        data.draw(st.sampled_from([st.booleans(), st.sampled_from([2, 10]), st.sampled_from("ny")]))
    )
    assume(all(len(set(cells) - {None}) > 1 for cells in columns.values()))
    bodies = list(every_format(columns))
    assert len({learnt(client, body) for body in bodies}) == 1
    model = client.train(bodies[0], target="sold", n_estimators=8)
    assert len({tuple(client.scores(model, body)) for body in bodies}) == 1
