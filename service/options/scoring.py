"""The options of the routes that score a table."""

from pydantic import BaseModel, Field, field_validator

from service.options.reading import ReadOptions


class ScoreOptions(ReadOptions):
    n_estimators: int | None = Field(None, ge=1, description="AdaBoost: only the first stumps.")
    threshold: float | None = Field(
        None, ge=0, le=1, description="Two classes: the probability from which a row is positive."
    )
    strict: bool = Field(False, description="Refuse values that training never saw.")


class _Subject(BaseModel):
    model: str = Field(description="An id, `name`, `name@3` or `name@alias`.")
    explain: bool = Field(False, description="Add each feature's contribution, and reasons.")
    keep: list[str] | None = Field(None, description="Input columns to copy to the output.")

    @field_validator("keep")
    @classmethod
    def _once_each(cls, names: list[str] | None) -> list[str] | None:
        return names and list(dict.fromkeys(names))


class PredictOptions(ScoreOptions, _Subject):
    """Which model to score with, and what to answer."""


EvaluateOptions = ScoreOptions
