"""Workbooks, archives, and the files of statistics programs and data frames."""

import base64
import bz2
import lzma
import struct
import uuid
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableRow
from odf.text import P

from tests.tables import as_book, as_csv, as_parquet, as_rows, as_xlsx, as_zip, learnt, saved

COLUMNS = {
    "size": [i * 1.5 for i in range(24)],
    "town": ["Nice"] * 8 + ["Oslo"] * 8 + ["Pune"] * 8,
    "y": ["no" if i % 16 < 7 else "yes" for i in range(24)],
}
ROWS, FRAME = as_rows(COLUMNS), pd.DataFrame(COLUMNS)
CSV = as_csv(ROWS)
MERGED = [row if i % 8 == 1 or not i else [row[0], None, row[2]] for i, row in enumerate(ROWS)]


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sales")
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            if cell is not None:
                sheet.write_merge(i, i + 7 * (rows is MERGED and i > 0 and j == 1), j, j, cell)
    return saved(book.save)


def ods(rows, repeats=1):
    book, sheet = OpenDocumentSpreadsheet(), Table(name="Sales")
    for i, row in enumerate(rows):
        sheet.addElement(line := TableRow(numberrowsrepeated=repeats))
        for j, cell in enumerate(row):
            span = {"numberrowsspanned": 8} if rows is MERGED and i > 0 and j == 1 else {}
            if isinstance(cell, str):
                line.addElement(text := TableCell(valuetype="string", **span))
                text.addElement(P(text=cell))
            else:
                number = TableCell(valuetype="float", value=cell or 0)
                line.addElement(CoveredTableCell() if cell is None else number)
    book.spreadsheet.addElement(sheet)
    return saved(book.write)


def merged_xlsx():
    book = as_book([["Sales"], *MERGED, ["Counted by hand"]])
    for cells in ("A1:C1", "B3:B10", "B11:B18", "B19:B26", "A27:C27"):
        book.active.merge_cells(cells)
    return saved(book.save)


def hidden_first():
    book = as_book(ROWS)
    old = book.create_sheet("Old", 0)
    for row in ROWS[:12]:
        old.append(row)
    old.sheet_state = "hidden"
    book.active = 1
    return saved(book.save)


def sas_transport():
    """Version 5 of the format: cards of 80 bytes, and numbers as IBM's hexadecimal floats."""

    def title(kind, numbers="0" * 30):
        return f"HEADER RECORD*******{kind:8}HEADER RECORD!!!!!!!{numbers}  ".encode()

    def cell(value):
        if isinstance(value, str):
            return value.encode().ljust(8)
        digits = 1 + (value >= 16)
        return bytes([64 + digits if value else 0]) + int(value * 16 ** (14 - digits)).to_bytes(7)

    def cards(data):
        return data.ljust(-(-len(data) // 80) * 80)

    when = "01JAN20:00:00:00"
    variables = (
        struct.pack(
            ">4h8s40s8s3h2x8s2hl52x",
            1 + (i > 0),
            0,
            8,
            i + 1,
            name.encode().ljust(8),
            b"",
            b"",
            0,
            0,
            0,
            b"",
            0,
            0,
            8 * i,
        )
        for i, name in enumerate(COLUMNS)
    )
    return b"".join(
        [
            title("LIBRARY"),
            f"{'SAS     SAS     SASLIB  9.4':64}{when}{when:80}".encode(),
            title("MEMBER", "000000000000000001600000000140"),
            title("DSCRPTR"),
            f"{'SAS     SALES   SASDATA 9.4':64}{when}{when:80}".encode(),
            title("NAMESTR", f"{3:010}".ljust(30, "0")),
            cards(b"".join(variables)),
            title("OBS"),
            cards(b"".join(cell(value) for row in ROWS[1:] for value in row)),
        ]
    )


def with_int128():
    """As Polars writes it: the type is noted in the Arrow schema, which pyarrow then rejects."""
    table = pa.table(COLUMNS | {"big": pa.array(range(24), pa.int16())})
    schema = table.schema.serialize().to_pybytes()
    at = schema.index(b"\x01\x10\0\0\0")
    noted = base64.b64encode(schema[: at + 1] + b"\x80" + schema[at + 2 :])

    def write(sink):
        with pq.ParquetWriter(sink, table.schema, store_schema=False) as writer:
            writer.write_table(table)
            writer.add_key_value_metadata({"ARROW:schema": noted})

    return saved(write)


FILES = {
    "xls": lambda: xls(ROWS),
    "ods": lambda: ods(ROWS),
    "merged xlsx": merged_xlsx,
    "merged xls": lambda: xls(MERGED),
    "merged ods": lambda: ods(MERGED),
    "hidden sheet": hidden_first,
    "zip": lambda: as_zip({"a/": "", "a/t.csv": CSV, "__MACOSX/._t.csv": "x", "README.txt": "x"}),
    "zipped xlsx": lambda: as_zip({"t.xlsx": as_xlsx(ROWS)}),
    "bzip2": lambda: bz2.compress(CSV),
    "xz": lambda: lzma.compress(CSV),
    "old stata": lambda: saved(lambda sink: FRAME.to_stata(sink, write_index=False)),
    "labelled stata": lambda: saved(
        lambda sink: FRAME.astype({"town": "category"}).to_stata(
            sink, write_index=False, version=118
        )
    ),
    "sas": sas_transport,
    "split": lambda: FRAME.to_json(orient="split").encode(),
    "binary text": lambda: as_parquet(COLUMNS | {"town": [t.encode() for t in COLUMNS["town"]]}),
    "int128": with_int128,
}


@pytest.fixture(scope="module")
def model(client):
    return client.train(CSV, n_estimators=8)


@pytest.mark.parametrize("kind", FILES)
def test_it_trains_and_scores_as_csv_does(client, model, kind):
    body, options = FILES[kind](), {"ignore": "big"} if kind == "int128" else {}
    assert learnt(client, body, **options) == learnt(client, CSV)
    assert client.scores(model, body) == client.scores(model, CSV)


IDS = [uuid.UUID(int=i // 8) for i in range(24)]
DAYS = [datetime(2020, 1, i + 1) for i in range(23)] + [datetime(9999, 12, 31)]
MONTHS = pd.period_range("2020-01", periods=24, freq="M")


@pytest.mark.parametrize(
    ("stored", "cells", "options"),
    [
        (pa.array(DAYS), DAYS, {"use_deprecated_int96_timestamps": True, "store_schema": False}),
        (pa.array([i.bytes for i in IDS], pa.uuid()), IDS, {}),
        (pa.array(pd.Series(MONTHS)), MONTHS, {}),
    ],
    ids=["int96", "uuid", "period"],
)
def test_parquets_own_types(client, stored, cells, options):
    parquet = as_parquet({"x": stored, "y": COLUMNS["y"]}, **options)
    written = as_csv(as_rows({"x": list(map(str, cells)), "y": COLUMNS["y"]}))
    assert learnt(client, parquet) == learnt(client, written)


def test_a_sheet_that_only_mentions_a_column_is_passed_over(client, model):
    book = as_book(ROWS)
    book.create_sheet("Read me", 0).append(["size", "in square metres"])
    assert client.scores(model, saved(book.save)) == client.scores(model, CSV)


def test_sheet_picks_among_zipped_tables(client):
    body = as_zip({"train.csv": CSV, "test.csv": as_csv(ROWS[:3])})
    assert "'train.csv', 'test.csv'; set sheet" in client.refused("/train", body, target="y")
    assert learnt(client, body, sheet="train.csv") == learnt(client, CSV)


def test_a_formula_with_no_value_is_refused_where_it_is_used(client, model):
    body = as_xlsx([[*ROWS[0], "double"], *([*row, "=A2*2"] for row in ROWS[1:])])
    assert "'double' has a formula with no stored value" in client.refused(
        "/train", body, target="y"
    )
    assert learnt(client, body, ignore="double") == learnt(client, CSV)
    assert client.scores(model, body) == client.scores(model, CSV)


def test_a_repeat_count_cannot_fill_memory(client):
    assert "DECODED_BYTES" in client.refused("/train", ods(ROWS, 1_000_000), 413, target="y")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"$FL2@(#) SPSS DATA FILE\0\0", "SPSS file; save it as CSV"),
        (b"% Iris\n\n@RELATION iris\n@ATTRIBUTE y {a,b}\n@DATA\na\n", "ARFF file; save it as CSV"),
        (b"+1 1:0.7 2:1 4:-0.3\n-1 1:0.5 3:1\n", "LibSVM file"),
        (b"<stata_dta> cut short", "Stata file is damaged"),
        (b"\xd0\xcf\x11\xe0 cut short", "damaged xlsx, xls or ods"),
        (b'{"target": "y", "table": [1]}', '"rows"'),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(client, body, cause):
    options = {} if body.startswith(b"{") else {"target": "y"}
    assert cause in client.refused("/train", body, **options)
