"""Reads a target column: amounts, or classes that a model already knows."""

import numpy as np

from core.arrays import Bools, Floats
from core.errors import InvalidInputError, listed, quoted
from core.model.document import Model
from core.model.labels import label_text
from core.model.losses import Target
from service.cells.categories import Vocabulary
from service.columns.convert import Converter
from service.columns.encoder import number_column
from service.columns.labels import read_labels
from service.formats.table import Table, cell_error
from service.options.reading import ReadOptions

_LARGEST_TARGET = 1e100


def read_target(
    model: Model, table: Table, options: ReadOptions
) -> tuple[Target, Bools, list[str]]:
    """The target of the rows that have one, which rows those are, and warnings."""
    (place,) = table.locate([model.target], "target")
    if not model.classes:
        values = read_amounts(table, place, options)
    else:
        cells, vocabulary = table.coded(place), Vocabulary(model.classes)
        spelt = isinstance(model.classes[0], str)
        labels = cells.values if spelt else read_labels(model.target, cells, table)
        found = [vocabulary.find(label) for label in labels]
        if unseen := [i for i, position in enumerate(found) if position == vocabulary.unseen]:
            known = listed(list(map(label_text, model.classes)))
            raise Converter(model.target).refuse(cells, unseen, f"but the classes are {known}")
        values = np.array(found, float)[cells.codes]
    labelled = ~np.isnan(values)
    notes = unlabelled_notes(model.target, labelled)
    truth = values[labelled].astype(np.intp if model.classes else float)
    return Target(truth, np.ones(len(truth)), len(model.classes or ())), labelled, notes


def read_amounts(table: Table, place: int, options: ReadOptions) -> Floats:
    """A regression target."""
    amounts = number_column(table, place, options.decimal or table.decimal).read()
    if (huge := np.abs(amounts) > _LARGEST_TARGET).any():
        row = int(huge.argmax())
        raise cell_error(table.names[place], row, amounts[row], "but a target must be within 1e100")
    return amounts


def unlabelled_notes(name: str, labelled: Bools) -> list[str]:
    if not labelled.any():
        raise InvalidInputError(f"The target {quoted(name)} is empty in every row.")
    count = len(labelled) - np.count_nonzero(labelled)
    return [f"{count:,} row(s) with no label in {quoted(name)} were left out."] if count else []
