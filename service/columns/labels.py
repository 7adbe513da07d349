"""Reads a target column as classes."""

from typing import Any

import numpy as np

from core.arrays import Ints
from core.errors import InvalidInputError, listed, quoted
from core.model.labels import Label, label_text
from service.cells.categories import Vocabulary, category, loosely
from service.cells.numbers import MISSING, is_code, read_numbers
from service.columns.column_types import MOSTLY
from service.columns.convert import Converter
from service.formats.table import Coded, Table
from service.limits import Limits
from service.options.training import TrainOptions

_MANY = 30
_TRUTH = {"true": True, "false": False}


def read_labels(name: str, cells: Coded, table: Table) -> list[Label | None]:
    """Each distinct cell as a label of its own JSON type, or None if it is missing."""
    names = [category(cell) for cell in cells.values]
    written = [cell for cell, text in zip(cells.values, names, strict=True) if text is not None]
    if table.typed and all(isinstance(cell, str) for cell in written):
        return list(names)
    if (words := {(text or "").lower() for text in names} - MISSING) and words <= set(_TRUTH):
        return [_TRUTH.get((text or "").lower()) for text in names]
    numbers, counts = read_numbers(cells.values, table.decimal), cells.counts()
    strays, numeric = counts[numbers.strays].sum(), counts[~np.isnan(numbers.values)].sum()
    # Codes have leading zeros, or differ only as text, like 3.1 and 3.10.
    twins = len(set(map(loosely, words))) < len(words) <= _MANY
    codes = twins or any(map(is_code, written))
    if not numeric or numeric < MOSTLY * (numeric + strays) or codes:
        return list(names)
    Converter(name).numbers(cells, numbers)
    return [
        _number(text, value) for text, value in zip(names, numbers.values.tolist(), strict=True)
    ]


def _number(text: Any, value: float) -> Label | None:
    if value != value:
        return None
    if not value.is_integer() or abs(value) >= 2**63:
        return value
    # Floats do not tell apart all whole numbers this large.
    return int(text) if abs(value) >= 2**53 and text.lstrip("-").isdecimal() else int(value)


def choose_classes(
    name: str, labels: list[Any], codes: Ints, options: TrainOptions, limits: Limits
) -> tuple[list[Label], Ints]:
    """The classes in order, the positive one last, and the position of each row's."""
    classes: list[Any] = sorted({labels[i] for i in np.flatnonzero(np.bincount(codes)).tolist()})
    if len(classes) < 2:
        raise InvalidInputError(
            f"The target {quoted(name)} has only one class, {quoted(label_text(classes[0]))}, "
            "and at least two are needed."
        )
    if (
        not isinstance(classes[0], str | bool)
        and not options.task
        and _is_quantity(classes, len(codes))
    ):
        raise InvalidInputError(
            f"The target {quoted(name)} has {len(classes):,} different numbers: set "
            "task=regression to predict an amount, or task=classification if each is a class."
        )
    limits.classes.check(len(classes), f"classes in {quoted(name)}")
    if options.positive is not None:
        place = Vocabulary(classes).find(options.positive)
        if len(classes) > 2 or not place < 2:
            raise InvalidInputError(
                f"positive must be one of just two classes, but it is {quoted(options.positive)} "
                f"and the classes are {listed(list(map(label_text, classes)))}."
            )
        classes.append(classes.pop(int(place)))
    places = {label: i for i, label in enumerate(classes)}
    return classes, np.array([places.get(label, -1) for label in labels], np.intp)[codes]


def _is_quantity(classes: list[Any], n_rows: int) -> bool:
    fractional = any(isinstance(label, float) for label in classes)
    seldom_repeated = len(classes) > max(4, n_rows * 0.6)
    return seldom_repeated or len(classes) > (10 if fractional else _MANY)
