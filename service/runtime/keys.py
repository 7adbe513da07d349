"""Which API keys are in force."""

import logging
import os
import secrets
import tempfile
from pathlib import Path

from core.errors import StumpboostError
from service.settings import Settings, is_loopback

log = logging.getLogger(__name__)


def key_file(settings: Settings) -> Path:
    return settings.data_dir / "api-key"


def with_keys(settings: Settings) -> Settings:
    """Beyond loopback, a server is never open unless that was asked for."""
    if settings.api_keys or settings.allow_open:
        return settings
    if is_loopback(settings.host) and not settings.read_keys:
        return settings
    if settings.database_url:
        raise StumpboostError(
            "Replicas that share PostgreSQL must share keys too: set STUMPBOOST_API_KEYS, "
            "or STUMPBOOST_ALLOW_OPEN=true to run with none."
        )
    file = key_file(settings)
    if not file.exists():
        # The file appears whole or not at all, and only its owner can read it.
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft:
            draft.write(secrets.token_urlsafe(32))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, file)
    if not (key := file.read_text().strip()):
        raise StumpboostError(f"{file} is empty; delete it to have a new key made.")
    log.warning(
        "Requests need an API key. Show it with `stumpboost key`, "
        "or under compose with `docker compose exec stumpboost stumpboost key`."
    )
    return settings.model_copy(update={"api_keys": [key]})
