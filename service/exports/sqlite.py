"""SQLite, which has no arrays: a search is a tree of CASEs, and a table is one long string."""

import math
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

import numpy as np

from core.arrays import Ints
from service.exports.dialect import Dialect, spliced_text
from service.exports.lookups import Lookup

_MAX_SHIFT = 62
_FEW_GROUPS = 16
_BARE_CONSTANTS = 300
# SQLite's parser overflows at about 18 nested CASEs, and the query around them takes its share.
_MAX_NESTING = 5


class SQLite(Dialect):
    title = "SQLite"
    max_columns = 2000
    greatest, least = "max", "min"
    fence = " LIMIT -1 OFFSET 0"

    def __init__(self) -> None:
        self._constants = 0

    def text(self, text: str) -> str:
        return self._constant(spliced_text(text, "char(0)"))

    def number(self, number: float) -> str:
        return self._constant(repr(number) if _reads_safely(number) else _as_ratio(number))

    def _constant(self, literal: str) -> str:
        """SQLite compares each bare constant with all before it, which takes a large query many
        seconds to prepare. It keeps no such list of constants that are inside a function."""
        self._constants += 1
        return literal if self._constants <= _BARE_CONSTANTS else f"ifnull({literal},0)"

    def read_number(self, column: str) -> str:
        # A bare CAST would read the '' or 'NA' of an imported CSV file as 0.
        return f"CASE WHEN {column} = CAST({column} AS NUMERIC) THEN CAST({column} AS REAL) END"

    def read_date(self, column: str) -> str:
        rest = f"ltrim(substr({column}, 12), '0123456789:.,')"
        # The fraction of a second is cut off, since strftime would round .9996 up.
        moment = f"substr({column}, 1, min(19, length({column}) - length({rest})))"
        # strftime knows Z and +02:00, but not UTC, +0200 or +02.
        zone = (
            f"CASE WHEN ltrim({rest}) GLOB '[-+]*' THEN substr(ltrim({rest}), 1, 3) || ':' || "
            f"substr(replace(trim({rest}), ':', '') || '00', 4, 2) "
            f"ELSE replace({rest}, 'UTC', 'Z') END"
        )
        return f"CAST(strftime('%s', {moment} || {zone}) AS REAL)"

    def read_category(self, column: str, categories: list[str]) -> str:
        text = f"CAST({column} AS TEXT)"
        if {name.lower() for name in categories} <= {"true", "false"}:
            # SQLite keeps booleans as integers.
            text = f"CASE {text} WHEN '1' THEN 'true' WHEN '0' THEN 'false' ELSE {text} END"
        return f"{text} COLLATE BINARY"

    def case(self, value: str, lookup: Lookup) -> str:
        return self.look_up(value, lookup, np.arange(len(lookup.slots)) + 1)

    def pick(self, position: str, numbers: Ints) -> str:
        """Numbers of one width, end to end. As a BLOB, the string is not walked from its start."""
        width = max(len(str(numbers.min())), len(str(numbers.max())))
        packed = "".join([str(number).rjust(width) for number in numbers.tolist()])
        # A character has one byte or two, by the database's encoding.
        size = f"length(CAST('{'0' * width}' AS BLOB))"
        entry = f"substr(CAST('{packed}' AS BLOB), ({position} - 1) * {size} + 1, {size})"
        return f"CAST({entry} AS INTEGER)"

    def look_up(self, value: str, lookup: Lookup, numbers: Ints) -> str:
        results = list(map(str, numbers.tolist()))
        missing = f"WHEN {value} IS NULL THEN {results[lookup.missing]}"
        if not lookup.axis.categories:
            edges = list(map(self.number, lookup.edges))
            return f"CASE {missing} ELSE {_search(value, edges, results[: len(edges) + 1])} END"
        groups = defaultdict(list)
        for text, case in lookup.cases.items():
            groups[results[case]].append(self.text(text))
        arms = [(", ".join(texts), result) for result, texts in groups.items()]
        if len(arms) > _FEW_GROUPS:
            # Sets, not a search by order, because the order of text depends on the file's encoding.
            size = math.isqrt(len(arms))
            parts = [arms[start : start + size] for start in range(0, len(arms), size)]
            arms = [
                (", ".join(texts for texts, _ in part), f"CASE {_among(value, part)} END")
                for part in parts
            ]
        return f"CASE {missing} {_among(value, arms)} ELSE {results[0]} END"


def _search(value: str, edges: Sequence[str], results: Sequence[str], ways: int = 0) -> str:
    """`results[i]` for a value in (edges[i-1], edges[i]], by a shallow tree of comparisons."""
    if not edges:
        return results[0]
    ways = ways or max(4, math.ceil(len(results) ** (1 / _MAX_NESTING)))
    size = math.ceil(len(results) / ways)
    arms = []
    for start in range(0, len(results), size):
        last = start + size - 1
        inner = _search(value, edges[start:last], results[start : last + 1], ways)
        arms.append(
            f"WHEN {value} <= {edges[last]} THEN {inner}" if last < len(edges) else f"ELSE {inner}"
        )
    return f"CASE {' '.join(arms)} END"


def _among(value: str, arms: list[tuple[str, str]]) -> str:
    return " ".join(f"WHEN {value} IN ({texts}) THEN {result}" for texts, result in arms)


def _as_ratio(number: float) -> str:
    """SQLite misreads some decimals by one float, but whole numbers and powers of 2 never."""
    whole, divisor = number.as_integer_ratio()
    shift = max(0, whole.bit_length() - 53)
    operator, whole = ("*", whole >> shift) if shift else ("/", whole)
    steps, rest = divmod(shift or divisor.bit_length() - 1, _MAX_SHIFT)
    factors = [1 << _MAX_SHIFT] * steps + [1 << rest]
    return f"({whole}.0{''.join(f'{operator}{factor}' for factor in factors)})"


def _reads_safely(number: float) -> bool:
    """Whether the shortest decimal needs only one rounding, and that one is no close call."""
    decimal = Decimal(repr(number))
    if len(decimal.as_tuple().digits) > 15 or not -7 <= decimal.adjusted() < 15:
        return False
    gap = abs(number - math.nextafter(number, 0))
    return abs(Fraction(decimal) - Fraction(number)) <= 0.49 * gap
