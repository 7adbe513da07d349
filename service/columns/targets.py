"""Reads a target column: for training, or for judging a model that knows its classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Bools, Floats
from core.errors import InvalidInputError, listed, quoted
from core.model.document import Model
from core.model.labels import Label, label_text
from service.cells.categories import Vocabulary
from service.cells.numbers import EXACT, has_fractions
from service.columns.convert import Converter
from service.columns.labels import MANY_CLASSES, is_gap, read_labels
from service.columns.roles import read_amounts
from service.formats.table import Coded, Table
from service.limits import Limits
from service.options.reading import ReadOptions
from service.options.training import TrainOptions

_SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class Truths:
    """A training target: `amounts`, or else `labels` as distinct cells. Others have no label."""

    labelled: Bools
    notes: list[str]
    amounts: Floats | None = None
    labels: Coded | None = None


def read_truths(convert: Converter, options: TrainOptions, limits: Limits, spelt: bool) -> Truths:
    """With `spelt`, the target was listed under categorical, and NA is a class like any other."""
    name = convert.name
    of_classes = options.positive is not None or options.algorithm == "adaboost" or spelt
    task = options.task or ("regression" if options.loss or options.exposure else None)
    may_be_amount = not (task or of_classes or options.class_weight)
    numbers = convert.plain() if may_be_amount else None
    if task == "regression" or (numbers is not None and _is_amount(numbers, limits)):
        return _amounts(convert, options)
    cells = convert.coded()
    labels = read_labels(convert, cells)
    if may_be_amount and _is_amount(
        np.array([n for n in labels if type(n) in (int, float)]), limits
    ):
        return _amounts(convert, options)
    convert.reject_long(cells, limits.name_length)
    gaps = [] if spelt else sorted({str(label) for label in labels if is_gap(label)})
    labels = [None if label in gaps else label for label in labels]
    labelled = np.array([label is not None for label in labels])[cells.codes]
    notes = unlabelled_notes(name, labelled, gaps)
    return Truths(labelled, notes, labels=Coded(labels, cells.codes))


def _amounts(convert: Converter, options: TrainOptions) -> Truths:
    if options.positive is not None:
        raise InvalidInputError("positive has no meaning for task=regression.")
    amounts = read_amounts(convert, options, options.loss or (options.exposure and "poisson"))
    labelled = ~np.isnan(amounts)
    return Truths(labelled, unlabelled_notes(convert.name, labelled), amounts)


def _is_amount(numbers: NDArray[Any], limits: Limits) -> bool:
    """Whether they have fractions and are many, or are too many to be classes at all."""
    if numbers.dtype.kind not in "if":
        return False
    distinct = np.unique(numbers[:_SAMPLE_ROWS])
    distinct = distinct[np.isfinite(distinct)]
    if has_fractions(distinct):
        return len(distinct) > MANY_CLASSES
    return len(distinct) > max(limits.classes.most, Limits.classes.most) and distinct[-1] < EXACT


def read_target(
    model: Model, table: Table, options: ReadOptions
) -> tuple[NDArray[Any], Bools, list[str]]:
    """The amounts or class positions of the rows that have a label, which rows those are, and a
    warning if the table is whole. Of a batch, the caller counts the others."""
    convert = Converter(table, table.locate([model.target], "target")[0])
    if model.classes:
        values = _known_classes(convert, model.classes)
    else:
        values = read_amounts(convert, options, model.loss)
    labelled = ~np.isnan(values)
    notes = unlabelled_notes(model.target, labelled) if table.last and not table.first_row else []
    return values[labelled].astype(np.intp if model.classes else float), labelled, notes


def _known_classes(convert: Converter, classes: list[Label]) -> Floats:
    cells, vocabulary = convert.coded(), Vocabulary(classes)
    labels = cells.values if isinstance(classes[0], str) else read_labels(convert, cells)
    found = np.array([vocabulary.find(label) for label in labels], float)
    found[(found == vocabulary.unseen) & np.array(list(map(is_gap, labels)), bool)] = np.nan
    known = listed(list(map(label_text, classes)))
    unseen = np.flatnonzero(found == vocabulary.unseen).tolist()
    convert.reject(cells, unseen, f"but the classes are {known}")
    return found[cells.codes]


def unlabelled_notes(name: str, labelled: Bools, gaps: list[str] | None = None) -> list[str]:
    if not labelled.any():
        raise InvalidInputError(f"The target {quoted(name)} is empty in every row.")
    count = len(labelled) - np.count_nonzero(labelled)
    kept = f"; to keep {listed(gaps)} as a class, list the target under categorical" if gaps else ""
    return (
        [f"{count:,} row(s) with no label in {quoted(name)} were left out{kept}."] if count else []
    )
