"""Pages for people: the front page, its example, a model's report, and Swagger UI.

They ignore query parameters that they do not know, which mail and chat programs add to links.
"""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from core.model.document import NAME_PATTERN
from service.answers.media import CSV
from service.api.bodies import unless_abandoned
from service.api.parameters import Before, Limit, Ref
from service.api.state import State, StateDep
from service.report import tasks
from service.report.assets import EXAMPLE, asset, page_policy
from service.report.call import Caller

router = APIRouter(tags=["Explain and export"])


@router.get("/models/{ref}/report", response_class=HTMLResponse)
async def report(request: Request, state: StateDep, ref: Ref) -> Response:
    """One self-contained page about the model. Open it in a browser, from [the front page](./)."""
    work = state.viewers.run(tasks.report, ref, _caller(request))
    return _page(state, await unless_abandoned(request, work))


@router.get("/", include_in_schema=False)
async def index(
    request: Request,
    state: StateDep,
    name: Annotated[str | None, Query(pattern=NAME_PATTERN)] = None,
    limit: Limit = 50,
    before: Before = None,
) -> Response:
    work = state.viewers.run(tasks.index, name, limit, before, _caller(request))
    return _page(state, await unless_abandoned(request, work))


@router.get(f"/examples/{EXAMPLE}", include_in_schema=False)
async def example() -> Response:
    return Response(asset(EXAMPLE), media_type=CSV)


@router.get("/docs", include_in_schema=False)
async def swagger_ui() -> Response:
    """Its addresses are relative, so they follow any path prefix."""
    return HTMLResponse(asset("swagger.html"))


def _page(state: State, html: str) -> Response:
    state.pool.expect_pages()
    return HTMLResponse(html, headers={"Content-Security-Policy": page_policy()})


def _caller(request: Request) -> Caller:
    headers = request.headers
    scheme = headers.get("x-forwarded-proto", request.scope["scheme"]).partition(",")[0]
    root, has_key = request.scope["root_path"], "authorization" in headers
    return Caller(scheme.strip().lower(), headers.get("host", ""), root, has_key)
