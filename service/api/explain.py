"""A model for people to read: its tables."""

from fastapi import APIRouter, Response

from core.inspect.explanation import Shapes
from service.actions.inspect import shapes_json
from service.answers.media import JSON
from service.api.parameters import Ref
from service.api.state import StateDep

router = APIRouter(prefix="/models/{ref}", tags=["Explain and export"])


@router.get("/shapes", response_model=Shapes)
async def shapes(state: StateDep, ref: Ref) -> Response:
    """The whole model as a table for each feature, most important first."""
    return Response(await state.helpers.run(shapes_json, ref), media_type=JSON)
