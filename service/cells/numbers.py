"""Reads numbers as people write them: 1,234.5 and 1.234,5, $12, 12%, (12) and 1.2e3."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from core.arrays import Floats

_NOT_KNOWN = ("", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "<na>", "\\n", *"?-–—.")
_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
MISSING = frozenset(_NOT_KNOWN + _SPREADSHEET_ERRORS)

_CURRENCY = r"(?:(?:US|[ACR])?\$|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CNY)"
_DRESSED = re.compile(
    rf"([-+]?)(?:({_CURRENCY}) *)?([-+]?)"
    rf"([0-9.,][0-9.,' ]*?)([eE][-+]?[0-9]{{1,4}})?(?: ?(%|{_CURRENCY}))?"
)
# Accountants write a loss in brackets, and zero as a dash.
_ACCOUNTING = re.compile(rf"({_CURRENCY})? *\((.+)\)|{_CURRENCY} *-|- *{_CURRENCY}")
# What the digits may look like for each decimal mark: plain, in threes, or as in 12,34,567.
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{other}' ])(?:[0-9]{{3}}\1)*[0-9]{{3}}"
        rf"|[1-9][0-9]?(?:[{other}][0-9]{{2}})+[{other}][0-9]{{3}})(?:[{mark}][0-9]*)?"
    )
    for mark, other in ((".", ","), (",", "."))
}
_WHOLE = re.compile(r"[-+]?[0-9]{1,400}")
_CODE = re.compile(r"0[0-9]+")
_INFINITE = re.compile(r"[-+]?(inf|infinity|∞)")
_LONGEST = 400


@dataclass(slots=True)
class Reading:
    """A cell's value with a decimal point, and with a decimal comma; None if it cannot be."""

    point: float | None
    comma: float | None
    unit: str = ""


_NOT_A_NUMBER = Reading(None, None)
_BLANK = Reading(math.nan, math.nan)


@dataclass(frozen=True)
class Numbers:
    """Distinct cells as numbers, NaN if missing.

    `strays` are the positions of cells that are no number, and `doubtful` those that depend on a
    decimal `mark` that nothing settles. `units` gives the first cell with each sign, such as "%";
    plain numbers other than zero have the sign "".
    """

    values: Floats
    strays: list[int]
    doubtful: list[int]
    mark: str | None
    units: dict[str, int]


def read_numbers(cells: list[Any], decimal: str | None, firm: bool = False) -> Numbers:
    """The column's own cells decide its decimal mark; `decimal` is for when they do not.

    If they contradict a `firm` one, neither settles the cells that could be read both ways.
    """
    readings = [read_number(cell) for cell in cells]
    mark = decimal_mark(readings) or decimal
    values = [reading.comma if mark == "," else reading.point for reading in readings]
    units = {r.unit: i for i, r in reversed(list(enumerate(readings))) if abs(values[i] or 0) > 0}
    return Numbers(
        values=np.array(values, float),
        strays=[i for i, value in enumerate(values) if value is None],
        doubtful=[]
        if mark and not (firm and decimal and decimal != mark)
        else [i for i, r in enumerate(readings) if r is not _BLANK and r.point != r.comma],
        mark=mark,
        units=units,
    )


def decimal_mark(readings: Iterable[Reading]) -> str | None:
    """The mark that most of the cells need, among those that allow only one."""
    balance = sum((r.comma is None) - (r.point is None) for r in readings)
    return "." if balance > 0 else "," if balance < 0 else None


def read_number(cell: Any) -> Reading:
    if isinstance(cell, str):
        return _read_text(cell)
    if cell is None or cell != cell:
        return _BLANK
    if isinstance(cell, int | float | Decimal):
        # Through text, a whole number too large for a float becomes infinite instead of raising.
        value = float(cell) if isinstance(cell, bool | float) else float(Decimal(cell))
        return Reading(value, value)
    return _NOT_A_NUMBER


def is_code(cell: Any) -> bool:
    """Whether a cell is digits with a leading zero, as postcodes are and quantities are not."""
    return isinstance(cell, str) and _CODE.fullmatch(cell.strip()) is not None


def _read_text(text: str) -> Reading:
    if _WHOLE.fullmatch(text):
        return Reading(float(text), float(text))
    text = text.strip()
    if len(text) > _LONGEST:
        return _NOT_A_NUMBER
    if not text.isascii():
        # Normalising would make 102 of 10².
        if any(unicodedata.category(character) == "No" for character in text):
            return _NOT_A_NUMBER
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
    if text.lower() in MISSING:
        return _BLANK
    if _INFINITE.fullmatch(text.lower()):
        return Reading(math.inf, math.inf)
    if accounting := _ACCOUNTING.fullmatch(text):
        text = f"-{accounting[1] or ''}{accounting[2].strip()}" if accounting[2] else "0"
    parts = _DRESSED.fullmatch(text)
    if not parts or (parts[1] and parts[3]) or not parts[4].strip(".,' "):
        return _NOT_A_NUMBER
    sign, digits, exponent = parts[1] or parts[3], parts[4], parts[5] or ""

    def value(mark: str, other: str) -> float | None:
        if not _DIGITS[mark].fullmatch(digits):
            return None
        plain = digits.replace(other, "").replace("'", "").replace(" ", "").replace(",", ".")
        return float(sign + plain + exponent)

    return Reading(value(".", ","), value(",", "."), parts[6] or parts[2] or "")
