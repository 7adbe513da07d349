"""The part of the document that decides predictions, and the rules that it must keep."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from core.errors import quoted
from core.model.calendar import CalendarPart, axis_name
from core.model.features import Distribution, Feature, is_ascending
from core.model.fields import Amount, Count, Frozen, Share, absent, optional
from core.model.labels import FeatureType, Label, label_text
from core.model.recipe import Algorithm, AmountLoss
from core.model.stumps import Grid, GridSide, PairVote, Split, StepStump, Stump, VoteStump

Task = Literal["classification", "regression"]
LossName = Literal["log_loss", AmountLoss]
# A feature's name, and a calendar part of it or None.
AxisKey = tuple[str | None, CalendarPart | None]

_Votes = Annotated[
    list[Annotated[VoteStump | PairVote, Field(union_mode="left_to_right")]], Field(fail_fast=True)
]


class Outline(Frozen):
    """What a model predicts, and from what."""

    task: Task
    algorithm: Algorithm
    loss: LossName = Field(description="`poisson`, `gamma` and `tweedie` have a log link.")
    target: str
    classes: list[Label] | None
    features: list[str]
    feature_types: dict[str, FeatureType]
    pairs: list[tuple[str, str]] = Field(description="The features that were learnt together.")
    exposure: str | None = absent(description="The column that multiplies the prediction.")
    threshold: Share | None = absent(description="The probability from which a row is positive.")
    n_stumps: Count

    @property
    def n_outputs(self) -> int:
        return len(self.classes) if self.classes and len(self.classes) > 2 else 1

    @property
    def inputs(self) -> list[str]:
        """The columns that scoring needs."""
        return self.features if self.exposure is None else [*self.features, self.exposure]


class Predictor(Outline):
    """The score is `intercept` plus all stumps and grids. It is one number for regression and for
    two classes, where it points towards the last class; otherwise one for each class.

    Probabilities are the logistic function, or the softmax, of `scale` times the score. An amount
    is the score, at least 0 if `non_negative`; with a log link, it is exposure × exp(score).
    """

    columns: Annotated[list[Feature], Field(min_length=1)]
    intercept: list[Amount]
    scale: Annotated[float, Field(gt=0, le=1e6)]
    non_negative: bool = optional(False)
    stumps: Annotated[
        _Votes | list[StepStump],
        Field(union_mode="left_to_right"),
    ]
    grids: list[Grid] = optional([])

    @model_validator(mode="after")
    def _predicts(self) -> Self:
        classes = self.classes or []
        types = {column.name: column.type for column in self.columns}
        axes = {(c.name, part): bins for c in self.columns for part, bins in c.distributions()}
        named = [tuple(axis_name(s.feature, s.part) for s in grid.sides) for grid in self.grids]
        rules = {
            "classification needs two or more classes, and regression none": (
                len(classes) > 1 if self.task == "classification" else self.classes is None
            ),
            "classes must be distinct": len(set(map(label_text, classes))) == len(classes),
            "whole-number classes must fit in 64 bits": all(
                abs(label) < 2**63 for label in classes if isinstance(label, int)
            ),
            "adaboost needs classes": bool(classes) or self.algorithm != "adaboost",
            "log_loss is the loss of classification": bool(classes) == (self.loss == "log_loss"),
            "two classes need a threshold, and other models have none": (
                (len(classes) == 2) == (self.threshold is not None)
            ),
            "exposure needs a log link, and is not a feature": self.exposure is None
            or (self.loss not in ("log_loss", "squared") and self.exposure not in types),
            "features and feature_types must match the distinct names in columns": (
                self.features == list(types) == [column.name for column in self.columns]
                and self.feature_types == types
            ),
            "n_stumps must be the number of stumps": self.n_stumps == len(self.stumps),
            "pairs must name the sides of the grids, each once": (
                self.pairs == named and len(set(named)) == len(named)
            ),
            "intercept and target_means need one number for each score": all(
                len(numbers) == self.n_outputs
                for rows in ([self.intercept], *(a.target_means or () for a in axes.values()))
                for numbers in rows
            ),
        }
        for rule, holds in rules.items():
            if not holds:
                raise ValueError(rule)
        _Checker(self, axes).run()
        return self


class _Checker:
    """Holds stumps and grids to the features that they name."""

    def __init__(self, model: Predictor, axes: dict[tuple[str, CalendarPart | None], Distribution]):
        self._model = model
        self._keys: dict[AxisKey, tuple[set[float], set[str], set[float]]] = {
            key: (set(a.edges), set(a.categories), set(a.special)) for key, a in axes.items()
        }
        self._keys[None, None] = set(), set(), set()
        self._grids = {tuple((s.feature, s.part) for s in g.sides): g for g in model.grids}

    def run(self) -> None:
        for index, grid in enumerate(self._model.grids):
            if fault := self._grid_fault(grid):
                raise ValueError(f"grid {index} {fault}")
        for index, stump in enumerate(self._model.stumps):
            if fault := self._stump_fault(stump):
                raise ValueError(f"stump {index} {fault}")

    def _stump_fault(self, stump: Stump) -> str | None:
        model = self._model
        if isinstance(stump, StepStump) == (model.algorithm == "adaboost"):
            return f"is not of the kind that {model.algorithm} has"
        if isinstance(stump, PairVote):
            return self._pair_vote_fault(stump)
        amounts = stump.polarity if isinstance(stump, VoteStump) else stump.step
        if (len(amounts) if isinstance(amounts, list) else 1) != model.n_outputs:
            return f"needs {model.n_outputs} polarities or steps, one for each score"
        return self._split_fault(stump)

    def _split_fault(self, split: Split) -> str | None:
        if not (keys := self._keys.get((split.feature, split.part))):
            return f"uses {quoted(split.feature)}, which is not among the features"
        edges, categories, special = keys
        if split.threshold is not None and split.threshold not in edges:
            return "has a threshold that is not among its feature's edges"
        if split.categories is not None and not (categories and categories >= {*split.categories}):
            return "has categories that its feature does not have"
        if split.special and not special.issuperset(split.special):
            return "has special values that its feature does not have"
        return None

    def _pair_vote_fault(self, vote: PairVote) -> str | None:
        if any(len(votes) != self._model.n_outputs for votes in vote.votes):
            return "needs one vote for each score in each quadrant"
        if not (grid := self._grids.get(tuple((s.feature or "", s.part) for s in vote.splits))):
            return "splits two features that have no grid"
        for split, side in zip(vote.splits, grid.sides, strict=True):
            if fault := self._split_fault(split):
                return fault
            above = set(split.categories or ())
            if split.threshold not in (None, *side.edges) or not all(
                above.issuperset(group) or above.isdisjoint(group) for group in side.groups
            ):
                return "cuts through a cell of its grid"
        return None

    def _grid_fault(self, grid: Grid) -> str | None:
        rows, columns = map(self._levels, grid.sides)
        if not (rows and columns):
            return (
                "needs some of its feature's edges, or all its categories in groups, on each side"
            )
        if len(grid.steps) != self._model.n_outputs * (self._model.algorithm != "adaboost"):
            return "needs a table of steps for each score, or for adaboost none"
        if any(list(map(len, table)) != [columns] * rows for table in (grid.weights, *grid.steps)):
            return f"needs {rows} rows of {columns} cells"
        return None if any(map(any, grid.weights)) else "needs some weight"

    def _levels(self, side: GridSide) -> int:
        """How many the side has, or 0 if it does not fit its feature."""
        if not (keys := self._keys.get((side.feature, side.part))):
            return 0
        edges, categories, special = keys
        grouped = sorted(category for group in side.groups for category in group)
        fits = is_ascending(side.edges) and edges.issuperset(side.edges)
        fits = fits and grouped == sorted(categories) and all(side.groups)
        return fits * ((len(side.groups) or len(side.edges) + 1) + len(special) + 1)
