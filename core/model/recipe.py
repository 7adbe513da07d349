"""The options that shape a model."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from core.model.fields import STRICT
from core.model.labels import Label

Algorithm = Literal["adaboost", "logitboost"]
AmountLoss = Literal["squared", "poisson", "gamma", "tweedie"]
TwoNames = Annotated[list[str], Field(min_length=2, max_length=2)]

MAX_PAIRS = 500


class Recipe(BaseModel):
    """How to train. The same recipe on the same table always gives the same stumps."""

    model_config = ConfigDict(frozen=True, **STRICT)

    algorithm: Algorithm | None = Field(
        None, description="`adaboost` by default; `logitboost` is more accurate."
    )
    features: list[str] = Field([], description="The columns to use; by default all others.")
    ignore: list[str] = Field([], description="Columns to leave out.")
    categorical: list[str] = Field([], description="Columns of numbers that are really codes.")
    positive: Label | None = Field(
        None, description="The class that the score points towards; by default the last of two."
    )
    weight: str | None = Field(None, description="A column of row weights.")
    group: str | None = Field(None, description="A column whose rows are held out together.")
    test: str | None = Field(
        None, description="A true/false column. True rows are not learnt from, only judged on."
    )
    time: str | None = Field(
        None, description="The column that orders rows for `metrics.later`; by default a date."
    )
    pairs: (
        Annotated[int, Field(ge=0, le=MAX_PAIRS)]
        | Annotated[list[TwoNames], Field(max_length=MAX_PAIRS)]
        | None
    ) = Field(
        None,
        description="The most pairs of features to learn together, or a list of them: "
        '`[["hour", "day"]]`. By default, chosen on held-out rows.',
    )
    loss: AmountLoss | None = Field(
        None, description="Regression: by default, held-out rows choose `squared` or `poisson`."
    )
    exposure: str | None = Field(
        None, description="A column that multiplies the prediction, such as years insured."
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
    max_steps: int | None = Field(
        None, ge=1, le=256, description="The most steps in a feature's shape."
    )
    min_share: float | None = Field(
        None, gt=0, le=0.5, description="The least share of the rows in each step."
    )
    cuts: dict[str, list[float]] = Field(
        {}, description='Exactly these edges for a feature: `{"age": [25, 40, 60]}`.'
    )
    special: dict[str, list[float]] = Field(
        {}, description='Codes that each get a bin outside the order: `{"arrears": [999]}`.'
    )
    class_weight: Literal["balanced"] | None = Field(
        None, description="`balanced` gives every class the same total weight."
    )
    increasing: list[str] = Field([], description="Features that may only raise the score.")
    decreasing: list[str] = Field([], description="Features that may only lower the score.")
    threshold: float | None = Field(
        None, ge=0, le=1, description="Two classes: the probability from which a row is positive."
    )
    seed: int = Field(0, ge=0, lt=2**63, description="Decides which rows are held out.")
    trace: bool = Field(False, description="AdaBoost on small tables: show every round.")

    @property
    def few_steps(self) -> bool:
        """Whether each feature's bins are to be merged into a few steps."""
        return bool(self.max_steps or self.min_share)
