"""Each route with one thing at a time made 10 and 100 times larger.

Time should grow no faster than the input, and the event loop should never be held for long. Both
are processor time, so the figures hold on a busy machine.
"""

from contextlib import suppress

import orjson
import psutil

from benchmarks.measure import header, row, serving
from tests.client import as_body

USUAL = {"rows": 300, "columns": 4, "classes": 2, "categories": 5, "cell": 5, "name": 5, "items": 1}
SMALLEST = USUAL | {"columns": 20, "categories": 100, "cell": 400, "name": 9, "items": 150}
SHOWN_MS = 50


def make(rows, columns, classes, categories, cell, name, items):
    """A table, and the options of each route that repeat a name."""
    rows = max(rows, 2 * categories)
    table = {f"{j:x>{name}}": [i * (j + 1) % 101 for i in range(rows)] for j in range(columns)}
    table["kind"] = [f"{i % categories:k>{cell}}" for i in range(rows)]
    first = next(iter(table))
    table["y"] = [
        f"{(value + i % 3) * classes // 104:c>{name}}" for i, value in enumerate(table[first])
    ]
    training = {"features": [*table][:-1] + [first] * items, "categorical": ["kind"] * items}
    return table, training, {"keep": ["kind"] * items}


def calls(table, training, scoring):
    def as_json(**options):
        return orjson.dumps(as_body(table) | options)

    lines = [table, *zip(*table.values(), strict=True)]
    csv = "\n".join(",".join(map(str, line)) for line in lines).encode()
    tensors = [
        {"name": name, "datatype": "BYTES", "shape": [len(cells)], "data": list(map(str, cells))}
        for name, cells in table.items()
    ]
    yield "/train", as_json(target="y", name="m", n_estimators=20, **training)
    yield "/predict", as_json(model="m", **scoring)
    yield "/predict?explain=true", as_json(model="m")
    yield "/predict?model=m", csv
    yield "/v2/models/m/infer", orjson.dumps({"inputs": tensors})
    for path in ("evaluate", "drift", "plots/boundary"):
        yield f"/models/m/{path}", csv
    exports = (f"/export?format={form}" for form in ("onnx", "sql&table=t", "scorecard"))
    for path in ("", "/shapes", "/report", "/drift?hours=1", "/plots/shape", *exports):
        yield f"/models/m{path}", None
    yield from (("/models?limit=1", None), ("/v2/models/m", None))


def measure(server, path, body):
    """The status, and the milliseconds of processor time: in all, and on the event loop."""
    api = psutil.Process(server.process.pid)

    def clocks():
        used = {}
        for process in server.family():
            with suppress(psutil.NoSuchProcess):
                used[process.pid] = sum(process.cpu_times()[:2])
        return used, sum(api.threads()[0][1:])

    before, loop_before = clocks()
    status = server.http.request("POST" if body else "GET", path, content=body).status_code
    after, loop_after = clocks()
    total = sum(seconds - before.get(pid, 0) for pid, seconds in after.items())
    return status, total * 1e3, (loop_after - loop_before) * 1e3


def run(scratch):
    header("Larger", "Route", "ms at 1x", "10x", "100x", "Most on the event loop")
    with serving(scratch) as server:
        for thing, smallest in SMALLEST.items():
            found = {}
            for times in (1, 10, 100):
                for path, body in calls(*make(**USUAL | {thing: smallest * times})):
                    found.setdefault(path, []).append(measure(server, path, body))
            for path, runs in found.items():
                shown = [f"{ms:,.0f}" + f" ({status})" * (status > 299) for status, ms, _ in runs]
                if runs[-1][1] > SHOWN_MS:
                    row(thing, f"`{path}`", *shown, f"{max(loop for *_, loop in runs):.0f}")
