"""The options of an alias."""

from pydantic import BaseModel, ConfigDict, Field


class AliasOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: int = Field(ge=1, lt=10**18, description="The version to point to.")
