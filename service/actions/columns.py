"""A first look at a table, from which to choose its target."""

from pydantic import BaseModel

from service.actions.context import Context
from service.formats.request import Payload, open_request
from service.formats.table import Wanted
from service.options.reading import ReadOptions


class Columns(BaseModel):
    columns: list[str]
    warnings: list[str]


def read_columns(context: Context, payload: Payload) -> Columns:
    limits = context.settings.limits
    upload, options = open_request(payload, ReadOptions, limits)
    table = next(upload.batches(Wanted(limits, options, [])))
    named = [name for name in table.names if name.strip()]
    return Columns(columns=named, warnings=table.notes)
