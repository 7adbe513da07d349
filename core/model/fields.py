"""The building blocks of the document's schemas."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, lt=2**63)]
# Small enough that no sum or square of a model's numbers overflows.
Amount = Annotated[float, Field(ge=-1e120, le=1e120)]

STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, **STRICT)


def absent(default: None = None, description: str | None = None) -> Any:
    """A field that is left out of the JSON when it does not apply."""
    return Field(default, description=description, exclude_if=lambda value: value is None)


def optional(empty: object) -> Any:
    """A field that is left out of the JSON when it is empty."""
    return Field(empty, exclude_if=lambda value: not value)
