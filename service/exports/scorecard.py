"""A model's scorecard as CSV."""

import io
from dataclasses import asdict

import pyarrow as pa
import pyarrow.csv

from core.inspect.scorecard import scorecard
from core.model.scorer import Scorer
from service.answers.arrow_columns import defused
from service.exports.options import ExportOptions


def write_scorecard(scorer: Scorer, options: ExportOptions) -> bytes:
    rows = scorecard(scorer, **options.given())
    table, sink = pa.Table.from_pylist(list(map(asdict, rows))), io.BytesIO()
    pyarrow.csv.write_csv(pa.table(list(map(defused, table.columns)), table.column_names), sink)
    return sink.getvalue()
