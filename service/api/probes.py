"""Health, readiness and metrics."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from service.api.declarations import files
from service.api.state import StateDep

router = APIRouter(tags=["Operations"])


class Health(BaseModel):
    status: str = "ok"


@router.get("/health")
async def health() -> Health:
    """The process answers."""
    return Health()


@router.get("/ready")
def ready(state: StateDep) -> Health:
    """The store answers too."""
    state.context.models.changes_since(2**62)
    return Health()


@router.get("/metrics", response_class=Response, responses=files("text/plain"))
async def metrics(state: StateDep) -> Response:
    """For Prometheus."""
    return Response(await state.telemetry.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
