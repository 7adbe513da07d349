"""PostgreSQL, where each lookup is a binary search in one constant."""

import json
import math
from collections.abc import Iterable

from core.arrays import Floats
from core.errors import InvalidInputError, quoted
from core.model.features import Feature
from service.exports.dialect import Dialect, plain_text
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

    def read(self, column: str, feature: Feature) -> str:
        if feature.type == "number":
            return f"nullif({column}::float8, 'NaN')"
        if feature.type == "date":
            return f"floor(extract(epoch FROM {column}))::float8"
        return f"{column}::text"

    def slot(self, value: str, lookup: Lookup) -> str:
        if lookup.feature.type == "category":
            # No row can have a category with a NUL.
            slots = {text: slot + 1 for text, slot in lookup.slots.items() if "\0" not in text}
            keys = self.text(json.dumps(slots, ensure_ascii=False, separators=(",", ":")))
            present = f"coalesce(({keys}::jsonb ->> {value})::int, 1)"
        else:
            # width_bucket closes its ranges on the left, so each starts one float above its edge.
            starts = _array(math.nextafter(edge, math.inf) for edge in lookup.edges)
            present = f"width_bucket({value}, {starts}) + 1"
        return f"CASE WHEN {value} IS NULL THEN {lookup.missing + 1} ELSE {present} END"

    def pick(self, slot: str, values: Floats) -> str:
        return f"({_array(values.tolist())})[{slot}]"


def _array(numbers: Iterable[float]) -> str:
    return "'{" + ",".join(map(repr, numbers)) + "}'::float8[]"
