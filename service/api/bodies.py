"""Bodies in and out: in memory if small, and otherwise through a spool."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar
from urllib.parse import parse_qsl

from fastapi import Depends, Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from core.errors import BusyError, InvalidInputError, quoted
from service.api.state import State
from service.formats.form import Form
from service.formats.request import Payload
from service.limits import Limit, Limits
from service.runtime.spool import SMALL_BYTES, Body, Collector, Spool, blocks
from service.settings import Settings

T = TypeVar("T")

_READ_ENCODINGS = (b"gzip", b"x-gzip", b"deflate")
_OTHER_ENCODINGS = (b"br", b"zstd", b"compress")
_INFLATED_AT_ONCE = 1 << 17
# With more bodies than this on their way or waiting, the later ones keep little in memory.
_CROWD = 64
_CROWDED_BYTES = 1 << 16
# Threads of their own, since those for the store may all be waiting on it.
_threads = ThreadPoolExecutor(2, "body")


class Reception:
    """Takes in a request's body. Until the block ends, it counts towards the bytes in flight."""

    def __init__(self, request: Request, limit: Limit, folder: Path | None = None) -> None:
        self._request, self._limit = request, limit
        self._state: State = request.scope["stumpboost"]
        self._small = SMALL_BYTES if self._state.bodies < _CROWD else _CROWDED_BYTES
        self._file = Collector(folder, self._small)
        self._more, self._received, self._held = True, 0, 0
        self._pieces: list[bytes] = []

    def __enter__(self) -> Self:
        self._state.bodies += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._file.discard()
        self._state.bodies -= 1
        self._state.bytes_in_flight -= self._held

    async def payload(self) -> Payload:
        scope = self._request.scope
        headers: dict[bytes, bytes] = scope["header_map"]
        self._limit.check(int(headers.get(b"content-length", 0)), "bytes in the body")
        query = scope["query_string"]
        fields = parse_qsl(query.decode(errors="replace")) if query else []
        content_type = headers.get(b"content-type", b"")
        media_type = content_type.partition(b";")[0].strip().lower()
        in_form = media_type.startswith(b"multipart/")
        lines = in_form or media_type.endswith((b"ndjson", b"jsonl"))
        compressed = b"content-encoding" in headers and _is_compressed(headers[b"content-encoding"])
        await self._gather()
        if not (self._more or in_form or compressed):
            return Payload(self._take(), fields, lines)
        sink = Form(content_type, self._file, fields) if in_form else self._file
        async for block in _inflated(self._blocks()) if compressed else self._blocks():
            self._hold(len(block))
            # In turns, or a crowd of uploads would all be read in one turn of the event loop.
            async with self._state.intake:
                await _in_thread(sink.add, block)
            # The next block may be long in coming.
            del block
        return Payload(sink.body(), fields, lines)

    async def _gather(self) -> None:
        """Receive all the rest of the body, or more than stays in memory."""
        pieces, size = self._pieces, 0
        while self._more and size <= self._small:
            message = await self._request.receive()
            if message["type"] != "http.request":
                raise _gone()
            self._more = message.get("more_body", False)
            pieces.append(message.get("body", b""))
            size += len(pieces[-1])
        self._received += size
        self._limit.check(self._received, "bytes in the body")

    def _take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)

    async def _blocks(self) -> AsyncIterator[bytes]:
        yield self._take()
        while self._more:
            await self._gather()
            yield self._take()

    def _hold(self, size: int) -> None:
        self._held += size
        self._state.bytes_in_flight += size
        self._limit.check(self._held, "bytes after decompression")
        if self._held > self._small:
            _check_in_flight(self._state, self._held)


def _check_in_flight(state: State, own: int) -> None:
    limit = state.settings.limits.in_flight_bytes
    limit.check(own, "bytes in one body")
    if state.bytes_in_flight > limit.most:
        raise BusyError(f"{limit.past('bytes of bodies and answers in hand')} Try again shortly.")


def _is_compressed(encoding: bytes) -> bool:
    """Some clients put a charset here, which says nothing about compression."""
    encoding = encoding.strip().lower()
    if encoding in _OTHER_ENCODINGS:
        name = quoted(encoding.decode())
        raise InvalidInputError(f"The Content-Encoding {name} is not read; use gzip or deflate.")
    return encoding in _READ_ENCODINGS


async def _inflated(blocks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """A block at a time, however well it was compressed. gzip may have several members."""
    zlib_or_gzip = 32 + zlib.MAX_WBITS
    member = zlib.decompressobj(zlib_or_gzip)
    damaged = InvalidInputError("The compressed body is damaged or cut short.")
    async for block in blocks:
        # Each step copies what is left of its input, so that is kept short.
        for start in range(0, len(block), _INFLATED_AT_ONCE):
            rest = block[start : start + _INFLATED_AT_ONCE]
            while rest:
                member = zlib.decompressobj(zlib_or_gzip) if member.eof else member
                try:
                    yield await _in_thread(member.decompress, rest, SMALL_BYTES)
                except zlib.error:
                    raise damaged from None
                rest = member.unused_data or member.unconsumed_tail
    if not member.eof:
        raise damaged


def _in_thread(work: Callable[..., T], *args: object) -> Awaitable[T]:
    return asyncio.get_running_loop().run_in_executor(_threads, work, *args)


async def unless_abandoned(request: Request, work: Awaitable[T]) -> T:
    """The outcome of `work`, which is cancelled if the caller leaves first."""

    async def leaving() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, watching = asyncio.ensure_future(work), asyncio.create_task(leaving())
    try:
        await asyncio.wait((working, watching), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise _gone()
        return working.result()
    finally:
        working.cancel()
        watching.cancel()


def _gone() -> InvalidInputError:
    return InvalidInputError("The connection closed before the request was answered.")


def respond(body: Body, media_type: str, headers: dict[str, str] | None = None) -> Response:
    if isinstance(body, bytes):
        return Response(body, 200, headers, media_type)
    return _SpooledResponse(body, media_type, headers or {})


class _SpooledResponse(StreamingResponse):
    """Counts towards the bytes in flight, and frees its spool however the download ends."""

    def __init__(self, spool: Spool, media_type: str, headers: dict[str, str]) -> None:
        super().__init__(
            blocks(spool), 200, headers | {"Content-Length": str(len(spool))}, media_type
        )
        self._spool = spool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        state: State = scope["stumpboost"]
        state.bytes_in_flight += (size := len(self._spool))
        try:
            _check_in_flight(state, size)
            await super().__call__(scope, receive, send)
        finally:
            state.bytes_in_flight -= size
            self._spool.close()


def body_within(
    limit: Callable[[Limits], Limit], folder: Callable[[Settings], Path | None] = lambda _: None
) -> Any:
    """The dependency of a route that takes a `Payload`. A large one waits in `folder`."""

    async def payload(request: Request) -> AsyncIterator[Payload]:
        settings: Settings = request.scope["stumpboost"].settings
        with Reception(request, limit(settings.limits), folder(settings)) as reception:
            yield await reception.payload()

    return Depends(payload)


PayloadDep = Annotated[Payload, body_within(lambda limits: limits.body_bytes)]
