"""Every other route, small and large, so that anything out of proportion shows."""

import uuid
from itertools import cycle, islice

import numpy as np
import orjson
import pyarrow as pa

from benchmarks import synthetic
from benchmarks.measure import header, in_turn, row
from service.actions.context import Context
from service.settings import Settings
from service.store.documents import read_document
from tests.client import Client
from tests.servers import Server


def tables():
    rng = np.random.default_rng(1)
    x, y = synthetic.make(50_000, 30, seed=2)
    yield "30 numbers", synthetic.as_table(x, y)
    shops = np.char.add("shop ", rng.integers(0, 10_000, len(x)).astype(str))
    mixed = {f"x{j}": pa.array(x[:, j], mask=rng.random(len(x)) < 0.1) for j in range(15)}
    mixed |= {
        f"c{j}": np.array(list("abcdef"))[np.digitize(x[:, j], [-1, -0.5, 0, 0.5, 1])]
        for j in range(15, 29)
    }
    yield "gaps, categories, one of 10,000 values", pa.table(mixed | {"shop": shops, "y": y})
    yield "26 classes", synthetic.as_table(*synthetic.make(10_000, 16, classes=26))
    yield "5,000 columns", synthetic.as_table(*synthetic.make(1_000, 5_000))


def timed(http, method, path, body=None, **headers):
    def call():
        http.request(method, path, content=body, headers=headers).raise_for_status()

    return min(in_turn({"": call}, 4).values()) * 1e3


def measure(client, table):
    found, csv = {"Rows in the table": len(table)}, synthetic.as_csv(table)
    for algorithm in ("logitboost", "adaboost"):
        work = {"": lambda algorithm=algorithm: client.train(csv, name="m", algorithm=algorithm)}
        found[f"`/train`, {algorithm}, no tuning"] = min(in_turn(work, 1).values()) * 1e3
    objects = table.drop_columns("y").slice(0, 1000).to_pylist()
    arrays = [list(cells.values()) for cells in objects]
    tensors = [
        {
            "name": name,
            "shape": [len(objects)],
            "datatype": "BYTES" if isinstance(cell, str) else "FP64",
            "data": [o[name] for o in objects],
        }
        for name, cell in objects[0].items()
    ]
    calls = {
        "1 row, object": ("/predict?model=m", orjson.dumps(objects[:1])),
        "1 row, CSV": ("/predict?model=m", synthetic.as_csv(table.slice(0, 1))),
        "1,000 rows, arrays": ("/predict?model=m", orjson.dumps(arrays)),
        "1,000 rows, objects": ("/predict?model=m", orjson.dumps(objects)),
        "1,000 rows, objects, `explain`": ("/predict?model=m&explain=true", orjson.dumps(objects)),
        "1,000 rows, `/v2`": ("/v2/models/m/infer", orjson.dumps({"inputs": tensors})),
        "All rows, CSV to JSON": ("/predict?model=m", csv),
        "All rows, CSV to JSON, `explain`": ("/predict?model=m&explain=true", csv),
        "All rows, `evaluate`": ("/models/m/evaluate", csv),
        "All rows, `drift`": ("/models/m/drift", csv),
    }
    found |= {name: timed(client.http, "POST", *call) for name, call in calls.items()}
    found["All rows, CSV to CSV"] = timed(
        client.http, "POST", "/predict?model=m", csv, accept="text/csv"
    )
    for path in (
        "shapes",
        "report",
        "plots/boundary",
        "export?format=onnx",
        "export?format=sql&table=t",
    ):
        found[f"`{path}`"] = timed(client.http, "GET", f"/models/m/{path}")
    return found


def run(scratch):
    with Server(scratch) as server:
        client = Client(server.http)
        results = {name: measure(client, table) for name, table in tables()}
        header("Milliseconds", *results)
        for work in results["30 numbers"]:
            row(work, *(f"{found[work]:,.{int(found[work] < 10)}f}" for found in results.values()))

        x, y = synthetic.make(5_000, 30)
        trained = client.train(synthetic.as_csv(synthetic.as_table(x, y)), n_estimators=200)
        model = read_document(server.http.get(f"/models/{trained['id']}").text)
        store = Context(Settings(data_dir=scratch / "data")).models
        ids = [
            store.add(model.model_copy(update={"id": uuid.uuid4().hex}))[0].id
            for _ in range(10_000)
        ]
        print()
        header("With 10,000 models stored", "Milliseconds")
        for path in ("/models", "/"):
            row(f"`GET {path}`", f"{timed(server.http, 'GET', path):.1f}")
        for what, spread, repeats in (
            ("first use of a model", 1000, 1),
            ("spread over 1,000 models", 1000, 3),
            ("always one model", 1, 3),
        ):

            def thousand(spread=spread):
                for model_id in islice(cycle(ids[:spread]), 1000):
                    server.http.post(
                        "/predict", json={"model": model_id, "rows": x[:1].tolist()}
                    ).raise_for_status()

            row(f"One row, {what}", f"{min(in_turn({'': thousand}, repeats).values()):.2f}")
