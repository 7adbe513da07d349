"""What a request carried, as its options and its file."""

from dataclasses import dataclass
from typing import Any

from service.formats.reader import Upload, open_file, unzip
from service.limits import Limits
from service.options.parsing import Options, add_option, gather, parse_options
from service.runtime.spool import Body


@dataclass(slots=True)
class Payload:
    """`body` is the form's file, or else the whole body. `fields` are of the query and the form.

    With `lines`, the request says that JSON in the body has a row on each line.
    """

    body: Body
    fields: list[tuple[str, str]]
    lines: bool = False


def open_request(payload: Payload, schema: type[Options], limits: Limits) -> tuple[Upload, Options]:
    """The request's table, not yet read, and its options, wherever they were given."""
    given: dict[str, Any] = gather(payload.fields, schema) if payload.fields else {}
    # With options given elsewhere, a lone object without "rows" can only be a row.
    upload = open_file(unzip(payload.body, limits), limits, payload.lines or bool(given))
    for name, value in upload.json.options.items() if upload.json else ():
        add_option(given, name, value, schema)
    for value in given.values():
        if isinstance(value, list | dict):
            limits.option_items.check(len(value), "items in an option")
    return upload, parse_options(schema, given)
