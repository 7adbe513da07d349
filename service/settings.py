"""Settings, read from `STUMPBOOST_*` environment variables."""

import ipaddress
import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat, PositiveInt

from core.errors import BusyError, InvalidInputError, StumpboostError, TooLargeError

MIB = 1 << 20


def _split(value: object) -> object:
    return (
        [part.strip() for part in value.split(",") if part.strip()]
        if isinstance(value, str)
        else value
    )


CommaList = Annotated[list[str], BeforeValidator(_split)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Path = Field(default_factory=lambda: Path.home() / ".local/share/stumpboost")
    database_url: str | None = Field(None, repr=False)

    api_keys: CommaList = Field([], repr=False)
    read_keys: CommaList = Field([], repr=False)
    allow_open: bool = False
    allowed_origins: CommaList = []

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    cache_bytes: PositiveInt = 512 * MIB
    drain_seconds: PositiveInt = 25
    job_lease_seconds: PositiveFloat = 8
    job_patience_seconds: PositiveFloat = 3600
    job_attempts: PositiveInt = 5

    max_queued_jobs: PositiveInt = 100
    max_body_bytes: PositiveInt = 1024 * MIB
    max_json_bytes: PositiveInt = 256 * MIB
    max_model_bytes: PositiveInt = 256 * MIB
    max_json_depth: int = Field(32, ge=8, le=200)
    max_cells: PositiveInt = 100_000_000
    max_columns: PositiveInt = 20_000
    max_classes: PositiveInt = 256
    max_categories: PositiveInt = 100_000
    max_rounds: PositiveInt = 50_000
    max_trace_cells: PositiveInt = 1_000_000
    max_answer_cells: PositiveInt = 30_000_000

    @classmethod
    def from_environment(cls) -> Self:
        """An empty variable counts as unset."""
        given = {name: os.environ.get(f"STUMPBOOST_{name.upper()}") for name in cls.model_fields}
        return cls.model_validate({name: value for name, value in given.items() if value})

    def check(self, limit: str, amount: int, what: str) -> None:
        """Refuse an `amount` of `what` that is past the setting called `limit`."""
        if amount > getattr(self, limit):
            raise self.past(limit, what)

    def check_queue(self, waiting: int) -> None:
        if waiting >= self.max_queued_jobs:
            raise BusyError(
                f"The queue is at its limit of {self.max_queued_jobs} jobs "
                "(STUMPBOOST_MAX_QUEUED_JOBS); try again shortly."
            )

    def past(self, limit: str, what: str) -> StumpboostError:
        error = TooLargeError if limit.endswith("_bytes") else InvalidInputError
        return error(
            f"There are more {what} than the limit of {getattr(self, limit):,} "
            f"(STUMPBOOST_{limit.upper()})."
        )


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
