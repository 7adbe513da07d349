"""A request's bytes to its options and its file."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from core.errors import InvalidInputError
from service.formats.reader import PACKED, Upload, is_packed, open_file, unzip
from service.limits import Limits
from service.options.parsing import Options, gather, given_twice, parse_options
from service.runtime.spool import Body, blocks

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
            return not any(b"\r\n\r\n" + magic in self.body for magic in PACKED)
        return not is_packed(self.body)

    def close(self) -> None:
        if not isinstance(self.body, bytes):
            self.body.close()


def open_request(payload: Payload, schema: type[Options], limits: Limits) -> tuple[Upload, Options]:
    """The request's table, not yet read, and its options, wherever they were given."""
    fields = parse_qsl(payload.query) if payload.query else []
    in_form = payload.content_type.startswith("multipart/")
    data = _read_form(payload, fields) if in_form else payload.body
    given = gather(fields, schema) if fields else {}
    # With options given elsewhere, a lone object without "rows" can only be a row.
    lines = in_form or bool(given) or payload.content_type.endswith(("ndjson", "jsonl"))
    upload = open_file(unzip(data, limits), limits, lines)
    if upload.json and not given:
        given = upload.json.options
    elif upload.json:
        for name, value in upload.json.options.items():
            if str(given.setdefault(name, value)).lower() != str(value).lower():
                raise given_twice(name)
    return upload, parse_options(schema, given)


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
