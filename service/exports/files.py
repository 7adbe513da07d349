"""A stored model as a file to download."""

from dataclasses import dataclass

from core.errors import InvalidInputError
from service.actions.context import Context
from service.exports.options import ExportOptions, format_of
from service.exports.sql_query import write_sql

MEDIA_TYPES = {"onnx": "application/octet-stream", "sql": "text/plain", "scorecard": "text/csv"}


@dataclass(frozen=True)
class File:
    name: str
    body: bytes


def export_file(context: Context, ref: str, options: ExportOptions) -> File:
    for option in options.given():
        if (own := format_of(option)) != options.format:
            raise InvalidInputError(f"The option '{option}' applies only to format={own}.")
    scorer = context.registry.get(ref).scorer
    model = scorer.model
    stem = f"{model.name}-{model.version}" if model.name else model.id
    if options.format == "sql":
        return File(f"{stem}.sql", write_sql(scorer, options).encode())
    # Their libraries load on first use.
    if options.format == "scorecard":
        from service.exports.scorecard import write_scorecard

        return File(f"{stem}-scorecard.csv", write_scorecard(scorer, options))
    from service.exports.onnx_graph import write_onnx

    return File(f"{stem}.onnx", write_onnx(scorer))
