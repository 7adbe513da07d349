"""What can be asked of an export."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

_SCORECARD_OPTIONS = ("points", "odds", "pdo")


class ExportOptions(BaseModel):
    # Nothing has a default of its own, so that Swagger UI sends no option of another format.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: Literal["onnx", "sql", "scorecard"]
    table: str | None = Field(None, description="SQL: the table or view to score; required.")
    table_schema: str | None = Field(None, description="SQL: the schema that holds the table.")
    dialect: Literal["sqlite", "postgresql", "duckdb", "spark"] | None = Field(
        None, description="SQL: `sqlite` by default."
    )
    keep: list[str] = Field([], description="SQL: columns, such as an id, to copy to the result.")
    probabilities: bool | None = Field(
        None, description="SQL: `false` leaves them out, for a SQLite built without `exp()`."
    )
    points: float | None = Field(
        None, ge=-1e6, le=1e6, description="Scorecard: the total at `odds`; 600 by default."
    )
    odds: float | None = Field(
        None, gt=0, description="Scorecard: so many to 1 against the positive class; 50 by default."
    )
    pdo: float | None = Field(
        None, gt=0, le=1e6, description="Scorecard: the points that double the odds; 20 by default."
    )

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude={"format"}, exclude_defaults=True)


def format_of(option: str) -> str:
    """The format that an option applies to."""
    return "scorecard" if option in _SCORECARD_OPTIONS else "sql"
