"""What has happened under each name: versions made and deleted, and aliases moved."""

import time
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from service.store.schema import history

Action = Literal["created", "deleted", "alias_set", "alias_deleted"]


class Event(BaseModel):
    time: datetime
    action: Action
    version: int = Field(description="The version made or deleted, or that the alias points to.")
    model_id: str
    alias: str | None
    previous_version: int | None = Field(description="Where the alias pointed before it was set.")
    request_id: str | None = Field(description="The request that did it, as in the access log.")


def record(
    connection: sa.Connection,
    action: Action,
    name: str | None,
    version: int | None,
    model_id: str,
    request_id: str | None,
    alias: str | None = None,
    previous_version: int | None = None,
) -> None:
    """Within the transaction that makes the change. A model with no name has no history."""
    if name:
        connection.execute(
            history.insert().values(
                name=name,
                time=time.time(),
                action=action,
                version=version,
                model_id=model_id,
                alias=alias,
                previous_version=previous_version,
                request_id=request_id,
            )
        )
