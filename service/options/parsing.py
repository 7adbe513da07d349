"""Options from a query, a form or JSON, checked against their schema."""

import json
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import orjson
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from core.errors import InvalidInputError, quoted
from core.model.document import NAME_PATTERN

Options = TypeVar("Options", bound=BaseModel)
# How an option is written as text: once, once for each item of a list, or as JSON.
Spelling = Literal["plain", "repeated", "json"]

_NAMES = "use up to 100 letters, digits and _.-, starting with a letter or a digit"
_ALIASES = "use up to 100 letters, digits and _.-, starting with a letter"
_EXAMPLES = {
    "pairs": '5 or [["hour", "day"]]',
    "cuts": '{"age": [25, 40]}',
    "special": '{"arrears": [999]}',
}


def parse_options(schema: type[Options], given: dict[str, Any]) -> Options:
    known = spellings(schema)
    for name in given:
        if name not in known and schema.model_config.get("extra") == "forbid":
            raise _unknown(name, list(known))
    values = {name: _from_text(name, value, known.get(name)) for name, value in given.items()}
    try:
        return schema.model_validate(values)
    except ValidationError as invalid:
        # Of a union's errors, the one that got deepest is about what the caller meant.
        errors = invalid.errors()
        first = [error for error in errors if error["loc"][:1] == errors[0]["loc"][:1]]
        error = max(first, key=lambda error: (len(error["loc"]), "_type" not in error["type"]))
        hint = _example(str(error["loc"][0])) if error["loc"] else ""
        raise InvalidInputError(describe(error, "The option") + hint) from None


def gather(fields: Iterable[tuple[str, str]], schema: type[BaseModel]) -> dict[str, Any]:
    """Form or query fields as options. List options repeat."""
    options: dict[str, Any] = {}
    for name, value in fields:
        if spellings(schema).get(name) == "repeated":
            options.setdefault(name, []).append(value)
        else:
            add_option(options, name, value, schema)
    return options


def add_option(options: dict[str, Any], name: str, value: Any, schema: type[BaseModel]) -> None:
    """An option may be given twice if it means the same, as 0.5 and 0.50 do."""
    earlier = options.setdefault(name, value)
    if earlier is value or name not in spellings(schema):
        return
    if _meaning(schema, name, earlier) != _meaning(schema, name, value):
        raise InvalidInputError(f"The option {quoted(name)} is given twice, with different values.")


def describe(error: ErrorDetails, subject: str) -> str:
    """One of pydantic's errors as a sentence."""
    steps = map(str, error["loc"])
    path = ".".join(step for step in steps if "[" not in step and "constrained-" not in step)
    subject = f"{subject} {quoted(path)}" if path else subject
    if error["type"] == "missing":
        return f"{subject} is required."
    fault = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if error["type"] == "string_pattern_mismatch":
        fault = _NAMES if error["ctx"]["pattern"] == NAME_PATTERN else _ALIASES
    shown = f" ({quoted(error['input'])})" if isinstance(error["input"], str | int | float) else ""
    return f"{subject}{shown} is not valid: {fault[:1].lower()}{fault[1:]}."


@cache
def spellings(schema: type[BaseModel]) -> dict[str, Spelling]:
    found: dict[str, Spelling] = {}
    for name, field in schema.model_fields.items():
        kinds = list(_alternatives(field.annotation))
        items = [get_args(kind)[0] for kind in kinds if get_origin(kind) is list]
        inner = [kind for item in items for kind in _alternatives(item)]
        nested = any(get_origin(kind) is dict for kind in kinds) or any(map(get_args, inner))
        found[name] = "json" if nested else "repeated" if items else "plain"
    return found


def _alternatives(annotation: Any) -> Iterator[Any]:
    """The types that an annotation allows, without their constraints."""
    if get_origin(annotation) is Annotated:
        yield from _alternatives(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _alternatives(member)
    else:
        yield annotation


def _from_text(name: str, value: Any, spelling: Spelling | None) -> Any:
    if spelling in ("plain", None) or not isinstance(value, str):
        return value
    if spelling == "repeated":
        return [value]
    try:
        return orjson.loads(value)
    except orjson.JSONDecodeError:
        raise InvalidInputError(
            f"The option {quoted(name)} ({quoted(value)}) is not valid: it should be JSON, "
            f"with names in double quotes.{_example(name)}"
        ) from None


def _example(name: str) -> str:
    return f" Write it like {_EXAMPLES[name]}." if name in _EXAMPLES else ""


def _meaning(schema: type[BaseModel], name: str, value: Any) -> str:
    """The value in one spelling. A label is the same whether it comes as text or as a number."""
    value = _from_text(name, value, spellings(schema)[name])
    try:
        value = _adapter(schema, name).validate_python(value)
        return value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    except ValidationError:
        return repr(value)


@cache
def _adapter(schema: type[BaseModel], name: str) -> TypeAdapter[Any]:
    return TypeAdapter(schema.model_fields[name].annotation or Any)


def _unknown(name: str, known: list[str]) -> InvalidInputError:
    hint = f"there are {', '.join(known)}." if known else "this route takes none."
    if nearest := get_close_matches(name[:100].lower(), known, n=1, cutoff=0.7):
        hint = f"did you mean '{nearest[0]}'?"
    return InvalidInputError(f"There is no option {quoted(name)}; {hint}")
