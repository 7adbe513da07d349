"""Errors to responses, once: RFC 9457 problem documents, or under /v2 that protocol's form."""

from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.routing import Match, Mount

from core import errors
from service.options.parsing import describe
from service.report.assets import PICTURE_POLICY, error_page

MEDIA_TYPE = "application/problem+json"
STATUSES: dict[type[errors.StumpboostError], int] = {
    errors.UnauthenticatedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.InvalidInputError: 422,
    errors.BusyError: 429,
    errors.UnavailableError: 503,
}
_HEADERS = {
    429: {"Retry-After": "5"},
    503: {"Retry-After": "2"},
}
# Alone in its header, or Chromium ignores it.
_ASK_FOR_PASSWORD = 'Basic realm="stumpboost: the API key is the password"'


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="One sentence that names the cause.")


class InferenceError(BaseModel):
    error: str


def problem(request: Request, error: Exception) -> Response:
    status, detail, headers = 500, "Something went wrong; the server's log has the request id.", {}
    if isinstance(error, errors.StumpboostError):
        status, detail = STATUSES.get(type(error), 500), str(error)
    elif isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        status, detail = 422, describe({**fault, "loc": fault["loc"][1:]}, "The parameter")  # type: ignore[typeddict-item]
    elif isinstance(error, HTTPException):
        status, headers = error.status_code, dict(error.headers or {})
        path, root = errors.quoted(request.scope["path"]), request.scope["root_path"]
        detail = f"There is no {request.method} {path}; see {root}/docs."
    headers |= _HEADERS.get(status, {})
    if status == 401:
        headers["WWW-Authenticate"] = _ASK_FOR_PASSWORD if is_navigation(request) else "Bearer"
    elif status == 405:
        headers["Allow"] = ", ".join(_allowed_methods(request))
    if request.scope["path"].startswith(request.scope["root_path"] + "/v2"):
        body = InferenceError(error=detail).model_dump_json()
        return Response(body, 400 if status == 422 else status, headers, "application/json")
    if is_navigation(request):
        page = error_page(HTTPStatus(status).phrase, detail, request.scope["root_path"])
        return Response(
            page, status, headers | {"Content-Security-Policy": PICTURE_POLICY}, "text/html"
        )
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return Response(document.model_dump_json(), status, headers, MEDIA_TYPE)


def is_navigation(request: Request) -> bool:
    """Whether a browser is opening a page. Over plain HTTP to another host, only `Accept` tells."""
    mode, accept = request.headers.get("sec-fetch-mode"), request.headers.get("accept", "")
    return request.method == "GET" and (mode == "navigate" if mode else "text/html" in accept)


def _allowed_methods(request: Request) -> list[str]:
    """Starlette names only those of the first route with this path, and each has a route."""
    routes = [route for route in request.app.routes if not isinstance(route, Mount)]
    allowed = [
        method
        for method in ("GET", "POST", "PUT", "DELETE")
        if any(r.matches({**request.scope, "method": method})[0] is Match.FULL for r in routes)
    ] or ["GET"]
    return [*allowed, "HEAD"] if "GET" in allowed else allowed


def handle_errors(api: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        return problem(request, error)

    for kind in (errors.StumpboostError, RequestValidationError, HTTPException, Exception):
        api.add_exception_handler(kind, handle)
