"""Predictions as a flat table, in pieces: CSV, Arrow or Parquet."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from core import parallel
from core.errors import InvalidInputError, quoted
from core.inspect.contributions import Explainer
from core.model.document import Model
from core.model.labels import label_text
from service.answers.arrow_columns import defused, from_cells, from_numpy, only_where
from service.answers.media import ARROW, CSV, PARQUET
from service.answers.predictions import Run, Scored
from service.answers.reasons import Phrasebook
from service.formats.arrow_table import text_array

_BLOCK_ROWS = 2_048


def write_flat(
    model: Model, explainer: Explainer | None, scored: Scored, media_type: str
) -> Iterator[bytes]:
    layout = _Layout(model, explainer, scored.options.bad_rows == "mark", media_type == CSV)
    tables = map(layout.table, scored.runs(from_cells))
    return _as_csv(tables) if media_type == CSV else _as_binary(tables, media_type)


def _as_csv(tables: Iterator[Any]) -> Iterator[bytes]:
    def write(part: tuple[Any, bool]) -> bytes:
        sink = io.BytesIO()
        pyarrow.csv.write_csv(part[0], sink, pyarrow.csv.WriteOptions(include_header=part[1]))
        return sink.getvalue()

    for index, table in enumerate(tables):
        blocks = parallel.blocks(max(1, len(table)), _BLOCK_ROWS)
        parts = [(table[rows], not (index or rows.start)) for rows in blocks]
        # A number takes as long to write as ten take to compute with.
        yield b"".join(parallel.each(write, parts, 10 * len(table) * table.num_columns))


class _Pieces(io.RawIOBase):
    """A file whose bytes are taken away as they are written."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any, /) -> int:
        self._pieces.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def _as_binary(tables: Iterator[Any], media_type: str) -> Iterator[bytes]:
    from pyarrow.parquet import ParquetWriter

    first, sink = next(tables), _Pieces()
    new_writer = {PARQUET: ParquetWriter, ARROW: pa.ipc.new_stream}
    try:
        with new_writer.get(media_type, pa.ipc.new_file)(sink, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)
                yield sink.take()
    except pa.ArrowNotImplementedError:
        raise InvalidInputError("A kept column has a type that this format cannot hold.") from None
    yield sink.take()


class _Layout:
    """The columns of an answer. With `defuse`, no text in them is a formula to a spreadsheet."""

    def __init__(self, model: Model, explainer: Explainer | None, mark: bool, defuse: bool) -> None:
        self._model, self._explainer, self._mark = model, explainer, mark
        self._safe = defused if defuse else lambda column: column
        self._phrasebook = explainer and Phrasebook(explainer, str.encode)
        self._labels = self._safe(from_cells(model.classes or []))
        self._classes = list(map(label_text, model.classes or ()))
        self._suffixes = [f"_{name}" for name in self._classes] if model.n_outputs > 1 else [""]

    def table(self, run: Run) -> Any:
        own = [
            (name, from_numpy(cells) if isinstance(cells, np.ndarray) else cells)
            for name, cells in chain(self._predictions(run), self._explanations(run))
        ]
        if self._mark:
            marked = np.isin(np.arange(len(run)), list(run.errors))
            own = [(name, only_where(~marked, cells)) for name, cells in own]
            errors = self._safe(text_array(["", *map(run.errors.__getitem__, sorted(run.errors))]))
            own.append(("error", only_where(marked, errors.take(from_numpy(marked.cumsum())))))
        columns = {name: self._safe(cells) for name, cells in run.kept.items()}
        for name, cells in own:
            if name in columns:
                raise InvalidInputError(
                    f"The answer would have two columns named {quoted(name)}; rename yours."
                )
            columns[name] = cells
        names = self._safe(text_array(list(columns))).to_pylist()
        return pa.table(list(columns.values()), names, metadata={"model_id": self._model.id})

    def _predictions(self, run: Run) -> Iterator[tuple[str, Any]]:
        predicted = run.predicted
        if predicted.labels is None or predicted.probabilities is None:
            yield from run.amounts().items()
            return
        yield "label", self._labels.take(from_numpy(predicted.labels))
        yield from zip([f"score{s}" for s in self._suffixes], predicted.scores.T, strict=True)
        names = [f"probability_{name}" for name in self._classes]
        yield from zip(names, predicted.probabilities.T, strict=True)

    def _explanations(self, run: Run) -> Iterator[tuple[str, Any]]:
        if not (self._explainer and self._phrasebook):
            return
        baselines = self._explainer.scorer.baseline
        by_output = self._explainer.contributions(run.predicted.slots)
        for suffix, baseline, amounts in zip(self._suffixes, baselines, by_output, strict=True):
            yield f"baseline{suffix}", np.full(len(run), baseline)
            names = [f"contribution{suffix}_{name}" for name in self._model.features]
            yield from zip(names, amounts, strict=True)
        reasons = self._phrasebook.reasons(run)
        for name, texts in (("reason", reasons.sentences), ("reason_feature", reasons.features)):
            for rank, cells in enumerate(texts, 1):
                yield f"{name}_{rank}", self._safe(text_array(list(map(bytes.decode, cells))))
