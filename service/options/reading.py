"""The options of every route that reads a table."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class ReadOptions(BaseModel):
    """How to read a file, for the few that leave room for doubt."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    encoding: str | None = Field(None, description="Such as `cp1252`; by default, detected.")
    decimal: Literal[".", ","] | None = Field(None, description="Settles a cell like `1,234`.")
    day_first: bool | None = Field(None, description="Settles a date like `03/04/2024`.")
    header: bool | None = Field(
        None, description="`false` names the columns `column_1`, `column_2` and so on."
    )
    sheet: str | None = Field(
        None, description="A workbook's sheet, or a zip's file; by default the first that fits."
    )
