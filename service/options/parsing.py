"""Options from a query, a form or JSON, checked against their schema."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from core.errors import InvalidInputError, quoted

Options = TypeVar("Options", bound=BaseModel)


def parse_options(schema: type[Options], given: dict[str, Any]) -> Options:
    # One name may stand for a list of one.
    listed = {k: [given[k]] for k in _list_options(schema) if isinstance(given.get(k), str)}
    try:
        return schema.model_validate(given | listed)
    except ValidationError as invalid:
        # A misspelt option is also a missing one, and the misspelling is the better clue.
        error = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
    if error["type"] != "extra_forbidden":
        raise InvalidInputError(describe(error, "The option"))
    name = str(error["loc"][0])
    nearest = get_close_matches(name[:100].lower(), schema.model_fields, n=1, cutoff=0.5)
    hint = (
        f"did you mean '{nearest[0]}'?"
        if nearest
        else f"there are {', '.join(schema.model_fields)}."
    )
    raise InvalidInputError(f"There is no option {quoted(name)}; {hint}")


def describe(error: ErrorDetails, subject: str) -> str:
    """One of pydantic's errors as a sentence."""
    path = ".".join(str(part) for part in error["loc"] if "[" not in str(part))
    subject = f"{subject} {quoted(path)}" if path else subject
    if error["type"] == "missing":
        return f"{subject} is required."
    fault = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    shown = f" ({quoted(error['input'])})" if isinstance(error["input"], str | int | float) else ""
    return f"{subject}{shown} is not valid: {fault[:1].lower()}{fault[1:]}."


def gather(fields: Iterable[tuple[str, str]], schema: type[BaseModel]) -> dict[str, Any]:
    """Form or query fields as options. List options repeat."""
    options: dict[str, Any] = {}
    for name, value in fields:
        if name in _list_options(schema):
            options.setdefault(name, []).append(value)
        elif options.setdefault(name, value) != value:
            raise given_twice(name)
    return options


@cache
def _list_options(schema: type[BaseModel]) -> frozenset[str]:
    kinds = {
        name: (f.annotation, *get_args(f.annotation)) for name, f in schema.model_fields.items()
    }
    return frozenset(name for name in kinds if list in map(get_origin, kinds[name]))


def given_twice(name: str) -> InvalidInputError:
    return InvalidInputError(f"The option {quoted(name)} is given twice, with different values.")
