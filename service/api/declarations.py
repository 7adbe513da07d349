"""How a route declares the bodies that FastAPI cannot see, since our own reader takes them.

Schemas are named rather than built, so that none is built until /openapi.json is asked for.
"""

import json
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

BINARY = {"type": "string", "format": "binary"}

# The examples of all routes are about one model, `exam`, but for one that is imported and deleted.
_ROWS = [[hours, slept, hours + slept > 10] for hours in range(1, 9) for slept in (4, 6, 8)]
LABELLED = {"columns": ["studied", "slept", "passed"], "rows": _ROWS}
UNLABELLED = {"rows": [{"studied": 7, "slept": 8}, {"studied": 2, "slept": 5}]}
DOCUMENT: Schema = {
    "format_version": 2,
    "id": "by-hand",
    "created_at": "2027-01-01T00:00:00Z",
    "task": "classification",
    "algorithm": "logitboost",
    "loss": "log_loss",
    "target": "passed",
    "classes": [False, True],
    "threshold": 0.5,
    "features": ["studied"],
    "feature_types": {"studied": "number"},
    "columns": [
        {
            "name": "studied",
            "type": "number",
            "edges": [4.5],
            "shares": [0.5, 0.5],
            "missing_share": 0,
        }
    ],
    "intercept": [-1],
    "scale": 2,
    "stumps": [{"feature": "studied", "threshold": 4.5, "step": [2]}],
    "n_stumps": 1,
    "pairs": [],
    "recipe": {},
    "stop_reason": "Written by hand.",
    "metrics": {"held_out": None, "training": None, "baseline": {"basis": "none", "rows": 0}},
    "learning_curve": [],
    "diagnostics": None,
    "warnings": [],
    "fingerprint": "",
}


def takes_table(options: type[BaseModel], example: Schema) -> Schema:
    """For `openapi_extra`: the body is a table, with these options."""
    return _takes("table", options, example)


def takes_document(schema: type[BaseModel], example: Schema) -> Schema:
    """For `openapi_extra`: the body is JSON whatever its Content-Type, so that `curl -d` works."""
    return _takes("document", schema, example)


def takes_file(schema: type[BaseModel], example: Schema) -> Schema:
    """For `openapi_extra`: the body is such a document, or a form with it as its file."""
    return _takes("file", schema, example)


def files(*media_types: str) -> dict[int | str, Schema]:
    """For `responses`: the answer is a file of one of these types."""
    return {200: {"content": {media_type: {"schema": BINARY} for media_type in media_types}}}


def _takes(kind: str, schema: type[BaseModel], example: Schema) -> Schema:
    name = f"{schema.__module__}:{schema.__qualname__}"
    # As text, since FastAPI drops every null from what it is given.
    return {"x-body": {"kind": kind, "schema": name, "example": json.dumps(example)}}
