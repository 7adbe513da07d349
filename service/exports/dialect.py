"""What the query needs from a SQL engine, and the parts that engines have in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

from core.dataset import Floats
from core.ensemble import Feature
from core.errors import InvalidInputError, quoted
from service.exports.lookups import Lookup

# SQLite's parser overflows at about 18 nested CASEs, and the query around them takes its share.
_MAX_NESTING = 5


class Dialect(ABC):
    """Methods take and give SQL expressions. Slots count from 1, as arrays do."""

    title: str
    max_columns: float = math.inf
    max_name_bytes: int | None = None
    greatest = "greatest"
    # Ends a subquery that must not be merged into its parent, which would repeat its work.
    fence = ""

    def name(self, name: str) -> str:
        if not name or "\0" in name:
            raise InvalidInputError(
                f"The name {quoted(name)} cannot be written in SQL, as it is empty or has a NUL."
            )
        return '"' + name.replace('"', '""') + '"'

    def name_key(self, name: str) -> bytes:
        """Equal for two names that the engine takes for one."""
        return name.encode().lower()

    @abstractmethod
    def text(self, text: str) -> str: ...

    @abstractmethod
    def number(self, number: float) -> str:
        """Exactly this double."""

    @abstractmethod
    def read(self, column: str, feature: Feature) -> str:
        """The column as a double, as whole seconds since 1970 or as text. NULL is missing."""

    @abstractmethod
    def slot(self, value: str, lookup: Lookup) -> str:
        """The slot of a `value` that has been read."""

    @abstractmethod
    def pick(self, slot: str, values: Floats) -> str:
        """The one of `values` that is in `slot`."""

    def contribution(self, value: str, lookup: Lookup) -> str:
        """What a `value` adds to the score of a model that has only one."""
        return self.pick(self.slot(value, lookup), lookup.values[:, 0])

    def ranges(self, value: str, lookup: Lookup, results: Sequence[str]) -> str:
        """The one of `results` for the slot that a number is in."""
        present = search(value, [self.number(edge) for edge in lookup.edges], results[:-1])
        return f"CASE WHEN {value} IS NULL THEN {results[-1]} ELSE {present} END"


def plain_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def spliced_text(text: str, nul: str) -> str:
    """Text for an engine whose values can hold a NUL, though its statements end at one."""
    if "\0" not in text:
        return plain_text(text)
    escaped = plain_text(text.replace("~", "~1").replace("\0", "~0"))
    return f"replace(replace({escaped}, '~0', {nul}), '~1', '~')"


def slot_numbers(lookup: Lookup) -> list[str]:
    return [str(slot + 1) for slot in range(len(lookup.values))]


def search(value: str, edges: Sequence[str], results: Sequence[str], ways: int = 0) -> str:
    """`results[i]` for a value in (edges[i-1], edges[i]], by a shallow tree of comparisons."""
    if not edges:
        return results[0]
    ways = ways or max(4, math.ceil(len(results) ** (1 / _MAX_NESTING)))
    size = math.ceil(len(results) / ways)
    arms = []
    for start in range(0, len(results), size):
        last = start + size - 1
        inner = search(value, edges[start:last], results[start : last + 1], ways)
        arms.append(
            f"WHEN {value} <= {edges[last]} THEN {inner}" if last < len(edges) else f"ELSE {inner}"
        )
    return f"CASE {' '.join(arms)} END"
