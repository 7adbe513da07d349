"""The options that decide how a dataset is learnt."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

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
