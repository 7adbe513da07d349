"""What the query needs from a SQL engine, and the parts that engines have in common."""

import math
from abc import ABC, abstractmethod

from core.arrays import Floats
from core.errors import InvalidInputError, quoted
from core.model.features import Feature
from service.exports.lookups import Lookup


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


def plain_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def spliced_text(text: str, nul: str) -> str:
    """Text for an engine whose values can hold a NUL, though its statements end at one."""
    if "\0" not in text:
        return plain_text(text)
    escaped = plain_text(text.replace("~", "~1").replace("\0", "~0"))
    return f"replace(replace({escaped}, '~0', {nul}), '~1', '~')"
