"""From a table and the options of a training request to the dataset that the core learns from."""

import numpy as np

from core import parallel
from core.arrays import Bools, Floats, Ints
from core.errors import InvalidInputError, listed, quoted
from core.fit.dataset import Column, Dataset
from service.cells.categories import category
from service.cells.text import tidy
from service.columns.column_types import Inference, spelling_notes
from service.columns.encoder import number_column
from service.columns.labels import choose_classes, read_labels
from service.columns.targets import read_amounts, unlabelled_notes
from service.formats.table import Table, Wanted, cell_error, no_rows
from service.limits import Limits
from service.options.training import TrainOptions


def wanted_for_training(options: TrainOptions, limits: Limits) -> Wanted:
    roles = [name for name in (options.target, options.weight, options.group) if name]
    text = [*options.categorical, *filter(None, [options.group])]
    if options.task != "regression":
        text.append(options.target)
    return Wanted(limits, options, [*roles, *options.features, *options.categorical], text)


def prepare(table: Table, options: TrainOptions, limits: Limits, warnings: list[str]) -> Dataset:
    """Uses up the table's cells, and adds to `warnings`."""
    if not table.n_rows:
        raise no_rows()
    (place,) = table.locate([options.target], "target")
    name = tidy(table.names[place])
    positions = _feature_positions(table, options, place)
    if options.task == "regression":
        amounts = read_amounts(table, place, options)
        labelled = ~np.isnan(amounts)
    else:
        cells = table.coded(place)
        labels = read_labels(name, cells, table)
        labelled = np.array([label is not None for label in labels])[cells.codes]
    warnings += unlabelled_notes(name, labelled)
    weights = _weights(table, options, labelled) if options.weight else None
    kept = labelled if weights is None else labelled & (weights > 0)
    if not kept.any():
        raise InvalidInputError("Every labelled row has the weight 0.")

    target: Floats | Ints
    if options.task == "regression":
        if options.positive is not None:
            raise InvalidInputError("positive has no meaning for task=regression.")
        classes, target = None, amounts[kept]
    else:
        classes, target = choose_classes(name, labels, cells.codes[kept], options, limits)
        warnings += spelling_notes(name, [label for label in classes if isinstance(label, str)])
        limits.cells.check(len(target) * len(classes), "rows times classes")
    groups = _groups(table, options.group, kept) if options.group else None
    columns = _features(table, positions, None if kept.all() else kept, options, limits, warnings)
    for place in range(len(table.names)):
        table.release(place)
    return Dataset(
        columns, name, target, classes, None if weights is None else weights[kept], groups
    )


def as_spelt(table: Table, options: TrainOptions) -> TrainOptions:
    """The options, with the monotone features spelt as the table spells them."""
    spelt = {
        side: [tidy(table.names[i]) for i in table.locate(getattr(options, side))]
        for side in ("increasing", "decreasing")
    }
    return options.model_copy(update=spelt)


def _feature_positions(table: Table, options: TrainOptions, target: int) -> list[int]:
    roles = {target: "the target"}
    for role, name in (("the weight", options.weight), ("the group", options.group)):
        for place in table.locate([name], f"{role[4:]} column") if name else ():
            if roles.setdefault(place, role) != role:
                raise InvalidInputError(f"{quoted(name)} cannot be both {roles[place]} and {role}.")
    # All the columns of an ignored name are ignored, so a repeated name can be got round.
    repeated = set(options.ignore) & set(table.names)
    ignored = {i for i, name in enumerate(table.names) if name in repeated}
    ignored.update(table.locate([name for name in options.ignore if name not in repeated]))
    if not options.features:
        others = [i for i, name in enumerate(table.names) if i not in roles and i not in ignored]
        table.refuse_repeats(others)
        return others
    positions = list(dict.fromkeys(table.locate(options.features, "feature")))
    for place in positions:
        if place in ignored or roles.get(place, "the group") != "the group":
            role = roles.get(place, "ignored")
            raise InvalidInputError(
                f"{quoted(table.names[place])} cannot be both a feature and {role}."
            )
    return positions


def _features(
    table: Table,
    positions: list[int],
    kept: Bools | None,
    options: TrainOptions,
    limits: Limits,
    warnings: list[str],
) -> list[Column]:
    categorical = set(table.locate(options.categorical))

    def infer(place: int) -> tuple[Column | None, list[str]]:
        name = tidy(table.names[place])
        if not name:
            used = any(category(cell) for cell in table.coded(place).values)
            return None, [f"Column {place + 1} was left out: it has no name."] if used else []
        chosen = bool(options.features) or place in categorical
        inference = Inference(table, place, name, kept, options, limits, chosen)
        return inference.column(place in categorical), inference.notes

    typed = parallel.each(infer, positions, table.n_rows * min(len(positions), 10))
    notes = [note for _, notes in typed for note in notes]
    if not (columns := [column for column, _ in typed if column]):
        cause = (
            "; ".join(note.rstrip(".") for note in notes[:3])
            or f"the columns are {listed(table.names)}"
        )
        raise InvalidInputError(f"There is no feature to learn from: {cause}.")
    warnings += notes
    return columns


def _weights(table: Table, options: TrainOptions, labelled: Bools) -> Floats:
    (place,) = table.locate([options.weight or ""])
    weights = number_column(table, place, options.decimal or table.decimal).read()
    if (bad := labelled & ~(weights >= 0)).any():
        row = int(bad.argmax())
        shown = "" if np.isnan(weights[row]) else f"{weights[row]:g}"
        raise cell_error(table.names[place], row, shown, "but a weight must be a number, 0 or more")
    # Only their ratios matter, and their sum must not overflow.
    return weights / top if (top := np.nanmax(weights)) > 1e100 else weights


def _groups(table: Table, name: str, kept: Bools) -> Ints:
    """Rows with no group are each their own."""
    cells = table.coded(table.locate([name])[0])
    names = [category(cell) for cell in cells.values]
    places = {name: i for i, name in enumerate(sorted(set(filter(None, names))))}
    groups = np.array([places.get(name or "", -1) for name in names])[cells.codes]
    groups = np.where(groups < 0, len(places) + np.arange(len(groups)), groups)
    return np.unique(groups[kept], return_inverse=True)[1]
