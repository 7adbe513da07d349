"""POST /columns."""

from fastapi import APIRouter, Request

from service.actions.columns import Columns, read_columns
from service.api.bodies import PayloadDep, unless_abandoned
from service.api.declarations import LABELLED, takes_table
from service.api.state import StateDep
from service.options.reading import ReadOptions

router = APIRouter(tags=["Train and predict"])


@router.post("/columns", openapi_extra=takes_table(ReadOptions, LABELLED))
async def columns(request: Request, state: StateDep, payload: PayloadDep) -> Columns:
    """The names of a table's columns, as /train would read them. Nothing is stored."""
    return await unless_abandoned(request, state.helpers.run(read_columns, payload))
