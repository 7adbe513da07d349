"""Bodies in and out: in memory if small, and otherwise through a spool."""

from collections.abc import AsyncIterator
from contextlib import closing
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from core.errors import InvalidInputError
from service.settings import Settings
from service.spool import Body, Collector, Spool, blocks
from service.tables.reader import Payload


async def receive_payload(request: Request, limit: str = "max_body_bytes") -> Payload:
    """The caller closes it. `limit` names the setting that bounds the size."""
    scope = request.scope
    settings: Settings = scope["stumpboost"].settings
    headers: dict[bytes, bytes] = scope["header_map"]
    settings.check(limit, int(headers.get(b"content-length", 0)), "bytes in the body")
    received, more = Collector(), True
    while more:
        message = await request.receive()
        if message["type"] != "http.request":
            raise InvalidInputError("The connection closed before the body ended.")
        piece, more = message.get("body", b""), message.get("more_body", False)
        settings.check(limit, received.size + len(piece), "bytes in the body")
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


def body_within(limit: str) -> Any:
    async def payload(request: Request) -> AsyncIterator[Payload]:
        with closing(await receive_payload(request, limit)) as received:
            yield received

    return Depends(payload)


PayloadDep = Annotated[Payload, body_within("max_body_bytes")]
