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


class Gateway:
    """Plain ASGI around the FastAPI app.

    It calls the `/predict` route itself, since routing would take longer than scoring a row.
    """

    def __init__(
        self,
        api: FastAPI,
        state: State,
        settings: Settings,
        predict: Callable[[Request], Awaitable[Response]],
    ) -> None:
        self._api, self._state, self._predict = api, state, predict
        self._access = Access(settings)
        self._ids = map(f"{secrets.token_hex(6)}-%x".encode().__mod__, count())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._api(scope, receive, send)
            return
        started, status, route = perf_counter(), 0, None
        method, path = scope["method"], scope["path"]
        headers = scope["header_map"] = dict(scope["headers"])
        scope["stumpboost"] = self._state
        request_id = headers.get(b"x-request-id")
        if not request_id or not _REQUEST_ID.fullmatch(request_id):
            request_id = next(self._ids)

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
            scope["may_write"] = self._access.admit(method, path, headers)
            if path == "/predict" and method == "POST":
                route = path
                response = await self._predict(Request(scope, receive))
                await response(scope, receive, reply)
            else:
                await self._api(scope, receive, reply)
        except Exception as error:
            if not isinstance(error, StumpboostError):
                log.exception(
                    "Request failed", extra={"fields": {"request_id": request_id.decode()}}
                )
            if not status:
                await problem(Request(scope), error)(scope, receive, reply)
        finally:
            route = route or getattr(scope.get("route"), "path", "unrouted")
            self._state.telemetry.record(
                request_id.decode(), method, route, status, perf_counter() - started
            )
