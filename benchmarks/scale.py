"""Up to ten million rows with default settings: time in proportion, and bounded memory."""

from functools import partial

import pyarrow.csv
import pyarrow.parquet

from benchmarks import synthetic
from benchmarks.measure import curl, header, largest_mib, row, sampling, seconds_of, serving

PART_ROWS, PARTS = 1_000_000, (1, 10)
WRITERS = {"CSV": pyarrow.csv.CSVWriter, "Parquet": pyarrow.parquet.ParquetWriter}


def write(file, new_writer, parts):
    with new_writer(file, synthetic.as_table(*synthetic.make(9, 30)).schema) as writer:
        for seed in range(parts):
            writer.write_table(synthetic.as_table(*synthetic.make(PART_ROWS, 30, seed)))


def measured(server, *request):
    with sampling(partial(largest_mib, server), 0.05) as memory:
        seconds = seconds_of(partial(curl, server, *request))
    return f"{seconds:.1f} s, {max(memory):,.0f} MiB"


def run(scratch):
    header("30 features", "File", "Trained: time, largest process", "Scored to CSV")
    file = scratch / "table"
    for name, new_writer in WRITERS.items():
        for parts in PARTS:
            write(file, new_writer, parts)
            with serving(scratch) as server:
                trained = measured(server, "train?target=y&name=m", file)
                scored = measured(server, "predict?model=m", file, "text/csv")
            size = f"{file.stat().st_size / 2**20:,.0f} MiB"
            row(f"{parts * PART_ROWS:,} rows of {name}", size, trained, scored)
