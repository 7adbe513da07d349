"""The model document: everything that scoring, explaining and plotting need, as strict JSON."""

from datetime import datetime
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from pydantic.dataclasses import dataclass

from core.errors import quoted
from core.model.fields import STRICT, Amount, Count, Frozen, Share, absent
from core.model.labels import FeatureType, Label, label_text
from core.model.notation import Notation, Source
from core.model.recipe import Algorithm, Recipe

FORMAT_VERSION = 1
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$"

Task = Literal["classification", "regression"]
Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Vote = Literal[-1, 1]


@dataclass(frozen=True, slots=True, kw_only=True, config=STRICT)
class Split:
    """Puts each row above or below.

    Above are the values over `threshold`, or those in `categories`; with neither, no value is,
    which sets missing values against all others. With no `feature`, every row is above.
    """

    feature: str | None
    threshold: float | None = absent()
    categories: list[str] | None = absent()
    missing: Literal["above", "below"] | None = None


@dataclass(frozen=True, slots=True, kw_only=True, config=STRICT)
class VoteStump(Split):
    """AdaBoost: adds `alpha * polarity` above and its negative below.

    With more than two classes, `polarity` has one vote for each.
    """

    polarity: Vote | list[Vote]
    alpha: Annotated[Amount, Field(ge=0)]
    error: Share


@dataclass(frozen=True, slots=True, kw_only=True, config=STRICT)
class StepStump(Split):
    """LogitBoost and regression: adds `step`, one number for each score, above; nothing below."""

    step: list[Amount]


class Feature(Frozen):
    """A feature's type and training distribution.

    `shares` has one entry for each category, or for each range between `edges`, closed on the
    right. Dates are seconds since 1970, UTC. If rows had weights, `row_shares` is `shares` and
    then `missing_share` without them.
    """

    name: str
    type: FeatureType
    notation: Notation | None = absent()
    unit: str | None = absent()
    edges: list[float] = []
    categories: list[str] = []
    range: tuple[float, float] | None = absent()
    shares: list[Share]
    missing_share: Share
    row_shares: list[Share] | None = absent()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.type == "category":
            fits = not self.edges and 0 < len(set(self.categories)) == len(self.shares)
            fits = fits and len(self.categories) == len(self.shares)
        else:
            fits = not self.categories and len(self.shares) == len(self.edges) + 1
            fits = fits and all(a < b for a, b in pairwise(self.edges))
        if not fits:
            raise ValueError("needs ascending edges or distinct categories, and a share for each")
        if abs(sum(self.shares) + self.missing_share - 1) > 1e-6:
            raise ValueError("shares and missing_share must add up to 1")
        if self.row_shares is not None and len(self.row_shares) != len(self.shares) + 1:
            raise ValueError("row_shares needs one entry more than shares")
        return self


class Quality(Frozen):
    """How well a model does on some rows. `basis` says which."""

    basis: str
    rows: Count
    accuracy: float | None = absent()
    log_loss: float | None = absent()
    auc: float | None = absent()
    rmse: float | None = absent()
    mae: float | None = absent()
    r2: float | None = absent()


class Metrics(Frozen):
    """`held_out` is the figure to believe; there is none when `n_estimators` was given."""

    held_out: Quality | None
    training: Quality
    baseline: Quality


class CalibrationBin(Frozen):
    """Rows of similar confidence: the mean probability given, and how often it came true."""

    predicted: float
    observed: float
    share: float


class Diagnostics(Frozen):
    """A classifier in detail. The matrix has a row per true class and a column per label."""

    basis: Literal["held_out", "training"]
    confusion_matrix: list[list[Count]]
    calibration: list[CalibrationBin]


class CurvePoint(Frozen):
    """Log loss, or RMSE for regression, after so many rounds."""

    rounds: Count
    training: float
    held_out: float | None = None


class Summary(Frozen):
    """What a model is, without its stumps."""

    id: Name
    name: Name | None = None
    version: Annotated[Count, Field(ge=1)] | None = None
    created_at: datetime
    task: Task
    algorithm: Algorithm
    target: str
    classes: list[Label] | None
    features: list[str]
    feature_types: dict[str, FeatureType]
    n_stumps: Count
    stop_reason: str
    metrics: Metrics
    warnings: list[str]


class Model(Summary):
    """A fitted ensemble.

    The score is `intercept` plus all stumps. It is one number for regression and for two classes,
    where it points towards the last class; otherwise one for each class. Probabilities are the
    logistic function, or the softmax, of `scale` times the score.
    """

    format_version: Literal[1]
    recipe: Recipe
    source: Source = Source()
    columns: Annotated[list[Feature], Field(min_length=1)]
    learning_curve: list[CurvePoint]
    diagnostics: Diagnostics | None
    intercept: list[Amount]
    scale: Annotated[float, Field(gt=0, le=1e6)]
    stumps: Annotated[list[VoteStump] | list[StepStump], Field(union_mode="left_to_right")]

    @property
    def n_outputs(self) -> int:
        return len(self.classes) if self.classes and len(self.classes) > 2 else 1

    def summary(self) -> Summary:
        return Summary(**{field: getattr(self, field) for field in Summary.model_fields})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        classes = self.classes or []
        types = {column.name: column.type for column in self.columns}
        matrix = self.diagnostics.confusion_matrix if self.diagnostics else []
        rules = {
            "classification needs two or more classes, and regression none": (
                len(classes) > 1 if self.task == "classification" else self.classes is None
            ),
            "classes must be distinct": len(set(map(label_text, classes))) == len(classes),
            "whole-number classes must fit in 64 bits": all(
                abs(label) < 2**63 for label in classes if isinstance(label, int)
            ),
            "adaboost needs classes": bool(classes) or self.algorithm != "adaboost",
            "features and feature_types must match the distinct names in columns": (
                self.features == list(types) == [column.name for column in self.columns]
                and self.feature_types == types
            ),
            "n_stumps must be the number of stumps": self.n_stumps == len(self.stumps),
            "intercept needs one number for each score": len(self.intercept) == self.n_outputs,
            "confusion_matrix needs a row and a column for each class": (
                not self.diagnostics or list(map(len, matrix)) == [len(classes)] * len(classes)
            ),
        }
        for rule, holds in rules.items():
            if not holds:
                raise ValueError(rule)
        known = {c.name: (set(c.edges), set(c.categories)) for c in self.columns}
        for index, stump in enumerate(self.stumps):
            if fault := self._fault(stump, known):
                raise ValueError(f"stump {index} {fault}")
        return self

    def _fault(self, stump: Split, known: dict[str, tuple[set[float], set[str]]]) -> str | None:
        if isinstance(stump, VoteStump) != (self.algorithm == "adaboost"):
            return f"is not of the kind that {self.algorithm} has"
        amounts = stump.polarity if isinstance(stump, VoteStump) else getattr(stump, "step", [])
        if (len(amounts) if isinstance(amounts, list) else 1) != self.n_outputs:
            return f"needs {self.n_outputs} polarities or steps, one for each score"
        if stump.feature is not None and stump.feature not in known:
            return f"uses {quoted(stump.feature)}, which is not among the features"
        edges, categories = (set(), set()) if stump.feature is None else known[stump.feature]
        if stump.threshold is not None and stump.threshold not in edges:
            return "has a threshold that is not among its feature's edges"
        if stump.categories is not None and not (categories and categories >= {*stump.categories}):
            return "has categories that its feature does not have"
        return None
