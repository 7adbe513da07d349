"""SQLite, which has no arrays: every lookup is a tree of CASEs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from core.dataset import Floats
from core.ensemble import Feature
from service.exports.dialect import Dialect, search, slot_numbers, spliced_text
from service.exports.lookups import Lookup, merge_ranges

_MAX_SHIFT = 62
_FEW_GROUPS = 16


class SQLite(Dialect):
    title = "SQLite"
    max_columns = 2000
    greatest = "max"
    fence = " LIMIT -1 OFFSET 0"

    def text(self, text: str) -> str:
        return spliced_text(text, "char(0)")

    def number(self, number: float) -> str:
        """SQLite misreads some decimals by one float, but whole numbers and powers of 2 never."""
        if _reads_safely(number):
            return repr(number)
        whole, divisor = number.as_integer_ratio()
        shift = max(0, whole.bit_length() - 53)
        operator, whole = ("*", whole >> shift) if shift else ("/", whole)
        steps, rest = divmod(shift or divisor.bit_length() - 1, _MAX_SHIFT)
        factors = [1 << _MAX_SHIFT] * steps + [1 << rest]
        return f"({whole}.0{''.join(f'{operator}{factor}' for factor in factors)})"

    def read(self, column: str, feature: Feature) -> str:
        if feature.type == "number":
            # A bare CAST would read the '' or 'NA' of an imported CSV file as 0.
            return f"CASE WHEN {column} = CAST({column} AS NUMERIC) THEN CAST({column} AS REAL) END"
        if feature.type == "date":
            # The fraction of a second is cut off, since strftime would round .9996 up.
            whole = f"substr({column}, 1, 19) || ltrim(substr({column}, 20), '.0123456789')"
            return f"CAST(strftime('%s', {whole}) AS REAL)"
        text = f"CAST({column} AS TEXT)"
        if {name.lower() for name in feature.categories} <= {"true", "false"}:
            # SQLite keeps booleans as integers.
            text = f"CASE {text} WHEN '1' THEN 'true' WHEN '0' THEN 'false' ELSE {text} END"
        return f"{text} COLLATE BINARY"

    def slot(self, value: str, lookup: Lookup) -> str:
        return self._choose(value, lookup, slot_numbers(lookup))

    def pick(self, slot: str, values: Floats) -> str:
        edges, merged = merge_ranges(list(range(1, len(values))), values)
        return search(slot, list(map(str, edges)), list(map(self.number, merged.tolist())))

    def contribution(self, value: str, lookup: Lookup) -> str:
        return self._choose(value, lookup, list(map(self.number, lookup.values[:, 0].tolist())))

    def _choose(self, value: str, lookup: Lookup, results: Sequence[str]) -> str:
        if lookup.feature.type != "category":
            return self.ranges(value, lookup, results)
        groups = defaultdict(list)
        for text, slot in lookup.slots.items():
            groups[results[slot]].append(self.text(text))
        arms = [(", ".join(texts), result) for result, texts in groups.items()]
        if len(arms) > _FEW_GROUPS:
            # Sets, not a search by order, because the order of text depends on the file's encoding.
            size = math.isqrt(len(arms))
            parts = [arms[start : start + size] for start in range(0, len(arms), size)]
            arms = [
                (", ".join(texts for texts, _ in part), f"CASE {_among(value, part)} END")
                for part in parts
            ]
        missing = f"WHEN {value} IS NULL THEN {results[lookup.missing]}"
        return f"CASE {missing} {_among(value, arms)} ELSE {results[0]} END"


def _among(value: str, arms: list[tuple[str, str]]) -> str:
    return " ".join(f"WHEN {value} IN ({texts}) THEN {result}" for texts, result in arms)


def _reads_safely(number: float) -> bool:
    """Whether the shortest decimal needs only one rounding, and that one is no close call."""
    decimal = Decimal(repr(number))
    if len(decimal.as_tuple().digits) > 15 or not -7 <= decimal.adjusted() < 15:
        return False
    gap = abs(number - math.nextafter(number, 0))
    return abs(Fraction(decimal) - Fraction(number)) <= 0.49 * gap
