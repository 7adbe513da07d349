"""Spark SQL, written to mean the same whatever the session's time zone and ANSI mode."""

import re
from collections.abc import Iterable

from core.arrays import Ints
from core.errors import InvalidInputError, quoted
from service.exports.dialect import Dialect, with_commas
from service.exports.lookups import Lookup

# Spark replaces ${name} with a variable before it parses a query, even between quotes.
_VARIABLE = "${"
# What a quote or a backslash means in a literal depends on the session's settings.
_NOT_PLAIN = re.compile(r"['\\$\0]")


class Spark(Dialect):
    title = "Spark"
    # What a driver with the default 1 GiB of memory can plan.
    max_pair_entries = 1_000_000
    quote = "`"
    divide = "div"

    def name(self, name: str) -> str:
        if _VARIABLE in name:
            raise InvalidInputError(
                f"Spark would take the '{_VARIABLE}' in the name {quoted(name)} for a variable; "
                "rename it."
            )
        return super().name(name)

    def writable(self, name: str) -> str:
        return super().writable(name).replace(_VARIABLE, "_{")

    def name_key(self, name: str) -> bytes:
        return name.lower().encode()

    def text(self, text: str) -> str:
        if _NOT_PLAIN.search(text):
            return f"CAST(X'{text.encode().hex()}' AS STRING)"
        return f"'{text}'"

    def number(self, number: float) -> str:
        return f"{number!r}D"

    def read_number(self, column: str) -> str:
        return f"nanvl(try_cast({column} AS DOUBLE), NULL)"

    def read_date(self, column: str) -> str:
        # A cast would put a DATE, a TIMESTAMP_NTZ or text in the session's time zone. So they are
        # given UTC's, which fails only for text that has a zone already.
        text = f"trim(CAST({column} AS STRING))"
        in_utc = f"try_cast({text} || if(length({text}) > 10, 'Z', ' 00:00:00Z') AS TIMESTAMP_LTZ)"
        zoned = f"try_cast({column} AS TIMESTAMP_LTZ)"
        moment = f"if(typeof({column}) = 'timestamp', {zoned}, coalesce({in_utc}, {zoned}))"
        return f"CAST(unix_seconds({moment}) AS DOUBLE)"

    def read_category(self, column: str, categories: list[str]) -> str:
        return f"CAST({column} AS STRING)"

    def case(self, value: str, lookup: Lookup) -> str:
        present = "1"
        if lookup.cases:
            cases = ", ".join(f"{self.text(text)}, {i + 1}" for text, i in lookup.cases.items())
            present = f"coalesce(try_element_at(map({cases}), {value}), 1)"
        elif lookup.edges:
            # A binary search as a loop. Past the end of the edges is NULL, which no value is above.
            edge = f"try_element_at({_array(lookup.edges)}, i + n - 1)"
            step = f"(i, n) -> if({value} > {edge}, i + n, i)"
            present = f"aggregate(array({with_commas(lookup.strides)}), 1, {step})"
        return f"if({value} IS NULL, {lookup.missing + 1}, {present})"

    def pick(self, position: str, numbers: Ints) -> str:
        # As doubles: Spark rewrites a sum of integers as one chain, and a long one overflows its
        # stack.
        return f"element_at({_array(numbers.tolist())}, int({position}))"


def _array(numbers: Iterable[float]) -> str:
    return f"CAST(split('{with_commas(numbers)}', ',') AS ARRAY<DOUBLE>)"
