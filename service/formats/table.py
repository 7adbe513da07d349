"""A table as it was sent: named columns whose cells have no type yet."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ints
from core.errors import InvalidInputError, listed, quoted
from service.cells.text import fold, tidy
from service.limits import Limits
from service.options.reading import ReadOptions


@dataclass(frozen=True, slots=True)
class Coded:
    """Cells as their distinct `values`, and each row's position among them.

    Every rule about a cell then runs once for each value, not once for each row.
    """

    values: list[Any]
    codes: Ints

    @classmethod
    def of(cls, name: str, cells: Sequence[Any]) -> "Coded":
        # The type is part of the key because True == 1.
        seen: dict[tuple[type, Any], int] = {}
        try:
            codes = [seen.setdefault((type(cell), cell), len(seen)) for cell in cells]
        except TypeError:
            row = next(i for i, cell in enumerate(cells) if isinstance(cell, list | dict))
            shown = "[...]" if isinstance(cells[row], list) else "{...}"
            fault = "but a cell must be a number, text, true, false or null"
            raise cell_error(name, row, shown, fault) from None
        return cls([cell for _, cell in seen], np.array(codes, np.intp))

    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.values))

    def first_row(self, values: Sequence[int]) -> int:
        """The first row that holds any of the `values`, given by position."""
        return int(np.isin(self.codes, values).argmax())

    def compact(self) -> "Coded":
        """Without the values that no row holds."""
        used = self.counts() > 0
        return Coded(list(compress(self.values, used)), (np.cumsum(used) - 1)[self.codes])


# An array holds cells that are plainly numbers (float64) or plainly dates (datetime64[s]).
Cells = NDArray[Any] | Coded


@dataclass(slots=True)
class Wanted:
    """What a route knows before it reads a table.

    `names` help to find the header, and name the cells of array rows that come with no `columns`
    when `positional`. `text` columns must keep their spelling even if they look like numbers.
    `encoding` is the one that the model was trained from, if there is a model. With `every_row`,
    answers will be lined up with rows, so one whose cells are all empty still counts.
    """

    limits: Limits
    options: ReadOptions
    names: Sequence[str]
    text: Sequence[str] = ()
    positional: bool = False
    encoding: str | None = None
    every_row: bool = False


@dataclass
class Table(ABC):
    """`typed` formats tell the text "1" from the number 1. `decimal` is the mark that the file
    as a whole points to, if any, and `decimals` those that columns
    were found to have instead. `notes` are warnings about how it was read."""

    names: list[str]
    n_rows: int
    typed: bool = True
    decimal: str | None = "."
    encoding: str | None = None
    separator: str | None = None
    decimals: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @abstractmethod
    def cells(self, column: int) -> Cells:
        """The column, as numbers or dates if it plainly is."""

    @abstractmethod
    def coded(self, column: int) -> Coded:
        """The column as it was written."""

    @abstractmethod
    def verbatim(self, column: int) -> Any:
        """The column for copying to an answer: a list, or an Arrow array."""

    def numbers(self, columns: Sequence[int]) -> Floats | None:
        """Several columns as (columns, rows), where that is quicker and all cells are finite."""
        return None

    def release(self, column: int) -> None:  # noqa: B027
        """Free a column that will not be read again."""

    def locate(self, names: Sequence[str], role: str = "column") -> Sequence[int]:
        """Where `names` are. A name in another letter case counts if only one column fits."""
        if names == self.names:
            return range(len(names))
        exact = {name: i for i, name in enumerate(self.names)}
        if len(exact) == len(self.names) and all(name in exact for name in names):
            return [exact[name] for name in names]
        places: dict[tuple[object, str], list[int]] = defaultdict(list)
        tidied = set(map(tidy, names))
        for i, name in enumerate(self.names):
            places[tidy, tidy(name)].append(i)
            if tidy(name) not in tidied:
                places[fold, fold(name)].append(i)
        found = [places[tidy, tidy(name)] or places[fold, fold(name)] for name in names]
        for name, candidates in zip(names, found, strict=True):
            if len(candidates) > 1:
                raise _repeated(name)
            if not candidates:
                absent = [name for name, places in zip(names, found, strict=True) if not places]
                raise self._absent(absent, role, tidied)
        return [candidates[0] for candidates in found]

    def refuse_repeats(self, columns: Sequence[int]) -> None:
        for name, count in Counter(tidy(self.names[i]) for i in columns).items():
            if name and count > 1:
                raise _repeated(name)

    def _absent(self, names: list[str], role: str, spoken_for: set[str]) -> InvalidInputError:
        name, *more = names
        others = [other[:200] for other in self.names if other not in spoken_for]
        nearest = get_close_matches(name[:200], others, n=1)
        hint = f" (did you mean {quoted(nearest[0])}?)" if nearest else ""
        return InvalidInputError(
            f"The {role} {quoted(name)} is not in the table{hint}, "
            f"whose columns are {listed(self.names) or 'none'}"
            + (f"; also missing: {listed(more)}." if more else ".")
        )


def _repeated(name: str) -> InvalidInputError:
    return InvalidInputError(f"More than one column is named {quoted(name)}.")


def no_rows() -> InvalidInputError:
    return InvalidInputError(
        "The table has no rows; to send a file with curl, use --data-binary and not -d."
    )


def check_shape(limits: Limits, n_rows: int, n_columns: int) -> None:
    limits.columns.check(n_columns, "columns")
    limits.cells.check(n_rows * max(n_columns, 1), "cells")


def cell_error(name: str, row: int, value: object, fault: str) -> InvalidInputError:
    """Rows are counted from 1, without the header."""
    return InvalidInputError(
        f"Row {row + 1} of column {quoted(name)} has {quoted(value)}, {fault}."
    )
