"""What the query needs from a SQL engine, and the parts that engines have in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable

from core.arrays import Ints
from core.errors import InvalidInputError, quoted
from service.exports.lookups import Lookup


class Dialect(ABC):
    """Methods take and give SQL expressions. Positions count from 1, as arrays do."""

    title: str
    max_columns: float = math.inf
    max_name_bytes: int | None = None
    # Each takes up to 17 bytes of the query.
    max_pair_entries = 4_000_000
    quote = '"'
    greatest, least = "greatest", "least"
    # Gives the whole quotient of two integers.
    divide = "/"
    # Ends a subquery that must not be merged into its parent, which would repeat its work.
    fence = ""

    def name(self, name: str) -> str:
        if not name or "\0" in name:
            raise InvalidInputError(
                f"The name {quoted(name)} cannot be written in SQL, as it is empty or has a NUL."
            )
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def column(self, name: str) -> str:
        """Qualified, because SQLite takes an unknown name in double quotes for a string."""
        return f"t.{self.name(name)}"

    def writable(self, name: str) -> str:
        """A name of our own choosing, without what `name` refuses."""
        return name.replace("\0", "_")

    def name_key(self, name: str) -> bytes:
        """Equal for two names that the engine takes for one."""
        return name.encode().lower()

    @abstractmethod
    def text(self, text: str) -> str: ...

    @abstractmethod
    def number(self, number: float) -> str:
        """Exactly this double."""

    @abstractmethod
    def read_number(self, column: str) -> str:
        """As a double. Here and below, NULL is missing."""

    @abstractmethod
    def read_date(self, column: str) -> str:
        """As a double: whole seconds since 1970."""

    @abstractmethod
    def read_category(self, column: str, categories: list[str]) -> str:
        """As text."""

    @abstractmethod
    def case(self, value: str, lookup: Lookup) -> str:
        """The position of the case of a `value` that has been read."""

    @abstractmethod
    def pick(self, position: str, numbers: Ints) -> str:
        """The one of `numbers` that is at `position`, in a type that adds them exactly."""

    def look_up(self, value: str, lookup: Lookup, numbers: Ints) -> str:
        """The one of `numbers` for the case of `value`."""
        return self.pick(self.case(value, lookup), numbers)


def with_commas(numbers: Iterable[float]) -> str:
    """For an array in one string, which is far quicker to plan than a literal for each number."""
    return ",".join(map(repr, numbers))


def plain_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def spliced_text(text: str, nul: str) -> str:
    """Text for an engine whose values can hold a NUL, though its statements end at one."""
    if "\0" not in text:
        return plain_text(text)
    escaped = plain_text(text.replace("~", "~1").replace("\0", "~0"))
    return f"replace(replace({escaped}, '~0', {nul}), '~1', '~')"
