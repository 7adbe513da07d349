"""PostgreSQL, where each lookup is a binary search in one constant."""

import json
import math

from core.arrays import Ints
from core.errors import InvalidInputError, quoted
from service.exports.dialect import Dialect, plain_text, with_commas
from service.exports.lookups import Lookup


class PostgreSQL(Dialect):
    title = "PostgreSQL"
    max_columns = 1664
    max_name_bytes = 63
    fence = " OFFSET 0"

    def name_key(self, name: str) -> bytes:
        return name.encode()[: self.max_name_bytes].decode(errors="ignore").encode()

    def text(self, text: str) -> str:
        if "\0" in text:
            raise InvalidInputError(f"PostgreSQL cannot hold {quoted(text)}, which has a NUL.")
        # Only an E string means the same whatever standard_conforming_strings is set to.
        return "E" + plain_text(text.replace("\\", "\\\\")) if "\\" in text else plain_text(text)

    def number(self, number: float) -> str:
        return f"'{number!r}'::float8"

    def read_number(self, column: str) -> str:
        return f"nullif({column}::float8, 'NaN')"

    def read_date(self, column: str) -> str:
        return f"floor(extract(epoch FROM {column}))::float8"

    def read_category(self, column: str, categories: list[str]) -> str:
        return f"{column}::text"

    def case(self, value: str, lookup: Lookup) -> str:
        if lookup.axis.categories:
            # No row can have a category with a NUL.
            cases = {text: case + 1 for text, case in lookup.cases.items() if "\0" not in text}
            keys = self.text(json.dumps(cases, ensure_ascii=False, separators=(",", ":")))
            present = f"coalesce(({keys}::jsonb ->> {value})::int, 1)"
        else:
            # width_bucket closes its ranges on the left, so each starts one float above its edge.
            starts = with_commas(math.nextafter(edge, math.inf) for edge in lookup.edges)
            present = f"width_bucket({value}::float8, '{{{starts}}}'::float8[]) + 1"
        return f"CASE WHEN {value} IS NULL THEN {lookup.missing + 1} ELSE {present} END"

    def pick(self, position: str, numbers: Ints) -> str:
        return f"('{{{with_commas(numbers.tolist())}}}'::int8[])[{position}]"
