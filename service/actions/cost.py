"""Where work runs, decided from an estimate of its seconds on one core.

Estimates are made before the work and err on the high side. They need only be right to within a
few times: they never change an answer, only who waits for it.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.fit.dataset import Dataset
from core.model.recipe import Recipe
from service.actions.registry import Compiled
from service.formats.reader import Upload, is_packed
from service.formats.request import Payload
from service.options.scoring import PredictOptions
from service.runtime.spool import Body

# "here" is the API process. Quick work has helpers of its own, and so never waits behind long.
Place = Literal["here", "quick helper", "helper"]

_HERE_SECONDS = 0.03
_QUICK_SECONDS = 0.3
_JOB_SECONDS = 1.5

# Seconds for each:
_BYTE_READ = 40e-9
_FIELD = 2e-6
_CATEGORY_CELL = 1.5e-6
_TEXT_CELL = 5e-6
_TEXT_COLUMN = 15e-6
_LOOKUP = 5e-9
_BYTE_WRITTEN = 4e-9
_ROW_EXPLAINED = 8e-6
_BIN_NAMED = 5e-6
_STUMP_COMPILED = 10e-6
# Seconds for a round of boosting: in itself, for each feature's bins, and for each cell.
_ADABOOST_ROUND = 100e-6, 3e-6, 1e-9
_NEWTON_ROUND = 300e-6, 50e-6, 5e-9
# Seconds to find and learn pairs, for each output: by feature, up to so many, and by row.
_PAIRED_FEATURE, _MOST_PAIRED, _PAIRED_ROW = 0.05, 20, 100e-6
# The rounds that held-out rows tend to choose, all folds together.
_ADABOOST_ROUNDS, _NEWTON_ROUNDS = 400, 40

_MODEST_FEATURES, _MODEST_ROW_BYTES = 10, 200
_PACKING = 10
_FEW_BYTES = 2_048
_BYTES_PER_TEXT = 24


def place(seconds: float, needs_arrow: bool = False) -> Place:
    """Arrow stays out of the API process, whose memory it would double."""
    if seconds <= _HERE_SECONDS and not needs_arrow:
        return "here"
    return "quick helper" if seconds <= _QUICK_SECONDS else "helper"


def is_job(seconds: float) -> bool:
    """Training that may take so long must survive a restart, and be open to cancelling."""
    return seconds > _JOB_SECONDS


@dataclass(slots=True)
class Size:
    """What is known of a table before it is read: at most so many rows and cells of text."""

    rows: float
    texts: float
    n_bytes: int


def size_of(upload: Upload) -> Size:
    file = upload.file
    if not isinstance(file, bytes) or (not upload.json and is_packed(file)):
        return Size(math.inf, math.inf, len(file))
    if not upload.json:
        lines = max(file.count(b"\n"), file.count(b"\r")) + 1
        return Size(lines, len(file) / _BYTES_PER_TEXT, len(file))
    rows = upload.json.rows if isinstance(upload.json.rows, list) else []
    keys = len(rows) * len(rows[0]) if rows and isinstance(rows[0], dict) else 0
    return Size(len(rows), max(0, strings_in(file) - keys), len(file))


def strings_in(json: bytes) -> int:
    if len(json) < _FEW_BYTES:
        return json.count(b'"') // 2
    return int(np.count_nonzero(np.frombuffer(json, np.uint8) == ord('"'))) // 2


def opening(payload: Payload) -> float:
    """To find a request's options, which may be anywhere in JSON, and that may be packed."""
    if not isinstance(payload.body, bytes) or is_packed(payload.body):
        return math.inf
    return len(payload.body) * _BYTE_READ + len(payload.fields) * _FIELD


def scoring(compiled: Compiled, options: PredictOptions, size: Size) -> float:
    """To read a table by a model's types, score it and write the answer."""
    if size.rows == math.inf:
        return math.inf
    categories = min(size.texts, size.rows * len(compiled.encoder.vocabularies))
    seconds = categories * _CATEGORY_CELL + (size.texts - categories) * _TEXT_CELL
    seconds += len(compiled.encoder.others) * _TEXT_COLUMN
    seconds += size.rows * (
        compiled.lookups * _LOOKUP + row_bytes(compiled, options) * _BYTE_WRITTEN
    )
    if options.keep:
        seconds += len(options.keep) * (size.rows * _FIELD + size.n_bytes * _BYTE_WRITTEN)
    if options.explain:
        seconds += size.rows * _ROW_EXPLAINED + compiled.most_bins * _BIN_NAMED
    if options.n_estimators:
        seconds += compiled.scorer.n_stumps * _STUMP_COMPILED
    return seconds


def row_bytes(compiled: Compiled, options: PredictOptions) -> int:
    """About what a row adds to an answer in JSON, apart from its own cells."""
    names = sum(map(len, options.keep)) if options.keep else 0
    return compiled.prediction_bytes + compiled.explanation_bytes * options.explain + names


def training(file: Body, recipe: Recipe, dataset: Dataset | None = None) -> float:
    """To read a table and learn from it. Until it is read, it is taken to have a modest shape."""
    n_bytes = len(file) * (_PACKING if is_packed(file) else 1)
    rows, features, classes = n_bytes / _MODEST_ROW_BYTES, _MODEST_FEATURES, 2
    if dataset:
        rows, features = len(dataset.target), len(dataset.columns)
        classes = len(dataset.classes or ())
    return n_bytes * _BYTE_READ + _learning(rows, features, classes, recipe)


def training_at_worst(upload: Upload, recipe: Recipe) -> float:
    """With a cell for every two bytes, and a class for every row."""
    if (size := size_of(upload)).rows == math.inf:
        return math.inf
    features = size.n_bytes / 2 / max(size.rows, 1)
    learning = (_learning(size.rows, features, classes, recipe) for classes in (0, size.rows))
    return size.texts * _TEXT_CELL + max(learning)


def _learning(rows: float, features: float, classes: float, recipe: Recipe) -> float:
    outputs = classes if classes > 2 else 1
    adaboost = classes > 0 and recipe.algorithm != "logitboost"
    fixed, by_feature, by_cell = _ADABOOST_ROUND if adaboost else _NEWTON_ROUND
    rounds = recipe.n_estimators or (_ADABOOST_ROUNDS if adaboost else _NEWTON_ROUNDS)
    seconds = rounds * (fixed + features * outputs * (by_feature + rows * by_cell))
    if recipe.pairs or (recipe.pairs is None and not recipe.n_estimators):
        asked = len(recipe.pairs) if isinstance(recipe.pairs, list) else recipe.pairs or 0
        paired = max(min(features, _MOST_PAIRED), min(asked, features**2) / 2)
        seconds += outputs * (paired * _PAIRED_FEATURE + rows * _PAIRED_ROW)
    return seconds
