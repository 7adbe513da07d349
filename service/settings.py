"""Settings, read from `STUMPBOOST_*` environment variables."""

import ipaddress
import os
import re
import tempfile
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from core.errors import BusyError
from service.limits import MIB, Limits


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
    root_path: str = ""
    data_dir: Path = Field(Path("~/.local/share/stumpboost"), validate_default=True)
    database_url: str | None = Field(None, repr=False)
    database_timeout_seconds: PositiveFloat = 20

    api_keys: CommaList = Field([], repr=False)
    read_keys: CommaList = Field([], repr=False)
    allow_open: bool = False
    allowed_origins: CommaList = []

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    live_counts: bool = True
    cache_bytes: PositiveInt = 512 * MIB
    drain_seconds: PositiveInt = 25
    job_lease_seconds: PositiveFloat = 8
    job_patience_seconds: PositiveFloat = 3600
    job_attempts: PositiveInt = 5

    idle_seconds: PositiveInt = 75
    stall_seconds: PositiveFloat = 30
    max_connections: PositiveInt = 10_000
    max_header_bytes: PositiveInt = 65_536
    max_queued_jobs: PositiveInt = 100
    limits: Limits = Limits()

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_link(cls, port: object) -> object:
        """Kubernetes sets STUMPBOOST_PORT=tcp://ADDRESS:PORT for a Service of that name."""
        return cls.model_fields["port"].default if str(port).startswith("tcp://") else port

    @field_validator("root_path")
    @classmethod
    def _one_leading_slash(cls, path: str) -> str:
        path = f"/{path.strip('/')}".rstrip("/")
        if not re.fullmatch(r"(/[A-Za-z0-9_.~@-]+)*", path):
            raise ValueError("it should be a path such as /ml/stumpboost")
        return path

    @field_validator("database_url")
    @classmethod
    def _of_postgresql(cls, url: str | None) -> str | None:
        if url and not re.match(r"postgres(ql)?(\+\w+)?://", url):
            raise ValueError("it should be like postgresql://user:password@host/database")
        return url

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @property
    def spool_dir(self) -> Path:
        """For large bodies. Beside SQLite, a body becomes a job's upload without being copied."""
        return Path(tempfile.gettempdir()) if self.database_url else self.data_dir / "spool"

    @classmethod
    def from_environment(cls) -> Self:
        """An empty variable counts as unset."""
        given = {name: os.environ.get(f"STUMPBOOST_{name.upper()}") for name in cls.model_fields}
        limits = Limits.from_variables(dict(os.environ))
        return cls.model_validate({k: v for k, v in given.items() if v} | {"limits": limits})

    def check_queue(self, waiting: int) -> None:
        if waiting >= self.max_queued_jobs:
            raise BusyError(
                f"The queue is at its limit of {self.max_queued_jobs} jobs "
                "(STUMPBOOST_MAX_QUEUED_JOBS); try again shortly."
            )


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
