"""A stored model as a file to download."""

from dataclasses import dataclass

from core.errors import InvalidInputError
from service.actions.context import Context
from service.exports.options import ExportOptions
from service.exports.sql_query import write_sql

MEDIA_TYPES = {"onnx": "application/octet-stream", "sql": "text/plain"}


@dataclass(frozen=True)
class File:
    name: str
    body: bytes


def export_file(context: Context, ref: str, options: ExportOptions) -> File:
    scorer = context.registry.get(ref).scorer
    if options.format == "sql":
        body = write_sql(scorer, options).encode()
    elif stray := options.model_dump(exclude={"format"}, exclude_defaults=True):
        raise InvalidInputError(f"The option '{next(iter(stray))}' applies only to format=sql.")
    else:
        from service.exports.onnx_graph import write_onnx

        body = write_onnx(scorer)
    model = scorer.model
    stem = f"{model.name}-{model.version}" if model.name else model.id
    return File(f"{stem}.{options.format}", body)
