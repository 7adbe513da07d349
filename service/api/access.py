"""Who may ask: keys, and the checks that keep web pages of other origins out."""

import base64
import re
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

from fastapi import Depends, Request

from core.errors import ForbiddenError, UnauthenticatedError, quoted
from service.settings import Settings, is_loopback

PUBLIC = re.compile(
    r"/(health|ready|docs|openapi\.json|v2/health/(live|ready)|static-offline-docs/.*)"
)

Headers = dict[bytes, bytes]


class Access:
    def __init__(self, settings: Settings) -> None:
        # A dict compares text only once its secretly seeded hash matches, so timing tells nothing.
        self._may_write = {key.encode(): False for key in settings.read_keys}
        self._may_write |= {key.encode(): True for key in settings.api_keys}
        self._loopback_only = not self._may_write and not settings.allow_open
        self._origins = {origin.encode() for origin in settings.allowed_origins}

    def admit(self, method: str, path: str, headers: Headers) -> bool:
        """Raise unless the request may go on, and say whether it may write."""
        if self._loopback_only and not _names_loopback(headers.get(b"host", b"")):
            # Otherwise a web page could point its own domain at 127.0.0.1 and be the same origin.
            raise ForbiddenError(
                "With no keys set, only a loopback Host is answered; set STUMPBOOST_API_KEYS."
            )
        if b"origin" in headers or b"sec-fetch-site" in headers:
            self._check_origin(method, headers)
        if not self._may_write:
            return True
        may_write = self._may_write.get(_key(method, headers))
        if may_write is None and not PUBLIC.fullmatch(path):
            raise UnauthenticatedError("A valid API key is needed, as `Authorization: Bearer KEY`.")
        return bool(may_write)

    def _check_origin(self, method: str, headers: Headers) -> None:
        origin, site = headers.get(b"origin"), headers.get(b"sec-fetch-site")
        if origin in self._origins or site in (b"same-origin", b"none"):
            return
        if site is None and origin and origin.partition(b"://")[2] == headers.get(b"host"):
            return
        # Following a link shows the answer to the user, not to the page that held the link.
        if method == "GET" and not origin and headers.get(b"sec-fetch-dest") == b"document":
            return
        source = quoted(origin.decode("latin-1")) if origin else "another site"
        raise ForbiddenError(f"A page from {source} is not in STUMPBOOST_ALLOWED_ORIGINS.")


def _key(method: str, headers: Headers) -> bytes:
    scheme, _, value = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer":
        return value.strip()
    # A browser resends Basic credentials by itself, so they must not be able to change anything.
    if scheme.lower() == b"basic" and method == "GET":
        with suppress(ValueError):
            user, _, password = base64.b64decode(value).partition(b":")
            return password or user
    return b""


@lru_cache(64)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host.decode('latin-1')}").hostname or "")
    except ValueError:
        return False


async def _require_write(request: Request) -> None:
    if not request.scope["may_write"]:
        raise ForbiddenError("This key may only read and score.")


WRITES = [Depends(_require_write)]
