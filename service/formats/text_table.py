"""Tables of text that people lay out, as CSV files and workbooks are, and one held in rows."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, compress
from operator import itemgetter
from typing import Any

import numpy as np

from core.arrays import Bools, Floats
from service.formats.table import Table

# Of all that float() takes, these characters leave only plain numbers.
_NUMERALS = re.compile(r"[-+0-9.eE,]*")
_PADDED = re.compile(r",0[0-9]+,")


@dataclass
class LaidOut(Table):
    """A table among whose rows some may turn out not to be data."""

    @abstractmethod
    def row(self, row: int) -> list[Any]:
        """Its cells; an empty one is "" or None."""

    @abstractmethod
    def equals(self, column: int, cell: str) -> Bools:
        """The rows that hold `cell`, padding apart."""

    @abstractmethod
    def _filter(self, rows: Bools) -> None: ...

    def keep(self, rows: Bools) -> None:
        self._filter(rows)
        if self.errors:
            places = (np.cumsum(rows) - 1).tolist()
            self.errors = {places[row]: error for row, error in self.errors.items() if rows[row]}
        self.n_rows = int(np.count_nonzero(rows))


@dataclass
class TextTable(LaidOut):
    """Rows of text, all as long as `names`. It needs no Arrow, which small tables do not repay."""

    rows: list[list[str]] = field(default_factory=list)

    def plain(self, column: int) -> Floats | None:
        cells = self.verbatim(column)
        return None if _PADDED.search(f",{','.join(cells)},") else self._floats(cells)

    def numbers(self, columns: Sequence[int]) -> Floats | None:
        if len(columns) < 2:
            return None
        rows = (
            self.rows if columns == range(len(self.names)) else map(itemgetter(*columns), self.rows)
        )
        cells = list(chain.from_iterable(rows))
        numbers = self._floats(cells)
        if numbers is None or not np.isfinite(numbers).all():
            return None
        return numbers.reshape(self.n_rows, -1).T

    def verbatim(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def row(self, row: int) -> list[Any]:
        return self.rows[row]

    def equals(self, column: int, cell: str) -> Bools:
        return np.array([row[column].strip() == cell for row in self.rows], bool)

    def _filter(self, rows: Bools) -> None:
        self.rows = list(compress(self.rows, rows))

    def _floats(self, cells: list[str]) -> Floats | None:
        text = ",".join(cells)
        if not _NUMERALS.fullmatch(text) or (self.decimal != "." and "." in text):
            return None
        try:
            return np.array([cell or "nan" for cell in cells] if "" in cells else cells, float)
        except ValueError:
            return None
