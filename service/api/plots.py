"""Plots of a model."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.openapi.models import Example

from service.api.bodies import PayloadDep, unless_abandoned
from service.api.declarations import LABELLED, files, takes_table
from service.api.negotiation import negotiate
from service.api.parameters import Ref, only
from service.api.state import State, StateDep
from service.report import tasks
from service.report.assets import PICTURE_POLICY
from service.report.options import Format, Kind, PlotOptions, PointsOptions

router = APIRouter(tags=["Explain and export"])

_MEDIA_TYPES: dict[Format, str] = {"svg": "image/svg+xml", "png": "image/png"}
_BOUNDARY: dict[str, Example] = {"boundary": {"value": "boundary"}}
# Swagger UI asks for the first, and would show an SVG as its source.
_PICTURES = files("image/png", "image/svg+xml")


@router.get(
    "/models/{ref}/plots/{kind}",
    response_class=Response,
    responses=_PICTURES,
    dependencies=only(PlotOptions),
)
async def plot(
    request: Request,
    state: StateDep,
    ref: Ref,
    kind: Annotated[Kind, Path(openapi_examples=_BOUNDARY)],
    options: Annotated[PlotOptions, Query()],
) -> Response:
    """Decision regions, what a feature or a pair adds, importance, or a picture of quality."""
    work = state.viewers.run(tasks.plot, ref, kind, options, _accepted(request))
    return _picture(state, await unless_abandoned(request, work))


@router.post(
    "/models/{ref}/plots/{kind}",
    response_class=Response,
    responses=_PICTURES,
    openapi_extra=takes_table(PointsOptions, LABELLED),
)
async def plot_with_points(
    request: Request,
    state: StateDep,
    ref: Ref,
    kind: Annotated[Literal["boundary"], Path(openapi_examples=_BOUNDARY)],
    payload: PayloadDep,
) -> Response:
    """The boundary under the rows of a table, which needs the target and the plotted features."""
    work = state.helpers.run(tasks.plot_with_points, payload, ref, _accepted(request))
    return _picture(state, await unless_abandoned(request, work))


def _accepted(request: Request) -> Format:
    accept = request.scope["header_map"].get(b"accept", b"")
    return "png" if negotiate(accept, tuple(_MEDIA_TYPES.values())) == "image/png" else "svg"


def _picture(state: State, picture: tasks.Picture) -> Response:
    state.pool.expect_pages()
    headers = {"Content-Security-Policy": PICTURE_POLICY, "Vary": "Accept"}
    return Response(picture.body, headers=headers, media_type=_MEDIA_TYPES[picture.format])
