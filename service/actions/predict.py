"""The one way from a table to predictions, whatever protocol asked: read, score, write."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from core import parallel
from core.arrays import Floats
from core.errors import InvalidInputError
from core.inspect import drift
from core.model import intervals
from core.model.scorer import Slots, check_threshold
from service.actions import cost
from service.actions.context import Context
from service.actions.registry import Compiled
from service.answers.media import JSON
from service.answers.outliers import Outliers
from service.answers.predictions import Run
from service.answers.tensor_answer import write_tensors
from service.columns.encoder import Encoded
from service.formats.from_tensors import Tensors, read_tensors
from service.formats.reader import Upload, unzip
from service.formats.request import Payload, open_request
from service.formats.table import Table
from service.limits import Limits
from service.options.scoring import PredictOptions
from service.runtime.spool import Body, Collector

# A run is about this many bytes of JSON, which fit the cache. Flat answers take less room, and
# more time to start on each run.
_JSON_RUN_BYTES = 1 << 20
_FLAT_RUN_BYTES = 16 << 20


@dataclass(slots=True)
class Order:
    """A request to score, opened but with its table not yet read. Tensors are answered in kind."""

    source: Upload | Tensors
    options: PredictOptions
    media_type: str = JSON

    def size(self) -> cost.Size:
        if isinstance(self.source, Upload):
            return cost.size_of(self.source)
        return cost.Size(self.source.n_rows, self.source.n_texts, 0)

    def needs_arrow(self) -> bool:
        return self.media_type != JSON or (
            isinstance(self.source, Upload) and not self.source.is_plain
        )


# A protocol's way to open a request.
Opener = Callable[[Payload, Limits], Order]
# Takes note of scored rows, by their slots and scores, for live drift.
Counter = Callable[[Slots, Floats], None]


@dataclass(slots=True)
class Answer:
    """In an answer of tensors, binary data follows the first `json_length` bytes.

    `counts` are of rows that a helper scored, for the API process to take over.
    """

    body: Body
    model_id: str
    rows: int
    warnings: list[str]
    json_length: int = 0
    counts: drift.Counts | None = None


def open_table(media_type: str, payload: Payload, limits: Limits) -> Order:
    return Order(*open_request(payload, PredictOptions, limits), media_type)


def open_tensors(ref: str, json_length: int | None, payload: Payload, limits: Limits) -> Order:
    source = read_tensors(unzip(payload.body, limits), json_length, limits)
    given = source.parameters.model_dump(exclude={"binary_data_output"}, exclude_unset=True)
    return Order(source, PredictOptions(model=ref, **given))


def open_and_fill(context: Context, opener: Opener, payload: Payload) -> Answer:
    return fill(context, opener(payload, context.settings.limits))


def fill(context: Context, order: Order) -> Answer:
    """What a helper does with an order."""
    compiled = context.registry.get(order.options.model)
    counts = drift.no_counts(compiled.scorer) if context.settings.live_counts else None
    counter = None if counts is None else partial(drift.count, compiled.scorer, into=counts)
    filled = answer(compiled, order, context.settings.limits, counter)
    filled.counts = counts
    return filled


def answer(compiled: Compiled, order: Order, limits: Limits, counter: Counter | None) -> Answer:
    scoring, body, json_length = _Scoring(compiled, order, limits, counter), Collector(), 0
    for piece in write(scoring.compiled, order, scoring):
        limits.answer_bytes.check(body.size + len(piece), "bytes in the answer")
        body.add(piece)
        json_length = json_length or len(piece)
    return Answer(body.body(), compiled.model.id, scoring.rows, scoring.warnings(), json_length)


def read(compiled: Compiled, order: Order, limits: Limits) -> Iterator[tuple[Table, Encoded]]:
    """The table in batches, each also typed by the model."""
    options = order.options
    wanted = compiled.encoder.wanted(options, limits, options.keep)
    wanted.every_row = True
    wanted.mark = options.bad_rows == "mark"
    return compiled.encoder.batches(order.source, wanted, options.strict)


class _Scoring:
    """Scores a table a run at a time, so that memory does not grow with its length."""

    def __init__(
        self, compiled: Compiled, order: Order, limits: Limits, counter: Counter | None
    ) -> None:
        self.options, self.rows = order.options, 0
        self.compiled = compiled.first(order.options.n_estimators)
        self._whole, self._order, self._limits, self._counter = compiled, order, limits, counter
        self._outliers = Outliers(compiled.model)
        self._read_warnings: list[str] = []
        self._marked = 0
        check_threshold(compiled.model, self.options.threshold)
        if self.options.interval and compiled.model.classes:
            raise InvalidInputError("interval applies only to regression.")

    def runs(self, as_column: Callable[[Any], Any] = lambda cells: cells) -> Iterator[Run]:
        keep, row_bytes = self.options.keep, cost.row_bytes(self.compiled, self.options)
        as_json = self._order.media_type == JSON
        run_rows = 1 + (_JSON_RUN_BYTES if as_json else _FLAT_RUN_BYTES) // row_bytes
        for table, batch in read(self.compiled, self._order, self._limits):
            self._read_warnings, first_row = batch.warnings, self.rows + self._marked
            if as_json:
                promised = (first_row + table.n_rows) * row_bytes
                self._limits.answer_bytes.check(promised, "bytes in the answer")
            kept = _kept(table, keep, as_column) if keep and table.n_rows else {}
            errors: dict[int, dict[int, str]] = {}
            for row, error in batch.errors.items():
                errors.setdefault(row // run_rows, {})[row % run_rows] = error
            for k, rows in enumerate(parallel.blocks(max(1, table.n_rows), run_rows)):
                run = self._score(batch.values[:, rows], errors.get(k, {}))
                run.kept = {name: cells[rows] for name, cells in kept.items()}
                yield run

    def warnings(self) -> list[str]:
        marked = [f"{self._marked:,} row(s) could not be read; see `error`."] * bool(self._marked)
        return self._read_warnings + self._outliers.warnings() + marked

    def _score(self, values: Floats, errors: dict[int, str]) -> Run:
        scorer, options = self.compiled.scorer, self.options
        run = Run(values, scorer.predict(values, options.threshold), errors=errors)
        if options.interval and run.predicted.amounts is not None:
            run.bounds = intervals.bounds(scorer.model, run.predicted.amounts, options.interval)
        far, slots, scores = scorer.far_outside(values), run.predicted.slots, run.predicted.scores
        if errors:
            far[:, list(errors)] = False
            slots, scores = np.delete(slots, list(errors), 1), np.delete(scores, list(errors), 0)
        self._outliers.add(far, values, self.rows + self._marked)
        self.rows += len(scores)
        self._marked += len(errors)
        if self._counter:
            # Training recorded the scores of the whole model, not of its first stumps.
            whole = self._whole.scorer
            self._counter(slots, scores if scorer is whole else whole.scores_of(slots))
        return run


def _kept(table: Table, names: list[str], as_column: Callable[[Any], Any]) -> dict[str, Any]:
    places = table.locate(names)
    if len(set(places)) < len(names):
        raise InvalidInputError("keep names one column in several spellings; name it once.")
    return {name: as_column(table.verbatim(j)) for name, j in zip(names, places, strict=True)}


def write(compiled: Compiled, order: Order, scoring: _Scoring) -> Iterator[bytes]:
    if isinstance(order.source, Tensors):
        return write_tensors(order.source, compiled.model, scoring)
    if order.media_type == JSON:
        return compiled.writer.pieces(scoring)
    from service.answers.flat_answer import write_flat

    explainer = compiled.explainer if order.options.explain else None
    return write_flat(compiled.model, explainer, scoring, order.media_type)
