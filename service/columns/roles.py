"""Reads the columns that say something about a row without being features."""

import numpy as np

from core.arrays import Bools, Floats, Ints
from service.cells.categories import category
from service.columns.convert import Converter
from service.options.reading import ReadOptions

_TRUTH = {
    **dict.fromkeys(["true", "t", "yes", "y", "1"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0"], False),
}
_LARGEST = 1e100


def read_weights(convert: Converter, options: ReadOptions) -> Floats:
    """NaN in the rows that are not kept."""
    weights = _numbers(convert, options)
    _require(convert, weights, weights >= 0, "but a weight must be a number, 0 or more")
    return weights


def read_exposure(convert: Converter, options: ReadOptions) -> Floats:
    exposure = _numbers(convert, options)
    _require(convert, exposure, exposure > 0, "but an exposure must be a number above 0")
    within = (exposure >= 1 / _LARGEST) & (exposure <= _LARGEST)
    _require(convert, exposure, within, "but an exposure must be between 1e-100 and 1e100")
    return exposure


def read_amounts(convert: Converter, options: ReadOptions, loss: str | None) -> Floats:
    """A regression target, NaN where it is missing."""
    amounts = _numbers(convert, options)
    convert.reject_values(amounts, np.abs(amounts) > _LARGEST, "but a target must be within 1e100")
    if loss == "gamma":
        convert.reject_values(amounts, amounts <= 0, "but the gamma loss needs a target above 0")
    elif loss in ("poisson", "tweedie"):
        convert.reject_values(
            amounts, amounts < 0, f"but the {loss} loss needs a target of 0 or more"
        )
    return amounts


def read_test(convert: Converter) -> Bools:
    cells = convert.coded()
    truths = [_TRUTH.get((category(cell) or "").lower()) for cell in cells.values]
    bad = np.array([truth is None for truth in truths])[cells.codes]
    convert.table.reject_cells(
        convert.place,
        bad if convert.kept is None else bad & convert.kept,
        lambda row: category(cells.values[cells.codes[row]]) or "",
        "but a test column must be true or false",
    )
    return np.array(truths, bool)[cells.codes]


def read_groups(convert: Converter) -> Ints:
    """Numbers that are equal within a group. Rows with no group are each their own."""
    cells = convert.coded()
    names = [category(cell) for cell in cells.values]
    places = {name: i for i, name in enumerate(sorted(set(filter(None, names))))}
    groups = np.array([places.get(name or "", -1) for name in names])[cells.codes]
    return np.where(groups < 0, len(places) + np.arange(len(groups)), groups)


def _numbers(convert: Converter, options: ReadOptions) -> Floats:
    return convert.as_numbers(options.decimal or convert.table.decimal).read()


def _require(convert: Converter, values: Floats, holds: Bools, fault: str) -> None:
    convert.reject_values(values, ~holds if convert.kept is None else ~holds & convert.kept, fault)
