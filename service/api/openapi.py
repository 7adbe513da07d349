"""Describes in OpenAPI what FastAPI cannot see: bodies read by our own reader, errors and keys."""

import json
from pkgutil import resolve_name
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel, Field, create_model

from core.model.document import NAME_PATTERN
from service.api.access import PUBLIC
from service.api.declarations import BINARY, Schema
from service.api.problems import MEDIA_TYPE, InferenceError, Problem
from service.options.parsing import spellings
from service.store.refs import ALIAS_PATTERN

DESCRIPTION = """\
Turn a table into a served, explainable model. The examples run as they stand, from the top down:
try **/train**, then **/predict**. To send a file, choose `multipart/form-data` beside *Request
body*. A file can also be the body itself, with the options in the query string.

If the server asks for a key, press **Authorize**. [The front page](./) trains in three clicks, and
leads to each model's report.
"""
_ERRORS = {
    401: "The server asks for a key, and the request has no valid one.",
    403: "This key may only read, or the request comes from a page or a host that is not allowed.",
    404: "There is no such model, alias or job.",
    409: "That conflicts with what is stored.",
    413: "The request is past a limit, which the answer names.",
    422: "A table or an option cannot be used; the answer names the cause.",
    429: "The server is too busy; try again after `Retry-After` seconds.",
    503: "The store is down or full; try again after `Retry-After` seconds.",
}
# What a first call may need. Swagger UI shows the first few fields, and folds the rest away.
_LEADING = ("name", "algorithm", "ignore", "explain", "keep", "interval")
_PATTERNS = {
    NAME_PATTERN: "Up to 100 letters, digits and `_.-`, starting with a letter or a digit.",
    ALIAS_PATTERN: "Up to 100 letters, digits and `_.-`, starting with a letter.",
}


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
        for method, operation in operations.items():
            if declared := operation.pop("x-body", None):
                bodies = _bodies(operation["operationId"], declared, schemas)
                # openapi-python-client writes broken code for a required body of several types.
                operation["requestBody"] = {"required": len(bodies) == 1, "content": bodies}
            if not PUBLIC.fullmatch(path):
                operation["security"] = [{"key": []}, {}]
            operation["responses"].pop("422", None)
            operation["responses"] |= _errors(method, path, operation, schemas)
            for parameter in operation.get("parameters", ()):
                _put_in_words(parameter["schema"], parameter)
    return document


def _errors(method: str, path: str, operation: Schema, schemas: Schema) -> Schema:
    has_body = "requestBody" in operation
    applies = {
        401: "security" in operation,
        404: "{" in path or has_body,
        409: method in ("put", "delete") or "201" in operation["responses"],
        413: has_body,
        422: has_body or "parameters" in operation,
        429: has_body,
    }
    meanings = {str(status): text for status, text in _ERRORS.items() if applies.get(status, True)}
    fault = {MEDIA_TYPE: {"schema": _refer(Problem, schemas)}}
    if path.startswith("/v2"):
        meanings = {status.replace("422", "400"): text for status, text in meanings.items()}
        fault = {"application/json": {"schema": _refer(InferenceError, schemas)}}
    meanings["default"] = "Any other error. All errors have this form."
    return {status: {"description": text, "content": fault} for status, text in meanings.items()}


def _put_in_words(schema: Schema, described: Schema) -> None:
    """Swagger UI shows a pattern as it is, and refuses with it before the server can explain."""
    for kind in schema.get("anyOf", [schema]):
        if words := _PATTERNS.get(kind.get("pattern")):
            described["description"] = f"{described.get('description', '')} {words}".strip()
            del kind["pattern"]


def _bodies(operation: str, declared: Schema, schemas: Schema) -> Schema:
    schema, example = resolve_name(declared["schema"]), json.loads(declared["example"])
    title = operation.title().replace("_", "")
    if declared["kind"] == "table":
        schemas[f"{title}Form"] = _form(schema, "A table: CSV, Excel, Parquet, JSON and more.")
        schema = _with_rows(f"{title}Rows", schema)
    elif declared["kind"] == "file":
        schemas[f"{title}Form"] = _form(create_model(title), "The document, as JSON.")
    bodies = {"application/json": {"schema": _refer(schema, schemas), "example": example}}
    if form := schemas.get(f"{title}Form"):
        lists = [name for name, field in form["properties"].items() if field["type"] == "array"]
        bodies["multipart/form-data"] = {
            "schema": {"$ref": f"#/components/schemas/{title}Form"},
            "encoding": {name: {"style": "form", "explode": True} for name in lists},
        }
    return bodies


def _with_rows(title: str, options: type[BaseModel]) -> type[BaseModel]:
    return create_model(
        title,
        __base__=options,
        columns=(list[str] | None, Field(None, description="The names, if rows are arrays.")),
        rows=(list[dict[str, Any] | list[Any]], Field(description="Objects, or arrays.")),
    )


def _form(options: type[BaseModel], file: str) -> Schema:
    """Form fields are plain text, and start out empty so that Swagger UI sends only the chosen."""
    schema = options.model_json_schema()
    properties: Schema = {"file": BINARY | {"description": file, "example": ""}}
    fields, required = schema["properties"], schema.get("required", [])
    for name in sorted(fields, key=lambda name: (name not in required, name not in _LEADING)):
        field = fields[name]
        kinds = [kind for kind in field.get("anyOf", [field]) if kind.get("type") != "null"]
        plain = {key: value for key, value in kinds[-1].items() if key not in ("default", "title")}
        if spellings(options)[name] == "json":
            plain = {"type": "string"}
        blank: object = [] if plain["type"] == "array" else ""
        properties[name] = plain | {"description": field.get("description", ""), "example": blank}
        _put_in_words(properties[name], properties[name])
    return {"type": "object", "properties": properties, "required": ["file", *required]}


def _refer(model: type[BaseModel], schemas: Schema) -> Schema:
    schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
    for name, definition in {**schema.pop("$defs", {}), model.__name__: schema}.items():
        schemas.setdefault(name, definition)
    return {"$ref": f"#/components/schemas/{model.__name__}"}
