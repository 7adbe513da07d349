"""Scoring over HTTP under wrk, one process against one."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
import orjson

from benchmarks import paired, peers, synthetic
from benchmarks.measure import header, row, serving, wrk
from tests.client import Client
from tests.servers import eventually, free_port

SECONDS, REPEATS = 2, 3


@contextmanager
def onnx_server(scratch, booster):
    """Yields its URL."""

    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(url, trust_env=False)

    (scratch / "model.onnx").write_bytes(peers.to_onnx(booster))
    port = free_port()
    url, env = f"http://127.0.0.1:{port}", os.environ | {"MODEL": str(scratch / "model.onnx")}
    command = [sys.executable, "-m", "uvicorn", "benchmarks.onnx_app:app", f"--port={port}"]
    with subprocess.Popen([*command, "--log-level=warning"], env=env) as process:
        try:
            eventually(answers)
            yield url
        finally:
            process.kill()


def compare(work, scratch, *sides):
    """Each side is a URL, a body and its type. They take turns, and the best run of each counts."""
    runs = [
        [wrk(url, body, scratch, SECONDS, content_type=kind) for url, body, kind in sides]
        for _ in range(REPEATS)
    ]
    loads = [max(side, key=lambda load: load.per_second) for side in zip(*runs, strict=True)]
    shown = [f"{load.per_second:,.0f}/s, p99 {load.p99_ms:.1f} ms" for load in loads]
    row(work, *shown, f"{loads[0].per_second / loads[1].per_second:.2f}x")


def as_json(url, rows, **options):
    return f"{url}/predict", orjson.dumps(options | {"rows": rows.tolist()}), "application/json"


def run(scratch):
    x, y = paired.make(100_000)
    wide, labels = synthetic.make(300, 5_000)
    batches = {"One row": x[:1], "1,000 rows": x[:1000]}
    with serving(scratch) as server:
        paired.train_ours(server, x, y)
        ours = {work: as_json(server.url, rows, model="m") for work, rows in batches.items()}

        peer = "FastAPI + ONNX Runtime, LightGBM's 200 trees of 31 leaves"
        header("28 features", "stumpboost, 20 pairs", peer, "Ratio")
        with onnx_server(scratch, paired.train_trees(x, y)) as url:
            for work, rows in batches.items():
                compare(work, scratch, ours[work], as_json(url, rows))

        print()
        header("Live counts", "On", "Off", "Ratio")
        with serving(scratch, live_counts=False) as uncounted:
            for work, rows in batches.items():
                compare(work, scratch, ours[work], as_json(uncounted.url, rows, model="m"))

        print()
        header("One row", "As JSON, with its names", "As CSV", "Ratio")
        for count in (30, 5_000):
            table = synthetic.as_table(wide[:, :count], labels)
            model = Client(server.http).train(synthetic.as_csv(table), n_estimators=50)["id"]
            url, first = f"{server.url}/predict?model={model}", table.drop_columns("y").slice(0, 1)
            as_object = url, orjson.dumps(first.to_pylist()), "application/json"
            compare(
                f"{count:,} columns", scratch, as_object, (url, synthetic.as_csv(first), "text/csv")
            )
