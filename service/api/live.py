"""A model watched as it scores."""

import asyncio
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query

from core.errors import UnavailableError
from service.actions import live
from service.actions.live import LiveDrift
from service.api.parameters import Ref
from service.api.state import StateDep
from service.store.live import KEPT_HOURS

router = APIRouter(tags=["Models"])

Hours = Annotated[
    int, Query(ge=1, le=KEPT_HOURS, description="Counted back from the start of this hour.")
]


@router.get("/models/{ref}/drift")
async def live_drift(state: StateDep, ref: Ref, hours: Hours = 24) -> LiveDrift:
    """How far the rows that the model has scored, on all replicas, are from its training rows."""
    state.counter.flush()
    # A store that is full can still be read.
    with suppress(UnavailableError):
        await asyncio.to_thread(state.context.live.flush)
    return await asyncio.to_thread(live.live_drift, state.context, ref, hours)
