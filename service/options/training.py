"""The options of /train."""

from pydantic import BaseModel, Field

from core.model.document import Name
from core.model.predictor import Task
from core.model.recipe import Recipe
from service.options.reading import ReadOptions


class _Goal(BaseModel):
    target: str = Field(min_length=1, description="The column to predict.")
    name: Name | None = Field(None, description="Training under a name makes its next version.")
    task: Task | None = Field(None, description="By default, told from the target.")
    wait: bool = Field(True, description="`false` answers 202 with a job to poll.")


class TrainOptions(ReadOptions, Recipe, _Goal):
    """What to predict, from which columns, and how."""
