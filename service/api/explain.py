"""A model for people to read: its tables."""

from fastapi import APIRouter, Request, Response

from core.inspect.explanation import Shapes
from service.actions.inspect import shapes_json
from service.answers.media import JSON
from service.api.bodies import unless_abandoned
from service.api.parameters import Ref
from service.api.state import StateDep

router = APIRouter(prefix="/models/{ref}", tags=["Explain and export"])


@router.get("/shapes", response_model=Shapes)
async def shapes(request: Request, state: StateDep, ref: Ref) -> Response:
    """The whole model as a table for each feature, most important first."""
    body = await unless_abandoned(request, state.viewers.run(shapes_json, ref))
    return Response(body, media_type=JSON)
