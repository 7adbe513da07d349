"""What every request passes through: a request id, access checks, errors, metrics and the log."""

import logging
import re
import secrets
from collections.abc import Awaitable, Callable
from itertools import count
from time import perf_counter

from fastapi import FastAPI, Request, Response
from starlette.types import Message, Receive, Scope, Send

from core.errors import StumpboostError
from service.api.access import Access
from service.api.problems import problem
from service.api.state import State
from service.settings import Settings

log = logging.getLogger(__name__)

_REQUEST_ID = re.compile(rb"[A-Za-z0-9_.:-]{1,100}")
_NO_SNIFFING = (b"x-content-type-options", b"nosniff")
# A root path like one of these cannot be told from a route, so a proxy has to take it off.
_ROUTE_START = re.compile(r"/(train|predict|models|jobs|v2|health|ready|metrics|docs)(/|$)")


class Gateway:
    """Plain ASGI around the FastAPI app.

    It calls the `/predict` route itself, since routing would take longer than scoring a row.
    A route that answers from a model sets `scope["model_id"]`, for the access log.
    """

    def __init__(
        self,
        api: FastAPI,
        state: State,
        settings: Settings,
        predict: Callable[[Request], Awaitable[Response]],
    ) -> None:
        self._api, self._state, self._predict = api, state, predict
        self._access, self._root = Access(settings), settings.root_path
        self._ids = map(f"{secrets.token_hex(6)}-%x".encode().__mod__, count())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._api(scope, receive, send)
            return
        started, status, route = perf_counter(), 0, None
        method = scope["method"]
        if method == "HEAD":
            # On a copy, since the server leaves the body out by what its own scope says.
            scope = {**scope, "method": "GET"}
        path = self._mount(scope) if self._root else scope["path"]
        headers = scope["header_map"] = dict(scope["headers"])
        scope["stumpboost"] = self._state
        request_id = headers.get(b"x-request-id")
        if not request_id or not _REQUEST_ID.fullmatch(request_id):
            request_id = next(self._ids)
        scope["request_id"] = request_id.decode()

        def reply(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", request_id),
                    _NO_SNIFFING,
                ]
            return send(message)

        try:
            scope["may_write"] = self._access.admit(scope["method"], path, headers)
            if path == "/predict" and method == "POST":
                route = path
                response = await self._predict(Request(scope, receive))
                await response(scope, receive, reply)
            else:
                await self._api(scope, receive, reply)
        except Exception as error:
            if not isinstance(error, StumpboostError):
                log.exception(
                    "Request failed", extra={"fields": {"request_id": scope["request_id"]}}
                )
            if not status:
                await problem(Request(scope), error)(scope, receive, reply)
        finally:
            route = route or getattr(scope.get("route"), "path", "unrouted")
            seconds, model_id = perf_counter() - started, scope.get("model_id")
            self._state.telemetry.record(
                scope["request_id"], method, route, status, seconds, model_id
            )

    def _mount(self, scope: Scope) -> str:
        """Give the scope its root path, whether or not a proxy took it off; return the rest."""
        path: str = scope["path"]
        if f"{path}/".startswith(f"{self._root}/") and not _ROUTE_START.match(path):
            path = path.removeprefix(self._root) or "/"
        scope["root_path"], scope["path"] = self._root, self._root + path
        return path
