"""A feature as the document has it: its type, its bins, and how the training rows filled them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Self

from pydantic import model_validator

from core.model.calendar import CalendarPart
from core.model.fields import Amount, Frozen, Share, absent, optional
from core.model.labels import FeatureType
from core.model.notation import Notation


class Distribution(Frozen):
    """Bins, and the training rows in them.

    `shares` has an entry for each category, or for each range between `edges` (closed on the
    right) and then for each `special` value. `row_shares` and `target_means` have one more, for
    missing values. The first is there if rows had weights, and is the shares without them. The
    second is the mean target or, for each score, the share of its class.
    Edges that were set `by_hand` are all shown, even between ranges that score alike.
    """

    edges: list[float] = []
    categories: list[str] = []
    by_hand: bool = optional(False)
    special: list[float] = optional([])
    shares: list[Share]
    missing_share: Share
    row_shares: list[Share] | None = absent()
    target_means: list[list[Amount]] | None = absent()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        bins = len(self.categories) or len(self.edges) + 1 + len(self.special)
        if (
            len(self.shares) != bins
            or (self.categories and (self.edges or self.special))
            or len(set(self.categories)) < len(self.categories)
            or not (is_ascending(self.edges) and is_ascending(self.special))
        ):
            raise ValueError("needs ascending edges or distinct categories, and a share for each")
        if abs(sum(self.shares) + self.missing_share - 1) > 1e-6:
            raise ValueError("shares and missing_share must add up to 1")
        for by_bin in (self.row_shares, self.target_means):
            if by_bin is not None and len(by_bin) != bins + 1:
                raise ValueError("row_shares and target_means need one entry more than shares")
        return self


class Feature(Distribution):
    """Dates are seconds since 1970, UTC. `range` is that of training, special values apart.

    `calendar` has the parts of a date that the model uses.
    """

    name: str
    type: FeatureType
    notation: Notation | None = absent()
    unit: str | None = absent()
    range: tuple[float, float] | None = absent()
    calendar: dict[CalendarPart, Distribution] = optional({})

    def distributions(self) -> Iterator[tuple[CalendarPart | None, Distribution]]:
        yield None, self
        yield from self.calendar.items()

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if (self.type == "category") != bool(self.categories):
            raise ValueError("has categories if, and only if, its type is category")
        if any(self.type != "date" or part.categories for part in self.calendar.values()):
            raise ValueError("only a date has a calendar, whose parts have edges")
        return self


def is_ascending(numbers: list[float]) -> bool:
    return all(a < b for a, b in pairwise(numbers))
