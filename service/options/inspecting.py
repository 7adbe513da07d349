"""The options of /evaluate."""

from pydantic import Field

from service.options.reading import ReadOptions


class EvaluateOptions(ReadOptions):
    by: str | None = Field(None, description="A column: adds the figures for each of its values.")
    against: str | None = Field(None, description="Another model, to compare with row by row.")
    weight: str | None = Field(
        None, description="A column of row weights; by default training's, if the table has it."
    )
    threshold: float | None = Field(
        None, ge=0, le=1, description="Two classes: overrules the model's own threshold."
    )
    n_estimators: int | None = Field(None, ge=1, description="AdaBoost: only the first stumps.")
    strict: bool = Field(False, description="Refuse values that training never saw.")
