"""How a route declares the bodies that FastAPI cannot see, since our own reader takes them.

Schemas are named rather than built, so that none is built until /openapi.json is asked for.
"""

from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

BINARY = {"type": "string", "format": "binary"}

# The examples of all routes are about one model, `exam`.
_ROWS = [[hours, slept, hours + slept > 10] for hours in range(1, 9) for slept in (4, 6, 8)]
LABELLED = {"columns": ["studied", "slept", "passed"], "rows": _ROWS}
UNLABELLED = {"rows": [{"studied": 7, "slept": 8}, {"studied": 2, "slept": 5}]}


def takes_table(options: type[BaseModel], example: Schema) -> Schema:
    """For `openapi_extra`: the body is a table, with these options."""
    return _takes("table", options, example)


def takes_document(schema: type[BaseModel], example: Schema | None = None) -> Schema:
    """For `openapi_extra`: the body is JSON whatever its Content-Type, so that `curl -d` works."""
    return _takes("document", schema, example)


def files(*media_types: str) -> dict[int | str, Schema]:
    """For `responses`: the answer is a file of one of these types."""
    return {200: {"content": {media_type: {"schema": BINARY} for media_type in media_types}}}


def _takes(kind: str, schema: type[BaseModel], example: Schema | None) -> Schema:
    name = f"{schema.__module__}:{schema.__qualname__}"
    return {"x-body": {"kind": kind, "schema": name, "example": example}}
