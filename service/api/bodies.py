"""Bodies in and out: in memory if small, and otherwise through a spool."""

from collections.abc import AsyncIterator, Callable
from contextlib import closing
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from core.errors import InvalidInputError
from service.formats.request import Payload
from service.limits import Limit, Limits
from service.runtime.spool import Body, Collector, Spool, blocks


async def receive_payload(request: Request, limit: Limit) -> Payload:
    """The caller closes it."""
    scope = request.scope
    headers: dict[bytes, bytes] = scope["header_map"]
    limit.check(int(headers.get(b"content-length", 0)), "bytes in the body")
    received, more = Collector(), True
    while more:
        message = await request.receive()
        if message["type"] != "http.request":
            raise InvalidInputError("The connection closed before the body ended.")
        piece, more = message.get("body", b""), message.get("more_body", False)
        limit.check(received.size + len(piece), "bytes in the body")
        received.add(piece)
    content_type = headers.get(b"content-type", b"").decode("latin-1")
    return Payload(received.body(), content_type, scope["query_string"].decode(errors="replace"))


def respond(body: Body, media_type: str, headers: dict[str, str]) -> Response:
    if isinstance(body, bytes):
        return Response(body, 200, headers, media_type)
    return _SpooledResponse(body, media_type, headers)


class _SpooledResponse(StreamingResponse):
    """Frees its spool however the download ends."""

    def __init__(self, spool: Spool, media_type: str, headers: dict[str, str]) -> None:
        super().__init__(
            blocks(spool), 200, headers | {"Content-Length": str(len(spool))}, media_type
        )
        self._spool = spool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with closing(self._spool):
            await super().__call__(scope, receive, send)


def body_within(limit: Callable[[Limits], Limit]) -> Any:
    async def payload(request: Request) -> AsyncIterator[Payload]:
        with closing(
            await receive_payload(request, limit(request.scope["stumpboost"].settings.limits))
        ) as received:
            yield received

    return Depends(payload)


PayloadDep = Annotated[Payload, body_within(lambda limits: limits.body_bytes)]
