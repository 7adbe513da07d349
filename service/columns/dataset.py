"""From a table and the options of a training request to the dataset that the core learns from."""

from dataclasses import replace
from typing import Any

import numpy as np

from core import parallel
from core.arrays import Bools, Floats
from core.errors import InvalidInputError, listed, quoted
from core.fit.dataset import Column, Dataset
from service.cells.categories import category
from service.cells.text import fold, tidy
from service.columns.column_types import Inference, Rows
from service.columns.convert import Converter
from service.columns.labels import choose_classes
from service.columns.roles import read_exposure, read_groups, read_test, read_weights
from service.columns.targets import read_truths
from service.formats.shelf import Shelf
from service.formats.table import Table, Wanted, no_rows
from service.limits import Limits
from service.options.training import TrainOptions

# Options that name a column which is no feature, though a group may be listed as one.
_ROLES = ("weight", "group", "exposure", "test")
# Of scores and of their gradients, for each row and class.
_BYTES_A_SCORE = 16


def wanted_for_training(options: TrainOptions, limits: Limits) -> Wanted:
    roles = [name for role in ("target", "time", *_ROLES) if (name := getattr(options, role))]
    text = [*options.categorical, *filter(None, [options.group, options.test])]
    if options.task != "regression":
        text.append(options.target)
    names = [*roles, *options.features, *options.categorical]
    return Wanted(limits, options, names, text, () if options.features else None, options.ignore)


def prepare(table: Table, options: TrainOptions, limits: Limits, warnings: list[str]) -> Dataset:
    """Uses up the table's cells, and adds to `warnings`."""
    if not table.n_rows:
        raise no_rows()
    roles = _role_places(table, options)
    places = _feature_places(table, options, roles)
    for place in (*roles.values(), *places):
        limits.name_length.check(
            len(table.names[place]), f"characters in column {place + 1}'s name"
        )
    categorical = set(table.locate(options.categorical))
    target = Converter(table, roles["target"])
    truths = read_truths(target, options, limits, target.place in categorical)
    warnings += truths.notes

    by_row, kept = _read_roles(table, roles, truths.labelled, options)
    learnt = kept & ~by_row["test"] if "test" in by_row else kept
    if "test" in by_row and np.count_nonzero(learnt) in (0, np.count_nonzero(kept)):
        raise InvalidInputError(f"{quoted(options.test)} must have both true rows and false rows.")
    rows = Rows(*(None if mask.all() else mask for mask in (kept, learnt)))
    classes, by_row["target"] = None, truths.amounts
    if truths.labels:
        classes, by_row["target"] = choose_classes(
            target, truths.labels, rows, options, limits, warnings
        )
        scores = np.count_nonzero(kept) * len(classes)
        limits.cells.check(int(scores), "rows times classes")
        limits.decoded_bytes.check(int(scores) * _BYTES_A_SCORE, "bytes for rows times classes")
    by_row = {
        role: values if rows.kept is None else values[kept] for role, values in by_row.items()
    }
    if "groups" in by_row:
        by_row["groups"] = np.unique(by_row["groups"], return_inverse=True)[1]
    if options.time:
        by_row["time"] = _read_time(table, options.time, rows, options, limits)
    columns = _features(table, places, categorical, rows, options, limits, warnings)
    for place in range(len(table.names)):
        table.release(place)
    return Dataset(columns, target.name, classes=classes, **by_row)


def as_spelt(table: Table, options: TrainOptions) -> TrainOptions:
    """The options, with their columns spelt as the table spells them."""

    def spelt(names: list[str]) -> list[str]:
        return [tidy(table.names[i]) for i in table.locate(names)]

    def axis(name: str) -> str:
        """A column, or a part of a date, as in "date (weekday)". The core refuses any other."""
        if name in exact or fold(name) in folded:
            return name if name in exact else folded[fold(name)]
        column, _, part = name.rpartition(" (")
        return f"{axis(column)} ({fold(part)}" if column and fold(column) in folded else name

    update: dict[str, Any] = {
        option: spelt(getattr(options, option))
        for option in ("increasing", "decreasing", "features", "categorical")
    }
    for option in ("special", "cuts"):
        given = getattr(options, option)
        update[option] = dict(zip(spelt(list(given)), given.values(), strict=True))
    for role in ("time", *_ROLES):
        update[role] = (name := getattr(options, role)) and spelt([name])[0]
    if isinstance(options.pairs, list):
        exact = set(map(tidy, table.names))
        folded = {fold(name): tidy(name) for name in table.names}
        update["pairs"] = [list(map(axis, pair)) for pair in options.pairs]
    return options.model_copy(update={k: v for k, v in update.items() if v != getattr(options, k)})


def _role_places(table: Table, options: TrainOptions) -> dict[str, int]:
    places = {"target": table.locate([options.target], "target")[0]}
    for role in _ROLES:
        for place in (
            table.locate([name], f"{role} column") if (name := getattr(options, role)) else ()
        ):
            if other := next((other for other in places if places[other] == place), None):
                raise InvalidInputError(
                    f"{quoted(name)} cannot be both the {other} and the {role}."
                )
            places[role] = place
    return places


def _feature_places(table: Table, options: TrainOptions, roles: dict[str, int]) -> list[int]:
    # All the columns of an ignored name are ignored, so a repeated name can be got round.
    repeated = set(options.ignore) & set(table.names)
    taken = {i: "ignored" for i, name in enumerate(table.names) if name in repeated}
    others = [name for name in options.ignore if name not in repeated]
    taken |= dict.fromkeys(table.locate(others), "ignored")
    if not options.features:
        places = [i for i in range(len(table.names)) if i not in taken and i not in roles.values()]
        table.refuse_repeats(places)
        return places
    taken |= {place: f"the {role}" for role, place in roles.items() if role != "group"}
    places = list(dict.fromkeys(table.locate(options.features, "feature")))
    for place in taken.keys() & places:
        name = quoted(table.names[place])
        raise InvalidInputError(f"{name} cannot be both a feature and {taken[place]}.")
    return places


def _read_roles(
    table: Table, roles: dict[str, int], labelled: Bools, options: TrainOptions
) -> tuple[dict[str, Any], Bools]:
    """The dataset's fields for every row of the table, and which rows to keep."""
    by_row: dict[str, Any] = {}
    kept = labelled
    if "weight" in roles:
        weights = read_weights(Converter(table, roles["weight"], kept), options)
        if not (kept := weights > 0).any():
            raise InvalidInputError("Every labelled row has the weight 0.")
        # Only their ratios matter, and their sum must not overflow.
        by_row["weights"] = weights / top if (top := np.nanmax(weights)) > 1e100 else weights
    if "group" in roles:
        by_row["groups"] = read_groups(Converter(table, roles["group"]))
    if "exposure" in roles:
        by_row["exposure"] = read_exposure(Converter(table, roles["exposure"], kept), options)
    if "test" in roles:
        by_row["test"] = read_test(Converter(table, roles["test"], kept))
    return by_row, kept


def _read_time(
    table: Table, name: str, rows: Rows, options: TrainOptions, limits: Limits
) -> Floats:
    (place,) = table.locate([name], "time column")
    column = Inference(table, place, rows, options, limits, chosen=True).column(categorical=False)
    if column is None or column.type == "category":
        raise InvalidInputError(f"The time column {quoted(name)} must hold dates or numbers.")
    return column.read()


def _features(
    table: Table,
    places: list[int],
    categorical: set[int],
    rows: Rows,
    options: TrainOptions,
    limits: Limits,
    warnings: list[str],
) -> list[Column]:
    shelf = Shelf(limits, table.n_rows * len(places) * np.dtype(float).itemsize)

    def infer(place: int) -> tuple[Column | None, list[str]]:
        if not tidy(table.names[place]):
            used = any(map(category, next(table.stretches(place)).coded(place).values))
            return None, [f"Column {place + 1} was left out: it has no name."] if used else []
        chosen = bool(options.features) or place in categorical
        inference = Inference(table, place, rows, options, limits, chosen)
        column = inference.column(place in categorical)
        table.release(place)
        if column:
            column = replace(column, values=shelf.put(column.read(), column.read().nbytes))
        return column, inference.notes

    typed = parallel.each(infer, places, table.n_rows * min(len(places), 10))
    notes = [note for _, notes in typed for note in notes]
    if not (columns := [column for column, _ in typed if column]):
        cause = (
            "; ".join(note.rstrip(".") for note in notes[:3])
            or f"the columns are {listed(table.names)}"
        )
        raise InvalidInputError(f"There is no feature to learn from: {cause}.")
    warnings += notes
    return columns
