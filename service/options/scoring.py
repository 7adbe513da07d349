"""The options of /predict."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator

from service.options.reading import ReadOptions

Interval = Annotated[float | None, Field(gt=0, lt=1)]
BadRows = Literal["refuse", "mark"]


class _Scoring(BaseModel):
    model: str = Field(description="An id, `name`, `name@3` or `name@alias`.")
    explain: bool = Field(False, description="Add each feature's contribution, and reasons.")
    keep: list[str] | None = Field(None, description="Input columns to copy to the output.")
    threshold: float | None = Field(
        None, ge=0, le=1, description="Two classes: overrules the model's own threshold."
    )
    interval: Interval = Field(
        None, description="Regression: add bounds that hold this share of rows, such as 0.9."
    )
    bad_rows: BadRows = Field(
        "refuse", description="`mark` gives a row that cannot be read an `error`, and goes on."
    )
    n_estimators: int | None = Field(None, ge=1, description="AdaBoost: only the first stumps.")
    strict: bool = Field(False, description="Refuse values that training never saw.")

    @field_validator("keep")
    @classmethod
    def _once_each(cls, names: list[str] | None) -> list[str] | None:
        return names and list(dict.fromkeys(names))


class PredictOptions(ReadOptions, _Scoring):
    """Which model to score with, and what to answer."""
