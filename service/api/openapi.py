"""Describes in OpenAPI what FastAPI cannot see: bodies read by our own reader, errors and keys."""

from pkgutil import resolve_name
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel, Field, create_model

from service.api.access import PUBLIC
from service.api.declarations import BINARY, Schema
from service.api.problems import MEDIA_TYPE, InferenceError, Problem

DESCRIPTION = """\
Turn a table into a served, explainable model. The examples run as they stand: try **/train**, then
**/predict**. To send a file, choose `multipart/form-data` beside *Request body*. A file can also
be the body itself, with the options in the query string.

If the server asks for a key, press **Authorize**. Stored models and their reports are at [/](/).
"""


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
            if declared := operation.pop("x-body", None):
                bodies = _bodies(operation["operationId"], declared, schemas)
                # openapi-python-client writes broken code for a required body of several types.
                operation["requestBody"] = {"required": len(bodies) == 1, "content": bodies}
    return document


def _bodies(operation: str, declared: Schema, schemas: Schema) -> Schema:
    options, example = resolve_name(declared["schema"]), declared.get("example")
    if declared["kind"] == "document":
        shown = {"example": example} if example else {}
        return {"application/json": {"schema": _refer(options, schemas), **shown}}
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
    properties: Schema = {"file": BINARY | {"description": "CSV, JSON, Parquet, Arrow or xlsx."}}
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
