"""The one way in for a table: a request's bytes to its options and its named columns."""

import gzip
import re
import zlib
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from core.errors import InvalidInputError
from service.options import Options, gather, given_twice, parse_options
from service.settings import Settings
from service.spool import SMALL_BYTES, Body, Collector, Stream, blocks
from service.tables.from_json import JsonBody, json_table, parse_json
from service.tables.table import Table, Wanted

_JSON = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*(?:\{\s*["}\']|\[\s*[\[{\]])|(?:\xff\xfe|\xfe\xff\0)[\[{]'
)
_PACKED = (b"\x1f\x8b", b"PAR1\x15", b"PK\x03\x04", b"ARROW1\0", b"\xff\xff\xff\xff")
_MAX_FIELDS = 50_000


@dataclass(slots=True)
class Payload:
    """What a request carried."""

    body: Body
    content_type: str = ""
    query: str = ""

    def is_light(self) -> bool:
        """Whether it is small, and will stay so: compressed formats can unpack to any size."""
        if not isinstance(self.body, bytes):
            return False
        if self.content_type.startswith("multipart/"):
            return not any(b"\r\n\r\n" + magic in self.body for magic in _PACKED)
        return not is_packed(self.body)

    def close(self) -> None:
        if not isinstance(self.body, bytes):
            self.body.close()


@dataclass(slots=True)
class Upload:
    """The file that holds a table; parsed already if it is JSON, which may hold options too."""

    file: Body
    json: JsonBody | None

    def table(self, wanted: Wanted) -> Table:
        """Read the table. That lets go of the file's bytes, so it can be done once."""
        data, self.file = self.file, b""
        if self.json:
            return json_table(self.json, wanted)
        magic = data[:8]
        if magic.startswith(b"\xd0\xcf\x11\xe0"):
            raise InvalidInputError("This is an old or a protected Excel file; save it as xlsx.")
        if not is_packed(magic):
            from service.tables.from_csv import read_csv

            return read_csv(data, wanted)
        if magic.startswith(b"PK"):
            from service.tables.from_xlsx import read_xlsx as read
        elif magic.startswith(b"PAR1"):
            from service.tables.from_columnar import read_parquet as read
        else:
            from service.tables.from_columnar import read_arrow as read
        return read(data[:], wanted)


def open_request(
    payload: Payload, schema: type[Options], settings: Settings
) -> tuple[Upload, Options]:
    """The request's table, not yet read, and its options, wherever they were given."""
    fields = parse_qsl(payload.query) if payload.query else []
    in_form = payload.content_type.startswith("multipart/")
    data = _read_form(payload, fields) if in_form else payload.body
    given = gather(fields, schema) if fields else {}
    # With options given elsewhere, a lone object without "rows" can only be a row.
    lines = in_form or bool(given) or payload.content_type.endswith(("ndjson", "jsonl"))
    upload = open_file(unzip(data, settings), settings, lines)
    if upload.json and not given:
        given = upload.json.options
    elif upload.json:
        for name, value in upload.json.options.items():
            if str(given.setdefault(name, value)).lower() != str(value).lower():
                raise given_twice(name)
    return upload, parse_options(schema, given)


def open_file(data: Body, settings: Settings, lines: bool = True) -> Upload:
    """The format is told from the bytes, since curl's default Content-Type says nothing."""
    if not data:
        raise InvalidInputError("The request has no table: send JSON rows, or a file.")
    if not _JSON.match(data[:SMALL_BYTES]):
        return Upload(data, None)
    settings.check("max_json_bytes", len(data), "bytes of JSON")
    return Upload(data, parse_json(data[:], settings, lines))


def is_packed(data: Body) -> bool:
    return data[:8].startswith(_PACKED)


def unzip(data: Body, settings: Settings) -> Body:
    """`data` itself, unless it is gzip."""
    if data[:2] != b"\x1f\x8b":
        return data
    unpacked = Collector()
    try:
        with gzip.open(Stream(data)) as file:
            while block := file.read(SMALL_BYTES):
                unpacked.add(block)
                settings.check("max_body_bytes", unpacked.size, "bytes after decompression")
    except (OSError, EOFError, zlib.error):
        raise InvalidInputError("The gzip data is damaged or cut short.") from None
    return unpacked.body()


def _read_form(payload: Payload, fields: list[tuple[str, str]]) -> bytes:
    """The form's file. Its other fields are added to `fields`."""
    from python_multipart.multipart import Field, File, FormParser, parse_options_header

    files: list[File] = []
    complete: list[bool] = []

    def on_field(field: Field) -> None:
        if field.value:
            fields.append(((field.field_name or b"").decode(), field.value.decode()))
        if len(fields) > _MAX_FIELDS:
            raise InvalidInputError(f"The form has more than {_MAX_FIELDS:,} fields.")

    def on_file(file: File) -> None:
        files.append(file)
        if len(files) > 1:
            raise InvalidInputError("The form has more than one file; send one table.")

    try:
        parser = FormParser(
            "multipart/form-data",
            on_field,
            on_file,
            lambda: complete.append(True),
            boundary=parse_options_header(payload.content_type)[1].get(b"boundary"),
            config={"MAX_MEMORY_FILE_SIZE": float("inf")},
        )
        for block in blocks(payload.body):
            parser.write(block)
    except ValueError:
        complete.clear()
    if not complete:
        raise InvalidInputError("The multipart form is malformed or cut short.")
    if not files:
        raise InvalidInputError("The form has no file; with curl, write -F file=@table.csv.")
    buffer: Any = files[0].file_object
    with buffer:
        return bytes(buffer.getvalue())
