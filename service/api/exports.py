"""A model to take elsewhere: an ONNX graph, a SQL query or a scorecard."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from service.api.bodies import unless_abandoned
from service.api.declarations import files
from service.api.parameters import Ref, only
from service.api.state import StateDep
from service.exports.files import MEDIA_TYPES, export_file
from service.exports.options import ExportOptions

router = APIRouter(prefix="/models/{ref}", tags=["Explain and export"])


@router.get(
    "/export",
    response_class=Response,
    responses=files(*MEDIA_TYPES.values()),
    dependencies=only(ExportOptions),
)
async def export(
    request: Request, state: StateDep, ref: Ref, options: Annotated[ExportOptions, Query()]
) -> Response:
    """The whole model as an ONNX graph, as one SELECT over `table`, or as a scorecard in CSV."""
    file = await unless_abandoned(request, state.viewers.run(export_file, ref, options))
    headers = {"Content-Disposition": f'attachment; filename="{file.name}"'}
    return Response(file.body, media_type=MEDIA_TYPES[options.format], headers=headers)
