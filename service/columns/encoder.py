"""Reads a table's cells by a model's types, so that a row scores the same in any batch."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from core import parallel
from core.arrays import Bools, Floats
from core.errors import quoted
from core.fit.dataset import Column
from core.model.document import Model
from core.model.features import Feature
from service.cells.categories import Vocabulary
from service.columns.convert import DAY_FIRST, Converter
from service.columns.roles import read_exposure
from service.formats.table import Coded, Table, Wanted
from service.limits import Limits
from service.options.reading import ReadOptions

_MAX_NOTES = 20
_UNSEEN = "a category unseen in training"
_MISSING = "a missing value where training had none"


class Batched(Protocol):
    def batches(self, wanted: Wanted) -> Iterable[Table]: ...


@dataclass(slots=True)
class Encoded:
    """`values` has the shape (inputs, rows), as the scorer takes it.

    `warnings` are about the whole table so far. The rows in `errors` hold stand-in values.
    """

    values: Floats
    warnings: list[str]
    errors: dict[int, str] = field(default_factory=dict)


class Encoder:
    def __init__(self, model: Model) -> None:
        self.model, self.inputs, source = model, list(model.inputs), model.source
        self.vocabularies = {
            f.name: Vocabulary(f.categories) for f in model.columns if f.categories
        }
        # Features for which a bare number needs no second look are read together.
        bare = [
            f.type == "number" and not f.notation and f.name not in source.decimals
            for f in model.columns
        ]
        self.bare = [j for j, is_bare in enumerate(bare) if is_bare]
        self.others = [j for j, is_bare in enumerate(bare) if not is_bare]
        self._text = [model.columns[j].name for j in self.others]

    def wanted(self, options: ReadOptions, limits: Limits, text: list[str] | None = None) -> Wanted:
        text, model = self._text + text if text else self._text, self.model
        return Wanted(limits, options, self.inputs, text, (), (), model.source, model.target)

    def batches(
        self, source: Batched, wanted: Wanted, strict: bool = False
    ) -> Iterator[tuple[Table, Encoded]]:
        reading = TableEncoder(self, wanted.options, wanted.limits, strict)
        return ((table, reading.encode(table)) for table in source.batches(wanted))


@dataclass(slots=True)
class _Novelty:
    """What training never saw: in how many rows, and the first of them."""

    count: int
    row: int
    cell: object


@dataclass(slots=True)
class TableEncoder:
    """One table's way through an encoder, batch after batch.

    `day_first` has the order of the features for which the table itself settled it.
    """

    encoder: Encoder
    options: ReadOptions
    limits: Limits
    strict: bool
    day_first: dict[int, bool] = field(default_factory=dict)
    novelties: dict[tuple[int, str], _Novelty] = field(default_factory=dict)

    def encode(self, table: Table) -> Encoded:
        encoder = self.encoder
        if not table.n_rows:
            return Encoded(np.empty((len(encoder.inputs), 0)), self._warnings(table))
        places = table.locate(encoder.inputs, "feature")
        only_bare = len(encoder.bare) == len(places)
        values = table.numbers(places if only_bare else [places[j] for j in encoder.bare])
        if values is None or not only_bare:
            values = self._read_all(table, places, values)
        if table.errors:
            values = values.copy()
            values[:, list(table.errors)] = np.nan
            values[len(encoder.model.columns) :, list(table.errors)] = 1
        return Encoded(values, self._warnings(table), table.errors or {})

    def _read_all(self, table: Table, places: Sequence[int], bare: Floats | None) -> Floats:
        encoder = self.encoder
        values = np.empty((len(places), table.n_rows))
        if bare is not None:
            values[encoder.bare] = bare

        def fill(j: int) -> Coded | None:
            values[j], cells = self._read(j, Converter(table, places[j]))
            return cells

        pending = range(len(encoder.model.columns)) if bare is None else encoder.others
        # On threads, which of a row's faults is marked would be left to chance.
        work = table.n_rows * min(len(pending), 10) * (table.errors is None)
        unseen = parallel.each(fill, pending, work)
        if encoder.model.exposure is not None:
            values[-1] = read_exposure(Converter(table, places[-1]), self.options)
        for j, cells in zip(pending, unseen, strict=True):
            feature = encoder.model.columns[j]
            if cells:
                self._note(table, j, places[j], values[j] == len(feature.categories), cells)
            if not feature.missing_share and np.isnan(values[j].min()):
                self._note(table, j, places[j], np.isnan(values[j]), None)
        return values

    def _read(self, j: int, convert: Converter) -> tuple[Floats, Coded | None]:
        """A feature's values, and its cells if they hold a category unseen in training."""
        model, options = self.encoder.model, self.options
        feature = model.columns[j]
        if feature.type == "category":
            cells, vocabulary = convert.coded(), self.encoder.vocabularies[feature.name]
            found = [vocabulary.find(cell) for cell in cells.values]
            if has_unseen := vocabulary.unseen in found:
                convert.reject_long(cells, self.limits.cell_length)
            return np.array(found, float).take(cells.codes), cells if has_unseen else None
        day_first = options.day_first
        if day_first is None:
            day_first = DAY_FIRST.get(feature.notation, self.day_first.get(j))
        convert.currency = model.source.currencies.get(feature.name)
        column = convert.like(
            feature, options.decimal or self._decimal(j, convert.table), day_first
        )
        if day_first is None and column.notation in DAY_FIRST:
            self.day_first[j] = DAY_FIRST[column.notation]
        if (column.notation == "percent") != (feature.notation == "percent"):
            _check_percent(feature, column, convert)
        return column.read(), None

    def _decimal(self, j: int, table: Table) -> str | None:
        """Training's mark for a file of its own kind, so that other rows cannot sway a cell."""
        source = self.encoder.model.source
        trained = source.decimals.get(self.encoder.inputs[j], source.decimal)
        if table.separator and table.separator == source.separator:
            return trained or table.decimal
        # JSON and Arrow have no separator to hint at a mark, and so to overrule training's.
        return None if table.typed and trained == "," else table.decimal

    def _note(self, table: Table, j: int, place: int, rows: Bools, cells: Coded | None) -> None:
        """Count the `rows` that hold unseen `cells`, or else a missing value."""

        def cell(row: int) -> object:
            return cells.values[cells.codes[row]] if cells else ""

        fault = _UNSEEN if cells else _MISSING
        if self.strict:
            table.reject_cells(place, rows, cell, f"{fault}, which strict refuses")
        rows[list(table.errors or ())] = False
        if count := int(np.count_nonzero(rows)):
            row = int(rows.argmax())
            first = _Novelty(0, table.first_row + row, cell(row))
            self.novelties.setdefault((j, fault), first).count += count

    def _warnings(self, table: Table) -> list[str]:
        if not (self.novelties or self.day_first):
            return table.notes
        names = self.encoder.inputs
        notes = [
            f"The dates in {quoted(names[j])} were read with the {'day' if first else 'month'} "
            "first, as its cells show; set day_first if that is wrong."
            for j, first in sorted(self.day_first.items())
        ] + [
            f"{quoted(names[j])} has {fault} in {found.count:,} row(s), first "
            f"{quoted(found.cell)} in row {found.row + 1}; it adds its training average there."
            for (j, fault), found in sorted(self.novelties.items())
        ]
        if len(notes) > _MAX_NOTES:
            notes[_MAX_NOTES:] = [f"There are {len(notes) - _MAX_NOTES:,} more such warnings."]
        return table.notes + notes


def _check_percent(feature: Feature, column: Column, convert: Converter) -> None:
    """Refuse numbers that may be a hundred times off, since 12% is read as 12."""
    values, (low, high) = column.read(), feature.range or (0, 0)
    sizes = np.nan_to_num(abs(values))
    row = int(sizes.argmax())

    def without_sign(row: int) -> str:
        percent = f"{values[row]:.12g}"
        otherwise = f", and otherwise {percent}" if max(high, -low) > 1 else ""
        return (
            f"of column {quoted(feature.name)} has '{percent}%', but training had no percent "
            f"signs, only numbers from {low:g} to {high:g}; write {values[row] / 100:.12g} if "
            f"those are fractions, as a spreadsheet's percent cells are{otherwise}"
        )

    if column.notation:
        convert.table.reject(np.flatnonzero(sizes).tolist(), without_sign)
    # A spreadsheet keeps 12% as 0.12. A program is believed, unless training saw nothing so small.
    elif sizes[row] <= max(1, high / 100) and not (convert.table.typed and low <= values[row]):
        fault = "but training had percent signs, so its scale is ambiguous; write 12% as the text"
        convert.reject_values(values, sizes > 0, f"{fault} '12%'")
