"""DuckDB, which finds categories by hashing and values in lists."""

from collections.abc import Iterable

from core.arrays import Ints
from service.exports.dialect import Dialect, spliced_text, with_commas
from service.exports.lookups import Lookup


class DuckDB(Dialect):
    title = "DuckDB"
    divide = "//"

    def text(self, text: str) -> str:
        return spliced_text(text, "chr(0)")

    def number(self, number: float) -> str:
        # Without an exponent, a literal is a DECIMAL.
        return repr(number) if "e" in repr(number) else f"{number!r}e0"

    def read_number(self, column: str) -> str:
        # A long DECIMAL becomes the nearest double only by way of its text.
        return (
            f"nullif(CASE WHEN starts_with(typeof({column}), 'DECIMAL') "
            f"THEN {column}::VARCHAR::DOUBLE ELSE {column}::DOUBLE END, 'NaN'::DOUBLE)"
        )

    def read_date(self, column: str) -> str:
        return f"epoch(date_trunc('second', {column}))"

    def read_category(self, column: str, categories: list[str]) -> str:
        return f"{column}::VARCHAR"

    def case(self, value: str, lookup: Lookup) -> str:
        arms = [f"WHEN {value} IS NULL THEN {lookup.missing + 1}"]
        present = "1" if lookup.axis.categories else _search(value, lookup)
        members = {}
        for text, case in lookup.cases.items():
            # An ENUM takes nothing but literals, and no literal has a NUL.
            if "\0" in text:
                arms.append(f"WHEN {value} = {self.text(text)} THEN {case + 1}")
            else:
                members[self.text(text)] = case + 1
        if members:
            code = f"enum_code(TRY_CAST({value} AS ENUM({', '.join(members)})))::INTEGER"
            present = f"coalesce({_list(members.values(), 'INTEGER')}[{code} + 1], 1)"
        return f"CASE {' '.join(arms)} ELSE {present} END"

    def pick(self, position: str, numbers: Ints) -> str:
        return f"{_list(numbers.tolist(), 'BIGINT')}[{position}]"


def _search(value: str, lookup: Lookup) -> str:
    """A binary search as a loop, which plans far quicker than a CASE for each edge.

    Past the end of the list is NULL, which no value is above.
    """
    step = f"CASE WHEN {value} > {_list(lookup.edges, 'DOUBLE')}[i + n - 1] THEN i + n ELSE i END"
    return f"list_reduce({_list([1, *lookup.strides], 'BIGINT')}, lambda i, n: {step})"


def _list(numbers: Iterable[float], kind: str) -> str:
    return f"('[{with_commas(numbers)}]'::{kind}[])"
