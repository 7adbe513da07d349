"""Path and query parameters that several resources share."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Path, Query, Request
from pydantic import BaseModel

from service.options.parsing import gather, parse_options

Ref = Annotated[
    str,
    Path(
        description="An id, `name@3`, `name@alias`, `name@latest`, or a bare name, which follows "
        "the alias `production` once that is set and the latest version until then.",
        openapi_examples={"name": {"value": "exam"}},
    ),
]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")]
Before = Annotated[int | None, Query(ge=1, lt=2**62, description="From the `next` link.")]


async def _request_id(request: Request) -> str:
    return str(request.scope["request_id"])


RequestId = Annotated[str, Depends(_request_id)]


def next_page(request: Request, before: int | None) -> str | None:
    """The path and query of the following page, if there is one."""
    if before is None:
        return None
    return f"{request.scope['path']}?{urlencode({**request.query_params, 'before': before})}"


def only(schema: type[BaseModel]) -> list[Any]:
    """Checks the query before FastAPI does, so that mistakes are worded as on the other routes."""

    async def check(request: Request) -> None:
        parse_options(schema, gather(request.query_params.multi_items(), schema))

    return [Depends(check)]
