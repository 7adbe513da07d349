"""The model document: an identity, a predictor and the record of its training, as strict JSON."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from core.model.fields import Count, Frozen, absent, optional
from core.model.notation import Source
from core.model.predictor import Outline, Predictor
from core.model.recipe import Recipe
from core.model.record import CurvePoint, Diagnostics, Metrics, Residuals, ScoreShares

FORMAT_VERSION = 2
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$"

Name = Annotated[str, Field(pattern=NAME_PATTERN)]


class _Identity(Frozen):
    id: Name
    name: Name | None = None
    version: Annotated[Count, Field(ge=1)] | None = None
    created_at: datetime


class Summary(Outline, _Identity):
    """What a model is and how good, without its stumps."""

    stop_reason: str
    metrics: Metrics
    warnings: list[str]
    edited: bool = optional(False)


class Model(Predictor, Summary):
    """A fitted model. `fingerprint` is that of the predictor which the record describes."""

    format_version: Literal[2]
    recipe: Recipe
    source: Source = Source()
    learning_curve: list[CurvePoint]
    diagnostics: Diagnostics | None
    score_shares: ScoreShares | None = absent()
    residuals: Residuals | None = absent()
    fingerprint: str

    def summary(self) -> Summary:
        return Summary(**{field: getattr(self, field) for field in Summary.model_fields})

    @model_validator(mode="after")
    def _record_fits(self) -> Self:
        size = len(self.classes or ())
        if self.diagnostics and list(map(len, self.diagnostics.confusion_matrix)) != [size] * size:
            raise ValueError("confusion_matrix needs a row and a column for each class")
        if (scores := self.score_shares) and len(scores.shares) != (
            size if size > 2 else len(scores.edges) + 1
        ):
            raise ValueError("score_shares needs a share for each range, or for each class")
        return self
