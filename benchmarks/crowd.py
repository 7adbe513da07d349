"""One-row scoring while every kind of costly request arrives at once, with 2 GiB a process."""

import gzip
import io
import multiprocessing
import resource
import socket
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

import httpx
import numpy as np
import openpyxl
import orjson
import pyarrow as pa
import pyarrow.parquet

from benchmarks import synthetic
from benchmarks.measure import KEY, header, largest_mib, latencies_during, row, sampling, serving
from tests.client import Client, as_body

CAP_BYTES = 2 << 30
HOLD_SECONDS = 10
PREDICT = "/predict?model=m"
TABLE = {"x": range(40), "kind": ["a", "b"] * 20, "y": ["no"] * 20 + ["yes"] * 20}


def costly_requests():
    """By description: a path and a body."""

    def as_json(table, **options):
        return orjson.dumps(as_body(table) | options)

    rows = {"x": [1] * 25_000, "kind": ["a"] * 25_000}
    yield "`keep` one name 30,000 times", PREDICT, as_json(rows, keep=["x"] * 30_000)
    yield "`keep` one name 15,000 times", PREDICT, as_json(rows, keep=["x"] * 15_000)
    accents = {"x": [1], "kind": ["a" + "\u0301\u0316" * 60_000]}
    yield "A cell of 120,000 accents", PREDICT, as_json(accents)
    wordy = TABLE | {"y": [label * 10_000 for label in TABLE["y"]]}
    yield "A label of 20,000 characters", "/train?target=y", as_json(wordy)
    classes = synthetic.as_csv(synthetic.as_table(*synthetic.make(2_000, 6, classes=200)))
    options = "target=y&task=classification&algorithm=logitboost&n_estimators=500"
    yield "200 classes, 500 rounds", f"/train?{options}", classes

    zeros, sink = np.zeros(4_000_000, np.int8), io.BytesIO()
    kind, unused = (pa.DictionaryArray.from_arrays(zeros, [text]) for text in ("a", "u" * 1000))
    table = pa.table({"x": zeros, "kind": kind, "unused": unused})
    pyarrow.parquet.write_table(table, sink, store_schema=False)
    yield "Parquet with an unused column of 4 GB", PREDICT, sink.getvalue()
    book, sink = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["x", "kind"])
    book.active.append([1, "a"])
    book.active["CQ1000000"] = "stray"
    book.save(sink)
    yield "A workbook with a cell at CQ1000000", PREDICT, sink.getvalue()
    yield "gzip of 30,000,000 `{}`", PREDICT, gzip.compress(b"[" + b"{}," * 30_000_000 + b"{}]")


def rude_connections():
    """By description: how many connections, what each sends, and whether it then stays."""
    post = f"POST {PREDICT} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {KEY}\r\n".encode()
    table = b"x,kind\n" + b"1,a\n" * 2_000_000
    headers = b"GET /health HTTP/1.1\r\n" + (b"X-Pad: " + b"p" * 993 + b"\r\n") * 300_000
    yield "300 MB of headers", 1, headers, True
    yield "Silent connections", 1_050, b"", True
    yield (
        "Bodies that stall",
        600,
        post + b"Content-Length: 1000000\r\n\r\n" + table[:900_000],
        True,
    )
    whole = post + b"Content-Length: %d\r\n\r\n" % len(table) + table
    yield "Callers who leave a large batch", 10, whole, False


def crowd(port, requests, connections):
    """Send everything at once, and return each outcome."""

    def post(path, body):
        url, key = f"http://127.0.0.1:{port}{path}", {"Authorization": f"Bearer {KEY}"}
        start = time.perf_counter()
        with (
            suppress(httpx.ReadTimeout),
            httpx.Client(verify=False, trust_env=False) as http,
            http.stream("POST", url, content=body, headers=key, timeout=30) as answer,
        ):
            return f"{answer.status_code} after {time.perf_counter() - start:.1f} s"
        return "Still running after 30 s"

    def connect(count, data, stay):
        with ExitStack() as held:
            for _ in range(count):
                connection = held.enter_context(socket.create_connection(("127.0.0.1", port)))
                with suppress(ConnectionError):
                    connection.sendall(data)
                if not stay:
                    time.sleep(0.1)
                    connection.close()
            time.sleep(HOLD_SECONDS)
        return f"{count:,} connection(s)"

    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    with ThreadPoolExecutor(len(requests) + len(connections)) as pool:
        outcomes = {name: pool.submit(post, *rest) for name, *rest in requests}
        outcomes |= {name: pool.submit(connect, *rest) for name, *rest in connections}
    return {name: outcome.result() for name, outcome in outcomes.items()}


INPUTS = []


def prepare():
    INPUTS.extend([list(costly_requests()), list(rude_connections())])


def send(port):
    return crowd(port, *INPUTS)


def run(scratch):
    # The crowd has a process of its own, so that it does not hold up the clock.
    spawn = multiprocessing.get_context("spawn")
    with serving(scratch) as server, ProcessPoolExecutor(1, spawn) as sender:
        for process in server.family():
            process.rlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
        Client(server.http).train(TABLE, name="m", n_estimators=5)
        sender.submit(prepare).result()
        body, outcomes = orjson.dumps({"model": "m", "rows": [[3, "a"]]}), {}

        def work():
            outcomes.update(sender.submit(send, server.http.base_url.port).result())

        with sampling(partial(largest_mib, server), 0.25) as memory:
            delays = latencies_during(server, body, work, rate=200)
    header("At once", "Outcome")
    for outcome in outcomes.items():
        row(*outcome)
    print()
    header("One-row requests meanwhile, none failed", "p99", "Slowest", "Largest process")
    milliseconds = (f"{figure:.1f} ms" for figure in (np.quantile(delays, 0.99), delays.max()))
    row(f"{len(delays):,}", *milliseconds, f"{max(memory):,.0f} MiB")
