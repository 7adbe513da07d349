"""Made-up tables. Features are normal, skewed or counts; a third of them are noise."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.csv


def make(rows, features, seed=0, classes=2):
    """Features (rows, features) and labels, with straight, wavy and stepped effects."""
    rng = np.random.default_rng(seed)
    x, signal = rng.normal(size=(rows, features)), rng.logistic(size=rows)
    effects = (lambda z: z, lambda z: np.sin(2 * z), lambda z: 2.0 * (z > 0.7) - 0.5)
    for j in range(features):
        if j < features * 2 // 3:
            signal += effects[j % 3](x[:, j]) / np.sqrt(1 + j)
        if j % 5 == 3:
            x[:, j] = np.exp(x[:, j])
        elif j % 10 == 4:
            x[:, j] = np.floor(np.abs(x[:, j]) * 10)
    cuts = np.quantile(signal, np.linspace(0, 1, classes + 1)[1:-1])
    return x.round(4), np.digitize(signal, cuts)


def as_table(x, y=None):
    columns = {f"x{j}": column for j, column in enumerate(x.T)}
    return pa.table(columns if y is None else columns | {"y": y})


def as_csv(table):
    sink = io.BytesIO()
    pyarrow.csv.write_csv(table, sink)
    return sink.getvalue()


def as_arrow(table):
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()
