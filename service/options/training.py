"""The options of /train."""

from pydantic import BaseModel, Field

from core.model.document import Name, Task
from core.model.labels import Label
from core.model.recipe import Recipe
from service.options.reading import ReadOptions


class _Goal(BaseModel):
    target: str = Field(min_length=1, description="The column to predict.")
    name: Name | None = Field(None, description="Training under a name makes its next version.")
    task: Task | None = Field(None, description="`classification` by default.")
    features: list[str] = Field([], description="The columns to use; by default all others.")
    ignore: list[str] = Field([], description="Columns to leave out.")
    categorical: list[str] = Field([], description="Columns of numbers that are really codes.")
    positive: Label | None = Field(
        None, description="The class that the score points towards; by default the last of two."
    )
    weight: str | None = Field(None, description="A column of row weights.")
    group: str | None = Field(None, description="A column whose rows are held out together.")
    wait: bool = Field(True, description="`false` answers 202 with a job to poll.")


class TrainOptions(ReadOptions, Recipe, _Goal):
    """What to predict, from which columns, and how."""
