"""Pictures and pages: plots, a model's report, and the front page."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from service.api.bodies import PayloadDep
from service.api.declarations import LABELLED, files, takes_table
from service.api.parameters import Before, Limit, Ref, only
from service.api.state import StateDep
from service.report import tasks
from service.report.call import Caller
from service.report.options import Format, Kind, NoOptions, PlotOptions, PointsOptions

router = APIRouter(tags=["Explain and export"])

_MEDIA_TYPES: dict[Format, str] = {"svg": "image/svg+xml", "png": "image/png"}
_PICTURES = files(*_MEDIA_TYPES.values())
# matplotlib styles every element inline, and embeds a boundary's regions as a data: image.
_POLICY = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
}


class _Paging(NoOptions):
    limit: Limit = 50
    before: Before = None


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
    kind: Kind,
    options: Annotated[PlotOptions, Query()],
) -> Response:
    """Decision regions, one feature's effect, importances or the learning curve."""
    return _picture(await state.helpers.run(tasks.plot, ref, kind, options, _accepted(request)))


@router.post(
    "/models/{ref}/plots/{kind}",
    response_class=Response,
    responses=_PICTURES,
    openapi_extra=takes_table(PointsOptions, LABELLED),
)
async def plot_with_points(
    request: Request, state: StateDep, ref: Ref, kind: Literal["boundary"], payload: PayloadDep
) -> Response:
    """The boundary under the rows of a table, which needs the target and the plotted features."""
    return _picture(
        await state.helpers.run(tasks.plot_with_points, payload, ref, _accepted(request))
    )


@router.get("/models/{ref}/report", response_class=HTMLResponse, dependencies=only(NoOptions))
async def report(request: Request, state: StateDep, ref: Ref) -> Response:
    """One self-contained page about the model, fit to send to a reviewer."""
    page = await state.helpers.run(tasks.report, ref, _caller(request))
    return HTMLResponse(page, headers=_POLICY)


@router.get("/", include_in_schema=False, dependencies=only(_Paging))
async def index(request: Request, state: StateDep, paging: Annotated[_Paging, Query()]) -> Response:
    page = await state.helpers.run(tasks.index, paging.limit, paging.before, _caller(request))
    return HTMLResponse(page, headers=_POLICY)


def _accepted(request: Request) -> Format:
    accept = request.headers.get("accept", "").lower()
    return "png" if _MEDIA_TYPES["png"] in accept and _MEDIA_TYPES["svg"] not in accept else "svg"


def _picture(picture: tasks.Picture) -> Response:
    headers = _POLICY | {"Vary": "Accept"}
    return Response(picture.body, headers=headers, media_type=_MEDIA_TYPES[picture.format])


def _caller(request: Request) -> Caller:
    headers = request.headers
    scheme = headers.get("x-forwarded-proto", request.scope["scheme"]).partition(",")[0]
    return Caller(scheme.strip().lower(), headers.get("host", ""), "authorization" in headers)
