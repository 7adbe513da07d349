"""A table as it was sent: named columns whose cells have no type yet."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Bools, Floats, Ints
from core.errors import InvalidInputError, listed, quoted
from core.model.notation import Source
from service.cells.text import fold, tidy
from service.limits import Limits
from service.options.reading import ReadOptions

_NUMBERED = "column_"
_NESTED: dict[type, str] = {list: "[...]", dict: "{...}"}


@dataclass(frozen=True, slots=True)
class Coded:
    """Cells as their distinct `values`, and each row's position among them.

    Every rule about a cell then runs once for each value, not once for each row.
    """

    values: list[Any]
    codes: Ints

    @classmethod
    def of(cls, cells: Iterable[Any]) -> "Coded":
        # The type is part of the key because True == 1.
        seen: dict[tuple[type, Any], int] = {}
        codes = [seen.setdefault((type(cell), cell), len(seen)) for cell in cells]
        return cls([cell for _, cell in seen], np.array(codes, np.intp))

    def counts(self, rows: Bools | None = None) -> Ints:
        codes = self.codes if rows is None else self.codes[rows]
        return np.bincount(codes, minlength=len(self.values))

    def holds(self, values: Sequence[int]) -> Bools:
        """Which rows hold any of the `values`, given by position."""
        return np.isin(self.codes, values, kind="table")

    def compact(self) -> "Coded":
        """Without the values that no row holds."""
        used = self.counts() > 0
        return Coded(list(compress(self.values, used)), (np.cumsum(used) - 1)[self.codes])


@dataclass(slots=True)
class Wanted:
    """What a route knows before it reads a table.

    `names` help to find the header. `text` columns must keep their spelling even if they look like
    numbers. With `also`, no columns but those and the former will be used; `ignored` ones never.

    When scoring, `source` is how the model's training file was written, and `names` also name the
    cells of array rows. With `every_row`, answers will be lined up with rows, so one whose cells
    are all empty still counts. With `mark`, a row that cannot be read is noted, not refused.
    """

    limits: Limits
    options: ReadOptions
    names: Sequence[str]
    text: Sequence[str] = ()
    also: Sequence[str] | None = None
    ignored: Sequence[str] = ()
    source: Source | None = None
    target: str | None = None
    every_row: bool = False
    mark: bool = False
    all_text: bool = False

    def used(self, names: Sequence[str]) -> list[int]:
        """Which of a table's columns may be read."""
        if self.also is None:
            ignored = set(self.ignored).difference(self.names)
            return [i for i, name in enumerate(names) if name not in ignored]
        named = set(map(fold, [*self.names, *self.text, *self.also]))
        return [i for i, name in enumerate(names) if fold(name) in named]


@dataclass
class Table(ABC):
    """A whole table, or the batch of one that begins at `first_row`.

    `typed` formats tell the text "1" from the number 1. `decimal` is the mark that the file as a
    whole points to, if any; it and the fields up to `notes` make a model's `Source`. `notes` are
    warnings about how the file was read so far. `errors` is None unless rows are to be marked.
    """

    names: list[str]
    n_rows: int
    typed: bool = True
    decimal: str | None = "."
    encoding: str | None = None
    separator: str | None = None
    decimals: dict[str, str] = field(default_factory=dict)
    currencies: dict[str, str] = field(default_factory=dict)
    unnamed_columns: int | None = None
    notes: list[str] = field(default_factory=list)
    first_row: int = 0
    last: bool = True
    errors: dict[int, str] | None = None

    @abstractmethod
    def plain(self, column: int) -> NDArray[Any] | None:
        """The column as float64 or datetime64[s], if it plainly holds numbers or dates."""

    @abstractmethod
    def verbatim(self, column: int) -> Any:
        """The column for copying to an answer: a list, or an Arrow array."""

    def coded(self, column: int) -> Coded:
        """The column as it was written."""
        cells = self.verbatim(column)
        try:
            return Coded.of(cells)
        except TypeError:
            shown = [_NESTED.get(type(cell)) for cell in cells]
            fault = "but a cell must be a number, text, true, false or null"
            self.reject_cells(column, np.array(shown, bool), shown.__getitem__, fault)
            return Coded.of(None if s else cell for s, cell in zip(shown, cells, strict=True))

    def numbers(self, columns: Sequence[int]) -> Floats | None:
        """Several columns as (columns, rows), where that is quicker and all cells are finite."""
        return None

    def stretches(self, column: int) -> Iterator["Table"]:
        """The table in stretches of rows short enough for each cell of `column` to be an object."""
        yield self

    def release(self, column: int) -> None:  # noqa: B027
        """Free a column that will not be read again."""

    def reject(self, rows: Iterable[int], describe: Callable[[int], str]) -> None:
        """Refuse the first of `rows`, or mark them all. They count from 1, without the header."""
        for row in rows:
            if self.errors is None or row not in self.errors:
                sentence = f"Row {self.first_row + row + 1} {describe(row)}."
                if self.errors is None:
                    raise InvalidInputError(sentence)
                self.errors[row] = sentence

    def reject_cells(
        self, column: int, rows: Bools, cell: Callable[[int], object], fault: str
    ) -> None:
        name = quoted(tidy(self.names[column]))
        self.reject(
            map(int, np.flatnonzero(rows)),
            lambda row: f"of column {name} has {quoted(cell(row))}, {fault}",
        )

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
        # Comparing two names takes the product of their lengths.
        others = {other[:40]: other for other in self.names[:500] if other not in spoken_for}
        nearest = get_close_matches(name[:40], others, n=1, cutoff=0.7)
        hint = f" (did you mean {quoted(others[nearest[0]])}?)" if nearest else ""
        if name.startswith(_NUMBERED) and not (nearest or self.unnamed_columns):
            hint = " (set header=false if the file has no header)"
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


def numbered_names(width: int, wanted: Wanted) -> list[str]:
    """For a file with no header. A copy of the training file may lack the target's column."""
    trained = wanted.source and wanted.source.unnamed_columns
    names = [f"{_NUMBERED}{i + 1}" for i in range(width + (trained == width + 1))]
    return [name for name in names if len(names) == width or name != wanted.target][:width]
