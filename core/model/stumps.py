"""What was learnt, as the document has it: stumps, and grids over pairs of features."""

from typing import Annotated, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from core.model.calendar import CalendarPart
from core.model.fields import STRICT, Amount, Frozen, Share, absent, optional

Vote = Literal[-1, 1]
Size = Annotated[Amount, Field(ge=0)]


@dataclass(frozen=True, slots=True, kw_only=True, config=STRICT)
class Split:
    """Puts each row above or below, by a feature or by a calendar `part` of it.

    Above are the values over `threshold`, or those in `categories`; with neither, no ordinary
    value is. Of a feature's special values, those in `special` are above. With no `feature`, every
    row is above.
    """

    feature: str | None
    part: CalendarPart | None = absent()
    threshold: float | None = absent()
    categories: list[str] | None = absent()
    special: list[float] | None = absent()
    missing: Literal["above", "below"] | None = None


@dataclass(frozen=True, slots=True, kw_only=True, config=STRICT)
class VoteStump(Split):
    """AdaBoost: adds `alpha * polarity` above and its negative below.

    With more than two classes, `polarity` has one vote for each.
    """

    polarity: Vote | list[Vote]
    alpha: Size
    error: Share


@dataclass(frozen=True, slots=True, kw_only=True, config=STRICT)
class PairVote:
    """AdaBoost: two splits make four quadrants, and each adds `alpha` times its own votes.

    `votes` has one vote for each score in the quadrants (below, below), (below, above),
    (above, below) and (above, above).
    """

    splits: tuple[Split, Split]
    votes: tuple[list[Vote], list[Vote], list[Vote], list[Vote]]
    alpha: Size
    error: Share


@dataclass(frozen=True, slots=True, kw_only=True, config=STRICT)
class StepStump(Split):
    """LogitBoost and regression: adds `step`, one number for each score, above; nothing below."""

    step: list[Amount]


Stump = VoteStump | PairVote | StepStump


class GridSide(Frozen):
    """One side of a grid. Its levels are the ranges between `edges` or the `groups` of categories,
    then each of the feature's special values, then missing values."""

    feature: str
    part: CalendarPart | None = absent()
    edges: list[float] = optional([])
    groups: list[list[str]] = optional([])


class Grid(Frozen):
    """A pair of features. `weights` is the training rows' weight in each cell, a row for each level
    of the first side. `steps` is such a table for each score, with what the cell adds; AdaBoost has
    none, as its votes are among the stumps."""

    sides: tuple[GridSide, GridSide]
    weights: list[list[Size]]
    steps: list[list[list[Amount]]] = optional([])
