"""What one request may bring or ask for. Each limit is a setting, and its refusal names it."""

from dataclasses import dataclass, fields
from typing import Self

from core.errors import InvalidInputError, StumpboostError, TooLargeError

MIB = 1 << 20
GIB = 1 << 30


@dataclass(frozen=True)
class Limit:
    variable: str
    most: int

    def check(self, amount: int, what: str) -> None:
        """Refuse an `amount` of `what` that is past the limit."""
        if amount > self.most:
            raise self.past(what)

    def past(self, what: str) -> StumpboostError:
        error = TooLargeError if self.variable.endswith("_BYTES") else InvalidInputError
        return error(f"There are more {what} than the limit of {self.most:,} ({self.variable}).")


@dataclass(frozen=True)
class Limits:
    body_bytes: Limit = Limit("STUMPBOOST_MAX_BODY_BYTES", 8 * GIB)
    # Of all the bodies that one server holds at a time.
    in_flight_bytes: Limit = Limit("STUMPBOOST_MAX_IN_FLIGHT_BYTES", 16 * GIB)
    # The memory for what cannot be read in batches, such as JSON or a workbook.
    decoded_bytes: Limit = Limit("STUMPBOOST_MAX_DECODED_BYTES", 1536 * MIB)
    answer_bytes: Limit = Limit("STUMPBOOST_MAX_ANSWER_BYTES", 4 * GIB)
    json_bytes: Limit = Limit("STUMPBOOST_MAX_JSON_BYTES", 256 * MIB)
    model_bytes: Limit = Limit("STUMPBOOST_MAX_MODEL_BYTES", 256 * MIB)
    json_depth: Limit = Limit("STUMPBOOST_MAX_JSON_DEPTH", 32)
    cells: Limit = Limit("STUMPBOOST_MAX_CELLS", 500_000_000)
    columns: Limit = Limit("STUMPBOOST_MAX_COLUMNS", 20_000)
    classes: Limit = Limit("STUMPBOOST_MAX_CLASSES", 256)
    categories: Limit = Limit("STUMPBOOST_MAX_CATEGORIES", 100_000)
    # Lengths are in characters. A spreadsheet's cell holds up to 32,767.
    cell_length: Limit = Limit("STUMPBOOST_MAX_CELL_LENGTH", 50_000)
    # Of a column's name, and of a class label.
    name_length: Limit = Limit("STUMPBOOST_MAX_NAME_LENGTH", 1_000)
    option_items: Limit = Limit("STUMPBOOST_MAX_OPTION_ITEMS", 20_000)
    rounds: Limit = Limit("STUMPBOOST_MAX_ROUNDS", 50_000)
    trace_cells: Limit = Limit("STUMPBOOST_MAX_TRACE_CELLS", 1_000_000)

    @classmethod
    def from_variables(cls, variables: dict[str, str]) -> Self:
        given = {}
        for field in fields(cls):
            variable = getattr(cls, field.name).variable
            if text := variables.get(variable):
                if not text.isdecimal() or not int(text):
                    raise StumpboostError(f"{variable} must be a whole number above 0.")
                given[field.name] = Limit(variable, int(text))
        return cls(**given)
