"""Receives a request's body within its limit: in memory if small, otherwise in a temporary file."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from typing import IO, Annotated, Any

from fastapi import Depends, Request

from core.errors import InvalidInputError, UnavailableError
from service.settings import MIB, Settings
from service.tables.reader import Payload


async def receive_payload(request: Request, limit: str = "max_body_bytes") -> Payload:
    """The caller closes it. `limit` names the setting that bounds the size."""
    scope = request.scope
    settings: Settings = scope["stumpboost"].settings
    headers: dict[bytes, bytes] = scope["header_map"]
    settings.check(limit, int(headers.get(b"content-length", 0)), "bytes in the body")
    chunks: list[bytes] = []
    file: IO[bytes] | None = None
    size, more = 0, True
    try:
        while more:
            message = await request.receive()
            if message["type"] != "http.request":
                raise InvalidInputError("The connection closed before the body ended.")
            chunks.append(message.get("body", b""))
            size, more = size + len(chunks[-1]), message.get("more_body", False)
            settings.check(limit, size, "bytes in the body")
            if size > MIB:
                file = file or tempfile.TemporaryFile()  # noqa: SIM115
                file.writelines(chunks)
                file.flush()
                chunks.clear()
    except BaseException as error:
        if file:
            with suppress(OSError):
                file.close()
        if isinstance(error, OSError):
            raise UnavailableError("There is no disk space to receive the body.") from error
        raise
    content_type = headers.get(b"content-type", b"").decode("latin-1")
    return Payload(
        file or b"".join(chunks), content_type, scope["query_string"].decode(errors="replace")
    )


def body_within(limit: str) -> Any:
    async def payload(request: Request) -> AsyncIterator[Payload]:
        with closing(await receive_payload(request, limit)) as received:
            yield received

    return Depends(payload)


PayloadDep = Annotated[Payload, body_within("max_body_bytes")]
