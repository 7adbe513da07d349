"""A model watched as it scores."""

from typing import Annotated

from fastapi import APIRouter, Query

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
def live_drift(state: StateDep, ref: Ref, hours: Hours = 24) -> LiveDrift:
    """How far the rows that the model has scored, on all replicas, are from its training rows."""
    state.context.live.flush()
    return live.live_drift(state.context, ref, hours)
