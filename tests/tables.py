"""One table, written in each format that the service reads."""

import csv
import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq


def saved(write):
    sink = io.BytesIO()
    write(sink)
    return sink.getvalue()


def as_rows(columns):
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue().encode()


def as_book(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(list(row))
    return book


def as_xlsx(rows):
    return saved(as_book(rows).save)


def as_parquet(columns, **options):
    return saved(lambda sink: pq.write_table(pa.table(columns), sink, **options))


def as_zip(files):
    def write(sink):
        with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(name, data)

    return saved(write)


def as_long_csv(rows):
    """The same table, padded past the size from which Arrow parses it."""
    return as_csv(rows) + b"\n" * 17_000


WRITERS = {
    "csv": lambda columns: as_csv(as_rows(columns)),
    "long csv": lambda columns: as_long_csv(as_rows(columns)),
    "xlsx": lambda columns: as_xlsx(as_rows(columns)),
    "json": lambda columns: json.dumps(
        {"columns": list(columns), "rows": as_rows(columns)[1:]}
    ).encode(),
    "parquet": as_parquet,
}


def halves(cells):
    """A column `x` beside `y`, which is 1 in the second half."""
    return {"x": list(cells), "y": [int(2 * i >= len(cells)) for i in range(len(cells))]}


def learnt(client, body, target="y", **options):
    """What a model learnt from a table, apart from how that was written."""
    document = client.document(client.train(body, target=target, n_estimators=8, **options))
    return [document[key] for key in ("classes", "stumps", "columns")]
