"""Reads a table's cells by a model's types, so that a row scores the same in any batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from core import parallel
from core.arrays import Floats
from core.errors import quoted
from core.fit.dataset import Column
from core.model.document import Feature, Model
from service.cells.categories import Vocabulary
from service.cells.dates import read_dates
from service.cells.numbers import read_numbers
from service.columns.convert import Converter, seconds
from service.formats.table import Coded, Table, Wanted, cell_error
from service.limits import Limits
from service.options.reading import ReadOptions

_DAY_FIRST = {"day_first": True, "month_first": False}
_MAX_NOTES = 20


@dataclass(slots=True)
class Encoded:
    """`values` has the shape (features, rows), as the scorer takes it; `kept` is copied."""

    values: Floats
    warnings: list[str]
    kept: dict[str, Any] | None = None


class Encoder:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._numeric = [j for j, feature in enumerate(model.columns) if feature.type == "number"]
        self._others = [j for j, feature in enumerate(model.columns) if feature.type != "number"]
        self._vocabularies = {
            f.name: Vocabulary(f.categories) for f in model.columns if f.categories
        }
        self._text = list(self._vocabularies)

    def wanted(self, options: ReadOptions, limits: Limits, text: list[str] | None = None) -> Wanted:
        text = self._text + text if text else self._text
        return Wanted(
            limits, options, self._model.features, text, True, self._model.source.encoding
        )

    def encode(self, table: Table, options: ReadOptions, strict: bool = False) -> Encoded:
        features = self._model.columns
        if not table.n_rows:
            return Encoded(np.empty((len(features), 0)), table.notes)
        places = table.locate(self._model.features, "feature")
        numbers = table.numbers([places[j] for j in self._numeric] if self._others else places)
        if numbers is not None and not self._others:
            return Encoded(numbers, table.notes)
        values = np.empty((len(features), table.n_rows))
        if numbers is not None:
            values[self._numeric] = numbers

        def fill(j: int) -> list[str]:
            values[j], notes = self._read(features[j], table, places[j], options, strict)
            return notes

        pending = range(len(features)) if numbers is None else self._others
        cells = table.n_rows * min(len(pending), 10)
        notes = [note for notes in parallel.each(fill, pending, cells) for note in notes]
        if len(notes) > _MAX_NOTES:
            notes[_MAX_NOTES:] = [f"There are {len(notes) - _MAX_NOTES:,} more such warnings."]
        return Encoded(values, table.notes + notes)

    def _decimal(self, feature: Feature, table: Table) -> str | None:
        """Training's mark for a file of its own kind, so that other rows cannot sway a cell."""
        source = self._model.source
        trained = source.decimals.get(feature.name, source.decimal)
        if table.separator and table.separator == source.separator:
            return trained or table.decimal
        # JSON and Arrow have no separator to hint at a mark, and so to overrule training's.
        return None if table.typed and trained == "," else table.decimal

    def _read(
        self, feature: Feature, table: Table, place: int, options: ReadOptions, strict: bool
    ) -> tuple[Floats, list[str]]:
        def novel(rows: np.ndarray, value: object, fault: str) -> list[str]:
            row = int(rows.argmax())
            if strict:
                raise cell_error(feature.name, row, value, f"{fault}, which strict refuses")
            return [
                f"{quoted(feature.name)} has {fault} in {np.count_nonzero(rows):,} row(s), first "
                f"{quoted(value)} in row {row + 1}; it adds its training average there."
            ]

        notes = []
        if feature.type == "category":
            cells, vocabulary = table.coded(place), self._vocabularies[feature.name]
            found = [vocabulary.find(cell) for cell in cells.values]
            values = np.array(found, float).take(cells.codes)
            if vocabulary.unseen in found:
                value = cells.values[cells.codes[(unseen := values == vocabulary.unseen).argmax()]]
                notes += novel(unseen, value, "a category unseen in training")
            if all(position == position for position in found):
                return values, notes
        elif feature.type == "date":
            day_first = options.day_first
            day_first = _DAY_FIRST.get(feature.notation or "") if day_first is None else day_first
            values = _date_column(table, place, day_first)
        else:
            column = number_column(
                table, place, options.decimal or self._decimal(feature, table), True
            )
            _check_percent(feature, column, table.typed)
            values = column.read()
        if not feature.missing_share and (missing := np.isnan(values)).any():
            notes += novel(missing, "", "a missing value where training had none")
        return values, notes


def _check_percent(feature: Feature, column: Column, typed: bool) -> None:
    """Refuse numbers that may be a hundred times off, since 12% is read as 12."""
    if (
        column.notation == feature.notation
        or not (sizes := np.nan_to_num(abs(column.read()))).any()
    ):
        return
    row, (low, high) = int(sizes.argmax()), feature.range or (0, 0)
    if column.notation:
        fault = "but training had no percent signs, so its scale is ambiguous; remove them"
        raise cell_error(feature.name, row, f"{column.read()[row]:g}%", fault)
    # A spreadsheet keeps 12% as 0.12. A program is believed, unless training saw nothing so small.
    if sizes[row] <= max(1, high / 100) and not (typed and low <= column.read()[row]):
        fault = (
            "but training had percent signs, so its scale is ambiguous; write 12% as the text '12%'"
        )
        raise cell_error(feature.name, row, column.read()[row], fault)


def number_column(table: Table, place: int, decimal: str | None, firm: bool = False) -> Column:
    # In such a file, `cells` would take every point for a decimal one.
    overruled = table.separator and (table.decimal, decimal) == (".", ",")
    cells = table.coded(place) if overruled else table.cells(place)
    convert = Converter(table.names[place])
    if not isinstance(cells, Coded):
        if cells.dtype == float:
            return Column(convert.name, convert.finite(cells))
        cells = table.coded(place)
    return convert.numbers(cells, read_numbers(cells.values, decimal, firm))


def _date_column(table: Table, place: int, day_first: bool | None) -> Floats:
    cells = table.cells(place)
    if not isinstance(cells, Coded):
        if cells.dtype != float:
            return seconds(cells)
        cells = table.coded(place)
    return Converter(table.names[place]).dates(cells, read_dates(cells.values, day_first)).read()
