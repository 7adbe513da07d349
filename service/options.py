"""The options of the routes that take a table, wherever in a request they were given."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic_core import ErrorDetails

from core.dataset import Label
from core.ensemble import Name, Task
from core.errors import InvalidInputError, quoted
from core.recipe import Recipe


class ReadOptions(BaseModel):
    """How to read a file, for the few that leave room for doubt."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    encoding: str | None = Field(None, description="Such as `cp1252`; by default, detected.")
    decimal: Literal[".", ","] | None = Field(None, description="Settles a cell like `1,234`.")
    day_first: bool | None = Field(None, description="Settles a date like `03/04/2024`.")
    sheet: str | None = Field(None, description="Of a workbook; by default the first that fits.")

    @field_validator(
        "features",
        "ignore",
        "categorical",
        "increasing",
        "decreasing",
        "keep",
        mode="before",
        check_fields=False,
    )
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value


class _Goal(BaseModel):
    target: str = Field(min_length=1, description="The column to predict.")
    name: Name | None = Field(None, description="Training under a name makes its next version.")
    task: Task | None = Field(None, description="`classification` by default.")
    features: list[str] = Field([], description="The columns to use; by default all others.")
    ignore: list[str] = Field([], description="Columns to leave out.")
    categorical: list[str] = Field([], description="Columns of numbers that are really codes.")
    positive: Label | None = Field(
        None, description="The class that the score points towards; by default the last of two."
    )
    weight: str | None = Field(None, description="A column of row weights.")
    group: str | None = Field(None, description="A column whose rows are held out together.")
    wait: bool = Field(True, description="`false` answers 202 with a job to poll.")


class TrainOptions(ReadOptions, Recipe, _Goal):
    """What to predict, from which columns, and how."""


class EvaluateOptions(ReadOptions):
    n_estimators: int | None = Field(None, ge=1, description="AdaBoost: only the first stumps.")
    threshold: float | None = Field(
        None, ge=0, le=1, description="Two classes: the probability from which a row is positive."
    )
    strict: bool = Field(False, description="Refuse values that training never saw.")


class _Subject(BaseModel):
    model: str = Field(description="An id, `name`, `name@3` or `name@alias`.")
    explain: bool = Field(False, description="Add each feature's contribution, and reasons.")
    keep: list[str] | None = Field(None, description="Input columns to copy to the output.")


class PredictOptions(EvaluateOptions, _Subject):
    """Which model to score with, and what to answer."""


class AliasOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: int = Field(ge=1, lt=10**18, description="The version to point to.")


Options = TypeVar("Options", bound=BaseModel)


def parse_options(schema: type[Options], given: dict[str, Any]) -> Options:
    try:
        return schema.model_validate(given)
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
