"""Describes in OpenAPI what FastAPI cannot see: bodies read by our own reader, errors and keys."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel, Field, create_model

from core.model.document import Model
from service.answers.tensors import InferenceRequest
from service.api.access import PUBLIC
from service.api.problems import MEDIA_TYPE, InferenceError, Problem
from service.options.aliases import AliasOptions
from service.options.reading import ReadOptions
from service.options.scoring import EvaluateOptions, PredictOptions
from service.options.training import TrainOptions
from service.report.options import PointsOptions

DESCRIPTION = """\
Turn a table into a served, explainable model. The examples run as they stand: try **/train**, then
**/predict**. To send a file, choose `multipart/form-data` beside *Request body*. A file can also
be the body itself, with the options in the query string.

If the server asks for a key, press **Authorize**. Stored models and their reports are at [/](/).
"""

Schema = dict[str, Any]

_BINARY = {"type": "string", "format": "binary"}
_ROWS = [[hours, slept, hours + slept > 10] for hours in range(1, 9) for slept in (4, 6, 8)]
_LABELLED = {"columns": ["studied", "slept", "passed"], "rows": _ROWS}
_UNLABELLED = {"rows": [{"studied": 7, "slept": 8}, {"studied": 2, "slept": 5}]}
_TENSOR = {"name": "rows", "shape": [1, 2], "datatype": "FP64", "data": [7, 8]}

# By operation: the options that go with its table, and an example.
_TABLES: dict[str, tuple[type[BaseModel], Schema]] = {
    "train": (TrainOptions, {"target": "passed", "name": "exam", "n_estimators": 15, **_LABELLED}),
    "predict": (PredictOptions, {"model": "exam", "explain": True, **_UNLABELLED}),
    "evaluate": (EvaluateOptions, _LABELLED),
    "drift": (ReadOptions, _UNLABELLED),
    "plot_with_points": (PointsOptions, _LABELLED),
}
# Bodies that are JSON whatever their Content-Type says, so that `curl -d` works.
_DOCUMENTS: dict[str, tuple[type[BaseModel], Schema | None]] = {
    "import_model": (Model, None),
    "set_alias": (AliasOptions, {"version": 1}),
    "infer": (InferenceRequest, {"inputs": [_TENSOR]}),
    "infer_version": (InferenceRequest, {"inputs": [_TENSOR]}),
}


def files(*media_types: str) -> dict[int | str, Schema]:
    """For a route's `responses`: it answers with a file of one of these types."""
    return {200: {"content": {media_type: {"schema": _BINARY} for media_type in media_types}}}


def complete_openapi(api: FastAPI) -> None:
    generate = api.openapi

    def openapi() -> Schema:
        return api.openapi_schema or _complete(generate())

    api.openapi = openapi  # type: ignore[method-assign]


def _complete(document: Schema) -> Schema:
    schemas = document["components"]["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        fault = {MEDIA_TYPE: {"schema": _refer(Problem, schemas)}}
        if path.startswith("/v2"):
            fault = {"application/json": {"schema": _refer(InferenceError, schemas)}}
        for operation in operations.values():
            operation["responses"].pop("422", None)
            for statuses, meaning in (("4XX", "Refused"), ("5XX", "Unavailable for now")):
                operation["responses"][statuses] = {"description": meaning, "content": fault}
            if not PUBLIC.fullmatch(path):
                operation["security"] = [{"key": []}, {}]
            if bodies := _bodies(operation["operationId"], schemas):
                # openapi-python-client writes broken code for a required body of several types.
                operation["requestBody"] = {"required": len(bodies) == 1, "content": bodies}
    return document


def _bodies(operation: str, schemas: Schema) -> Schema | None:
    if operation in _DOCUMENTS:
        model, example = _DOCUMENTS[operation]
        shown = {"example": example} if example else {}
        return {"application/json": {"schema": _refer(model, schemas), **shown}}
    if operation not in _TABLES:
        return None
    options, example = _TABLES[operation]
    title = operation.title().replace("_", "")
    rows = create_model(
        f"{title}Rows",
        __base__=options,
        columns=(list[str] | None, Field(None, description="The names, if rows are arrays.")),
        rows=(list[dict[str, Any] | list[Any]], Field(description="Objects, or arrays.")),
    )
    form = schemas[f"{title}Form"] = _form(options.model_json_schema())
    lists = [name for name, field in form["properties"].items() if field["type"] == "array"]
    return {
        "application/json": {"schema": _refer(rows, schemas), "example": example},
        "multipart/form-data": {
            "schema": {"$ref": f"#/components/schemas/{title}Form"},
            "encoding": {name: {"style": "form", "explode": True} for name in lists},
        },
    }


def _form(options: Schema) -> Schema:
    """Form fields are plain text, and start out empty so that Swagger UI sends only the chosen."""
    properties: Schema = {"file": _BINARY | {"description": "CSV, JSON, Parquet, Arrow or xlsx."}}
    for name, field in options["properties"].items():
        kinds = [kind for kind in field.get("anyOf", [field]) if kind.get("type") != "null"]
        plain = {key: value for key, value in kinds[-1].items() if key not in ("default", "title")}
        blank: object = [] if plain["type"] == "array" else ""
        properties[name] = plain | {"description": field.get("description", ""), "example": blank}
    return {
        "type": "object",
        "properties": properties,
        "required": ["file", *options.get("required", [])],
    }


def _refer(model: type[BaseModel], schemas: Schema) -> Schema:
    schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
    for name, definition in {**schema.pop("$defs", {}), model.__name__: schema}.items():
        schemas.setdefault(name, definition)
    return {"$ref": f"#/components/schemas/{model.__name__}"}
