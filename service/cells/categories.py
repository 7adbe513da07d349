"""What makes two cells the same category or the same class."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Any

from core.model.labels import Label, label_text
from service.cells.text import fold, tidy

# A number with a point or a signed exponent. Codes such as 007 and 12E3 do not match.
_DECIMAL = re.compile(
    r"-?(?:0|[1-9][0-9]{0,20})(?:\.[0-9]{1,20}(?:[eE][-+]?[0-9]{1,2})?|[eE][-+][0-9]{1,2})"
)


def category(cell: Any) -> str | None:
    """A cell's category, or None if it is missing. 1, 1.0 and "1.0" are all "1".

    Other text keeps its spelling: as versions or codes, 3.1 and 3.10 differ.
    """
    if isinstance(cell, str):
        text = tidy(cell)
        whole = _DECIMAL.fullmatch(text) and float(text).is_integer()
        return category(float(text)) if whole else text or None
    if cell is None or cell != cell:
        return None
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else repr(float(cell))
    if isinstance(cell, Decimal):
        return category(int(cell) if cell == cell.to_integral_value() else float(cell))
    if isinstance(cell, datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return label_text(cell)


def loosely(name: str) -> str:
    """A category without differences of case, spacing or the way a number is written."""
    return repr(float(name)) if _DECIMAL.fullmatch(name) else fold(name)


class Vocabulary:
    """Finds a cell among known categories or classes: as it is, or by the one spelling that
    differs from it only `loosely`."""

    def __init__(self, known: list[str] | list[Label]) -> None:
        self.unseen = len(known)
        names = [category(name) or "" for name in known]
        self._exact = {name: i for i, name in enumerate(names)}
        self._exact.update((name, i) for i, name in enumerate(known) if isinstance(name, str))
        self._folded: dict[str, int] = {}
        for i, name in enumerate(map(loosely, names)):
            self._folded[name] = self.unseen if name in self._folded else i

    def find(self, cell: Any) -> float:
        """The cell's position, `unseen`, or NaN if it is missing."""
        if (position := self._exact.get(cell)) is not None:
            return position
        if (name := category(cell)) is None:
            return float("nan")
        return self._exact.get(name, self._folded.get(loosely(name), self.unseen))
