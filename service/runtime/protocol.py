"""uvicorn's HTTP/1.1 protocol, with what it lacks: limits on connections, and `Upgrade` ignored."""

import asyncio
import resource
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import httptools
import orjson
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from service.settings import Settings

# For the store, the logs and the pipes of other processes.
_SPARE_DESCRIPTORS = 128
_CHECKS_PER_TIMEOUT = 4


def room_for_connections(wanted: int) -> int:
    """Raise the limit on open files as far as allowed; a connection may also hold a spool."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = 2 * wanted + _SPARE_DESCRIPTORS
    if 0 <= soft < needed:
        with suppress(OSError, ValueError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(needed, hard) if hard >= 0 else needed, hard)
            )
        soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        return max(1, (soft - _SPARE_DESCRIPTORS) // 2)
    return wanted


class GuardedProtocol(HttpToolsProtocol):
    def __init__(
        self, *args: Any, settings: Settings, most_connections: int, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self._settings, self._most_connections = settings, most_connections
        # Bytes of a head, or of trailers, that the parser is holding until they end.
        self._held = 0
        # When the caller last made progress. All the pieces of a head count as its first.
        self._active_at = self.loop.time()
        self._unsent = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch_later()
        if len(self.connections) > self._most_connections:
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        if not self._held:
            self._active_at = self.loop.time()
        self._held += len(data)
        try:
            self._parse(data)
        except httptools.HttpParserError:
            self._refuse(400, "The request is not valid HTTP/1.1.")
        if self._held > self._settings.max_header_bytes:
            self._refuse_head()

    def on_headers_complete(self) -> None:
        held, self._held, most = self._held, 0, self._settings.max_header_bytes
        # The count includes whatever of the body came with the head, so it is only a first test.
        if held > most and len(self._head()) > most:
            self._refuse_head()
            # An error in a callback is the way to stop the parser.
            raise httptools.HttpParserError
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._held = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._held = 0
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def resume_writing(self) -> None:
        self._active_at = self.loop.time()
        super().resume_writing()

    def _parse(self, data: bytes | memoryview) -> None:
        """The parser takes all after a head with `Upgrade` for another protocol, body included.

        Java's client and `curl --http2` offer h2c so. A server may ignore the offer (RFC 9110,
        7.8), which is done by parsing the head again without it.
        """
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                data = memoryview(data)[upgrade.args[0] :]
            if self.parser.get_method() == b"CONNECT":
                return self._refuse(400, "This server is not a proxy.")
            head, self.parser = self._head(), httptools.HttpRequestParser(self)
            self.parser.feed_data(head)

    def _head(self) -> bytes:
        """The request line and headers just parsed, less `Upgrade`."""
        version = self.parser.get_http_version().encode()
        line = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)
        fields = (b"%s: %s" % field for field in self.headers if field[0] != b"upgrade")
        return b"\r\n".join([line, *fields, b"", b""])

    def _is_between_requests(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def _waits_for_caller(self) -> bool:
        """Whether the next move is the caller's: to send a request, or more of its body."""
        if self._is_between_requests():
            return not self.transport.get_write_buffer_size()
        asked = not self.flow.read_paused and not self.cycle.waiting_for_100_continue
        return self.cycle.more_body and asked

    def _watch_later(self) -> None:
        pause = self._settings.stall_seconds / _CHECKS_PER_TIMEOUT
        self._timer = self.loop.call_later(pause, self._watch)

    def _watch(self) -> None:
        """End a connection whose caller has stopped sending its request, or reading its answer."""
        self._watch_later()
        now, settings = self.loop.time(), self._settings
        unsent, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        if self._unsent and self._unsent == unsent:
            if now - self._active_at > settings.idle_seconds:
                self.transport.abort()
        elif self._unsent or not self._waits_for_caller():
            self._active_at = now
        # Between requests, uvicorn's own timer runs until the next one starts.
        elif not self.timeout_keep_alive_task and now - self._active_at > settings.stall_seconds:
            limit = f"{settings.stall_seconds:g} seconds (STUMPBOOST_STALL_SECONDS)"
            self._refuse(408, f"The request stalled for longer than the limit of {limit}.")

    def _make_room(self) -> None:
        """End the connection that has been silent the longest, or else this new one."""
        a_second_ago = self.loop.time() - 1
        silent = [
            other
            for other in self.connections
            if isinstance(other, GuardedProtocol)
            and other._waits_for_caller()
            and (other._is_between_requests() or other._active_at < a_second_ago)
        ]
        limit = f"{self._most_connections:,} (STUMPBOOST_MAX_CONNECTIONS, or half of `ulimit -n`)"
        oldest = min(silent, key=lambda other: other._active_at)
        self.connections.discard(oldest)
        oldest._refuse(503, f"There are more connections than the limit of {limit}.")

    def _refuse_head(self) -> None:
        limit = f"{self._settings.max_header_bytes:,} (STUMPBOOST_MAX_HEADER_BYTES)"
        self._refuse(431, f"There are more bytes in the URL and headers than the limit of {limit}.")

    def _refuse(self, status: int, detail: str) -> None:
        """Close the connection, with a problem document unless an answer is already under way."""
        answering = not self._is_between_requests() and self.cycle.response_started
        if not answering and not self.transport.is_closing():
            title = HTTPStatus(status).phrase
            problem = {"type": "about:blank", "title": title, "status": status, "detail": detail}
            body = orjson.dumps(problem)
            self.transport.write(
                b"HTTP/1.1 %d %s\r\ncontent-type: application/problem+json\r\n"
                b"content-length: %d\r\nconnection: close\r\n\r\n%s"
                % (status, title.encode(), len(body), body)
            )
        self.transport.close()
