"""The options of an alias."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from core.model.document import NAME_PATTERN


class AliasOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: int | None = Field(None, ge=1, lt=10**18, description="The version to point to.")
    model_id: str | None = Field(
        None,
        pattern=NAME_PATTERN,
        description="Or its id, which stays the same when a model moves to another server.",
    )
    force: bool = Field(False, description="Move even to another target or other classes.")

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.version is None and self.model_id is None:
            raise ValueError("give `version` or `model_id`")
        return self
