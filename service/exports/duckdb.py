"""DuckDB, which finds categories by hashing and values in lists."""

from collections.abc import Iterable

from core.arrays import Floats
from core.model.features import Feature
from service.exports.dialect import Dialect, spliced_text
from service.exports.lookups import Lookup


class DuckDB(Dialect):
    title = "DuckDB"

    def text(self, text: str) -> str:
        return spliced_text(text, "chr(0)")

    def number(self, number: float) -> str:
        # Without an exponent, a literal is a DECIMAL.
        return repr(number) if "e" in repr(number) else f"{number!r}e0"

    def read(self, column: str, feature: Feature) -> str:
        if feature.type == "number":
            # A long DECIMAL becomes the nearest double only by way of its text.
            return (
                f"nullif(CASE WHEN starts_with(typeof({column}), 'DECIMAL') "
                f"THEN {column}::VARCHAR::DOUBLE ELSE {column}::DOUBLE END, 'NaN'::DOUBLE)"
            )
        if feature.type == "date":
            return f"epoch(date_trunc('second', {column}))"
        return f"{column}::VARCHAR"

    def slot(self, value: str, lookup: Lookup) -> str:
        arms = [f"WHEN {value} IS NULL THEN {lookup.missing + 1}"]
        present = "1" if lookup.feature.type == "category" else _search(value, lookup.edges)
        members = {}
        for text, slot in lookup.slots.items():
            # An ENUM takes nothing but literals, and no literal has a NUL.
            if "\0" in text:
                arms.append(f"WHEN {value} = {self.text(text)} THEN {slot + 1}")
            else:
                members[self.text(text)] = slot + 1
        if members:
            code = f"enum_code(TRY_CAST({value} AS ENUM({', '.join(members)})))::INTEGER"
            present = f"coalesce({_list(members.values(), 'INTEGER')}[{code} + 1], 1)"
        return f"CASE {' '.join(arms)} ELSE {present} END"

    def pick(self, slot: str, values: Floats) -> str:
        return f"{_list(values.tolist(), 'DOUBLE')}[{slot}]"


def _search(value: str, edges: list[float]) -> str:
    """A binary search as a loop, which plans far quicker than a CASE for each edge.

    Past the end of the list is NULL, which no value is above.
    """
    strides = [1 << bit for bit in reversed(range(len(edges).bit_length()))]
    step = f"CASE WHEN {value} > {_list(edges, 'DOUBLE')}[i + n - 1] THEN i + n ELSE i END"
    return f"list_reduce({_list([1, *strides], 'BIGINT')}, lambda i, n: {step})"


def _list(numbers: Iterable[float], kind: str) -> str:
    """One string is far quicker to parse and plan than a literal for each number."""
    return f"('[{','.join(map(repr, numbers))}]'::{kind}[])"
