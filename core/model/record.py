"""The record of a model's training. No prediction depends on it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from core.model.features import is_ascending
from core.model.fields import Amount, Count, Frozen, Share, absent, optional

# A number of rows, or their total weight.
Rows = Count | Annotated[Amount, Field(ge=0)]


class Quality(Frozen):
    """How well a model does on some rows. `basis` says which, and how they were weighted."""

    basis: str
    rows: Count
    accuracy: float | None = absent()
    log_loss: float | None = absent()
    auc: float | None = absent()
    gini: float | None = absent(description="2 × AUC - 1.")
    ks: float | None = absent(description="The widest gap between the two classes' scores.")
    rmse: float | None = absent()
    mae: float | None = absent()
    r2: float | None = absent()
    deviance: float | None = absent(description="The mean deviance of a log-link loss.")


class Metrics(Frozen):
    """The first figures that are there are the ones to believe."""

    test: Quality | None = absent(description="On the rows that the `test` column marked.")
    later: Quality | None = absent(
        description="The same recipe, learnt on the earliest four fifths and tested on the rest."
    )
    held_out: Quality | None = Field(description="Null with `n_estimators`, or if edited.")
    training: Quality | None = Field(description="Null if the model was edited.")
    baseline: Quality = Field(description="Of knowing no feature, on the training rows.")
    test_baseline: Quality | None = absent(description="That same guess, on the test rows.")
    later_baseline: Quality | None = absent(description="The early rows' guess, on the later ones.")


class CalibrationBin(Frozen):
    """Rows with similar predictions: the mean prediction, and the mean of what came true."""

    predicted: float
    observed: float
    share: float


class Gain(Frozen):
    """A tenth of the rows, the highest scores first. Rows that score alike are shared out."""

    share: float = Field(description="Of all rows, down to and with this tenth.")
    rate: float = Field(description="The share of this tenth that is positive.")
    lift: float = Field(description="`rate` over the rate of all rows.")
    captured: float = Field(description="Of all positive rows, down to and with this tenth.")


class Diagnostics(Frozen):
    """A model's quality in detail. The matrix has a row per true class and a column per label.

    `roc` has points of false and true positive rate. Regression has only `calibration`.
    """

    basis: Literal["held_out", "training"]
    weighted: bool = optional(False)
    confusion_matrix: list[list[Rows]] = optional([])
    calibration: list[CalibrationBin]
    roc: list[tuple[float, float]] = optional([])
    gains: list[Gain] = optional([])


class CurvePoint(Frozen):
    """The loss after so many rounds: log loss, RMSE, or a log-link loss's mean deviance."""

    rounds: Count
    training: float
    held_out: float | None = None


class ScoreShares(Frozen):
    """The training rows by score, in ranges between `edges`; with many classes, by label.

    `row_shares` is there if rows had weights, and is the shares without them.
    """

    edges: list[float]
    shares: list[Share]
    row_shares: list[Share] | None = absent()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not is_ascending(self.edges) or len(self.row_shares or self.shares) != len(self.shares):
            raise ValueError("needs ascending edges, and as many row_shares as shares")
        return self


class Residuals(Frozen):
    """Actual less predicted on held-out rows, which gives intervals.

    For each range of predictions between `edges`, quantiles at even levels from 0 to 1. They are
    in units of the prediction, or of `floor` if that is more, to the `power`.
    """

    power: Share = 0.0
    floor: Annotated[float, Field(gt=0)] = 1.0
    edges: list[float]
    quantiles: list[Annotated[list[Amount], Field(min_length=2)]]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not is_ascending(self.edges):
            raise ValueError("needs ascending edges")
        if len(self.quantiles) != len(self.edges) + 1 or len(set(map(len, self.quantiles))) > 1:
            raise ValueError("needs equally many quantiles for each range between the edges")
        return self
