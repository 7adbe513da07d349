"""The options that decide how a dataset is learnt."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from core.dataset import Dataset
from core.errors import InvalidInputError, quoted

Algorithm = Literal["adaboost", "logitboost"]


class Recipe(BaseModel):
    """How to train. The same recipe on the same table always gives the same stumps."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    algorithm: Algorithm | None = Field(
        None, description="`adaboost` by default; `logitboost` is more accurate."
    )
    n_estimators: int | None = Field(
        None, ge=1, description="Rounds of boosting. By default, chosen on held-out rows."
    )
    learning_rate: float | None = Field(
        None, gt=0, le=2, description="Shrinks each step. 1 when `n_estimators` is given."
    )
    max_bins: int = Field(
        256, ge=0, le=1_000_000, description="Bins per feature; 0 tries every distinct value."
    )
    class_weight: Literal["balanced"] | None = Field(
        None, description="`balanced` gives every class the same total weight."
    )
    increasing: list[str] = Field([], description="Features that may only raise the score.")
    decreasing: list[str] = Field([], description="Features that may only lower the score.")
    seed: int = Field(0, ge=0, lt=2**63, description="Decides which rows are held out.")
    trace: bool = Field(False, description="AdaBoost on small tables: show every round.")

    def algorithm_for(self, data: Dataset) -> Algorithm:
        """The algorithm to run, once the options are known to make sense for `data`."""
        algorithm = self.algorithm or ("adaboost" if data.classes else "logitboost")
        if self.max_bins == 1:
            raise InvalidInputError("max_bins=1 leaves nothing to split; use 0, or 2 or more.")
        if not data.classes and algorithm == "adaboost":
            raise InvalidInputError("AdaBoost only classifies; omit algorithm for task=regression.")
        if not data.classes and self.class_weight:
            raise InvalidInputError("class_weight has no meaning for task=regression.")
        if self.trace and algorithm != "adaboost":
            raise InvalidInputError("trace shows the rounds of AdaBoost, so it needs adaboost.")
        return algorithm

    def directions(self, data: Dataset) -> list[int]:
        """For each feature: 1 if increasing, -1 if decreasing, 0 if free."""
        types = {column.name: column.type for column in data.columns}
        up, down = set(self.increasing), set(self.decreasing)
        for name in (*self.increasing, *self.decreasing):
            if data.classes and len(data.classes) > 2:
                cause = "with more than two classes there is no one score to keep monotone"
            elif name not in types:
                cause = "it is not a feature of the model"
            elif types[name] == "category":
                cause = "it is categorical, so its values have no order"
            elif name in up and name in down:
                cause = "it is listed as both"
            else:
                continue
            raise InvalidInputError(f"{quoted(name)} cannot be increasing or decreasing: {cause}.")
        return [(name in up) - (name in down) for name in types]
