"""Reads numbers as people write them: 1,234.5 and 1.234,5, $12, 12%, (12), 1.2e3, 74 kW."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np

from core.arrays import Floats

_NOT_KNOWN = ("", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "<na>", "\\n", *"?-–—.")
_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
MISSING = frozenset(_NOT_KNOWN + _SPREADSHEET_ERRORS)

_CURRENCY = r"(?:(?:US|[ACR])?\$|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CNY)"
_CURRENCY_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "CNY": "¥"}
# Such as kW, °C, km/h and m2.
_UNIT = r"(?![AaPp][Mm]$)(?:°|[^\W\d_])(?:[/·]|[^\W\d_]){0,15}[23]?"
_DRESSED = re.compile(
    rf"([-+]?)(?:({_CURRENCY}) *)?([-+]?)"
    rf"([0-9.,][0-9.,' ]*?)([eE][-+]?[0-9]{{1,4}})?(?: ?(?:(%|{_CURRENCY})|({_UNIT})))?"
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
_SAMPLE = 50
# From here on, neighbouring whole numbers are the same float.
EXACT = 2**53


@dataclass(slots=True)
class Reading:
    """A cell's value with a decimal point, and with a decimal comma; None if it cannot be.

    `sign` is a percent or currency sign, and `unit` a word such as kW.
    """

    point: float | None
    comma: float | None
    sign: str = ""
    unit: str = ""

    def is_ambiguous(self) -> bool:
        return (
            self.point is not None and self.comma is not None and abs(self.point - self.comma) > 0
        )


_NOT_A_NUMBER = Reading(None, None)
_BLANK = Reading(math.nan, math.nan)


@dataclass(frozen=True)
class Numbers:
    """Distinct cells as numbers, NaN if missing.

    `strays` are the positions of cells that are no number, and `doubtful` those that depend on a
    decimal `mark` that nothing settles. `signs` gives the cells with each sign or unit, such as
    "%"; bare numbers other than zero have the sign "".
    """

    values: Floats
    strays: list[int]
    doubtful: list[int]
    mark: str | None
    signs: dict[str, list[int]]


def read_numbers(
    cells: Sequence[Any], decimal: str | None, firm: bool = False, unit: str | None = None
) -> Numbers:
    """The column's own cells decide its decimal mark; `decimal` is for when they do not.

    If they contradict a `firm` one, neither settles the cells that could be read both ways. A cell
    with a unit is a number only if that is the `unit` expected.
    """
    readings = [read_number(cell, unit) for cell in cells]
    mark = decimal_mark(readings) or decimal
    values = [reading.comma if mark == "," else reading.point for reading in readings]
    signs = defaultdict(list)
    for i, reading in enumerate(readings):
        if abs(values[i] or 0) > 0:
            signs[reading.sign or reading.unit].append(i)
    return Numbers(
        values=np.array(values, float),
        strays=[i for i, value in enumerate(values) if value is None],
        doubtful=[]
        if mark and not (firm and decimal and decimal != mark)
        else [i for i, reading in enumerate(readings) if reading.is_ambiguous()],
        mark=mark,
        signs=dict(signs),
    )


def decimal_mark(readings: Iterable[Reading]) -> str | None:
    """The mark that most of the cells need, among those that allow only one."""
    balance = sum((r.comma is None) - (r.point is None) for r in readings)
    return "." if balance > 0 else "," if balance < 0 else None


def usual_unit(cells: Sequence[Any]) -> str | None:
    """The commonest unit among the first cells."""
    units = Counter(_read_text(cell).unit for cell in cells[:_SAMPLE] if isinstance(cell, str))
    return next((unit for unit, _ in units.most_common(2) if unit), None)


def has_fractions(numbers: Floats) -> bool:
    return bool((np.floor(numbers) < numbers).any())


def is_number(cell: Any) -> bool:
    reading = read_number(cell)
    return reading is not _BLANK and (reading.point, reading.comma) != (None, None)


def is_missing(cell: Any) -> bool:
    """Whether a cell stands for a gap among numbers or dates."""
    if isinstance(cell, str):
        return cell.strip().lower() in MISSING
    return cell is None or bool(cell != cell)


def read_number(cell: Any, unit: str | None = None) -> Reading:
    if isinstance(cell, str):
        reading = _read_text(cell)
        fits = not reading.unit or (unit and _singular(reading.unit) == _singular(unit))
        if not fits:
            return _NOT_A_NUMBER
        return replace(reading, unit=unit) if unit and reading.unit else reading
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


def is_long_code(cell: Any) -> bool:
    """Whether a cell is a whole number with more digits than a float tells apart."""
    if isinstance(cell, str) and len(cell) > 15 and _WHOLE.fullmatch(cell.strip()):
        cell = int(cell)
    return isinstance(cell, int | Decimal) and not -EXACT < cell < EXACT


def _singular(unit: str) -> str:
    return unit.removesuffix("s") if len(unit) > 2 else unit


def _read_text(text: str) -> Reading:
    if _WHOLE.fullmatch(text):
        return Reading(float(text), float(text))
    text = text.strip()
    if len(text) > _LONGEST:
        return _NOT_A_NUMBER
    if not text.isascii():
        # Normalising would make 102 of 10².
        pairs = pairwise(" " + text)
        if any(unicodedata.category(this) == "No" and not last.isalpha() for last, this in pairs):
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

    symbol = parts[6] or parts[2] or ""
    symbol = _CURRENCY_SIGNS.get(symbol, symbol)
    return Reading(value(".", ","), value(",", "."), symbol, parts[7] or "")
