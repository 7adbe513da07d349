"""Reads a target column as classes."""

from typing import Any

import numpy as np

from core.arrays import Ints
from core.errors import InvalidInputError, listed, quoted
from core.model.labels import Label, label_text
from service.cells.categories import Vocabulary, category, loosely
from service.cells.numbers import EXACT, MISSING, is_code, read_numbers
from service.columns.column_types import MOSTLY, Rows, spelling_notes
from service.columns.convert import Converter
from service.formats.table import Coded
from service.limits import Limits
from service.options.training import TrainOptions

# More different numbers than this are not taken for classes unasked.
MANY_CLASSES = 12
_FEW_SPELLINGS = 30
_TRUTH = {"true": True, "false": False}
# What programs write for no value. "None", "Na" and "-" may well be classes.
_GAPS = {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", "?", "#N/A"}


def is_gap(label: object) -> bool:
    return isinstance(label, str) and label.strip() in _GAPS


def read_labels(convert: Converter, cells: Coded) -> list[Label | None]:
    """Each distinct cell as a label of its own JSON type, or None if it is missing."""
    names = [category(cell) for cell in cells.values]
    written = [cell for cell, text in zip(cells.values, names, strict=True) if text is not None]
    if convert.table.typed and all(isinstance(cell, str) for cell in written):
        return list(names)
    if (words := {(text or "").lower() for text in names} - MISSING) and words <= set(_TRUTH):
        return [_TRUTH.get((text or "").lower()) for text in names]
    numbers, counts = read_numbers(cells.values, convert.table.decimal), cells.counts()
    strays, numeric = counts[numbers.strays].sum(), counts[~np.isnan(numbers.values)].sum()
    # Codes have leading zeros, or differ only as text, like 3.1 and 3.10.
    twins = len(words) <= _FEW_SPELLINGS and len(set(map(loosely, words))) < len(words)
    codes = twins or any(map(is_code, written))
    if not numeric or numeric < MOSTLY * (numeric + strays) or codes:
        return list(names)
    convert.numbers(cells, numbers)
    return [
        _number(text, value) for text, value in zip(names, numbers.values.tolist(), strict=True)
    ]


def _number(text: Any, value: float) -> Label | None:
    if value != value:
        return None
    if not value.is_integer() or abs(value) >= 2**63:
        return value
    return int(text) if abs(value) >= EXACT and text.lstrip("-").isdecimal() else int(value)


def choose_classes(
    convert: Converter,
    labels: Coded,
    rows: Rows,
    options: TrainOptions,
    limits: Limits,
    warnings: list[str],
) -> tuple[list[Label], Ints]:
    """The classes in order, the positive one last, and the position of each row's."""
    name, counts = quoted(convert.name), labels.counts(rows.learnt)
    classes = sorted({labels.values[i] for i in np.flatnonzero(counts).tolist()})
    if len(classes) < 2:
        raise InvalidInputError(
            f"The target {name} has only one class, {quoted(label_text(classes[0]))}, "
            "and at least two are needed."
            + "".join(f" {note}" for note in warnings[-1:] if name in note)
        )
    numeric = not isinstance(classes[0], str | bool)
    seldom_repeated = len(classes) > max(4, counts.sum() * 0.6)
    if numeric and not options.task and (seldom_repeated or len(classes) > MANY_CLASSES):
        raise InvalidInputError(
            f"The target {name} has {len(classes):,} different numbers: set "
            "task=regression to predict an amount, or task=classification if each is a class."
        )
    limits.classes.check(len(classes), f"classes in {name}")
    if options.positive is not None:
        place = Vocabulary(classes).find(options.positive)
        if len(classes) > 2 or not place < 2:
            raise InvalidInputError(
                f"positive must be one of just two classes, but it is {quoted(options.positive)} "
                f"and the classes are {listed(list(map(label_text, classes)))}."
            )
        classes.append(classes.pop(int(place)))
    places = {label: i for i, label in enumerate(classes)}
    positions = np.array([places.get(label, -1) for label in labels.values], np.intp)
    untaught = np.flatnonzero((positions < 0) & (labels.counts(rows.kept) > 0)).tolist()
    convert.reject(labels, untaught, "a class that only test rows have")
    sizes = np.bincount(positions + 1, counts)[1:]
    if single := [label_text(label) for label, n in zip(classes, sizes, strict=True) if n == 1]:
        warnings.append(f"In {name}, only one row has the class {listed(single, 8)}; is it a slip?")
    warnings += spelling_notes(convert.name, [c for c in classes if isinstance(c, str)])
    return classes, positions[labels.codes]
