"""What can be asked of an export."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class ExportOptions(BaseModel):
    # Nothing has a default of its own, so that Swagger UI sends no SQL option with format=onnx.
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal["onnx", "sql"]
    table: str | None = Field(None, description="SQL: the table or view to score; required.")
    table_schema: str | None = Field(None, description="SQL: the schema that holds the table.")
    dialect: Literal["sqlite", "postgresql", "duckdb"] | None = Field(
        None, description="SQL: `sqlite` by default."
    )
    keep: list[str] = Field([], description="SQL: columns, such as an id, to copy to the result.")
    probabilities: bool | None = Field(
        None, description="SQL: `false` leaves them out, for a SQLite built without `exp()`."
    )
