"""Clocks, load and tables of results."""

import os
import re
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection

import numpy as np
import psutil

from tests.servers import Server

KEY = "benchmark"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    row(*cells)
    row(*["---"] * len(cells))


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turn(works, repeats=3):
    """The best seconds of each work. They take turns, so that a slow spell hits them all."""
    best = dict.fromkeys(works, float("inf"))
    for _ in range(repeats):
        for name, work in works.items():
            best[name] = min(best[name], seconds_of(work))
    return best


def against_fastest(work, seconds):
    """A row for `in_turn`'s result, whose first entry is ours."""
    (_, ours), *peers = seconds.items()
    shown = ", ".join(f"{name} {taken:.3g} s" for name, taken in peers)
    row(work, f"{ours:.3g} s", shown, f"{min(taken for _, taken in peers) / ours:.1f}x")


def serving(folder, **settings):
    """A server as it is deployed: with keys, logs and live counts on."""
    return Server(folder, key=KEY, api_keys=KEY, **settings)


def curl(server, path, file, accept="*/*", output=os.devnull):
    """Post a file as the body."""
    headers = ["-H", f"Authorization: Bearer {KEY}", "-H", f"Accept: {accept}"]
    command = ["curl", "-sS", "--fail", "--noproxy", "*", *headers, "-X", "POST", "-T", file]
    subprocess.run([*command, "-o", output, f"{server.url}/{path}"], check=True)


@dataclass
class Load:
    per_second: float
    p99_ms: float


def wrk(url, body, scratch, seconds=5, connections=8, content_type="application/json"):
    (scratch / "body").write_bytes(body)
    (scratch / "post.lua").write_text(
        f'wrk.method = "POST"\nwrk.body = io.open("{scratch}/body", "rb"):read("*a")\n'
    )
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--latency", "--timeout", "30s"]
    for line in (f"Content-Type: {content_type}", f"Authorization: Bearer {KEY}"):
        command += ["-H", line]
    out = subprocess.check_output([*command, "-s", scratch / "post.lua", url], text=True)
    assert "Non-2xx" not in out and "Socket errors" not in out, out
    p99, unit = re.search(r"99%\s+([\d.]+)(\w+)", out).groups()
    rate = float(re.search(r"Requests/sec:\s+([\d.]+)", out)[1])
    return Load(rate, float(p99) * {"us": 1e-3, "ms": 1, "s": 1e3}[unit])


def resident_mib(processes):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 2**20


def with_cpu_seconds(server, work):
    """The result of `work`, and the CPU time of all the server's processes meanwhile.

    Helpers come and go, so each is read every 20 ms for as long as it lives.
    """
    used = {}

    def read():
        for process in server.family():
            with suppress(psutil.NoSuchProcess):
                used[process.pid] = sum(process.cpu_times()[:2])
        return sum(used.values())

    before = read()
    with sampling(read, 0.02):
        result = work()
    return result, read() - before


def largest_mib(server):
    return max(resident_mib([process]) for process in server.family())


def latencies_during(server, body, work, callers=10, rate=500):
    """The milliseconds of each small prediction made while `work` runs. All must succeed.

    Latency runs from when each request was due, so a stall counts for all that it delays.
    httpx would take most of a core at this rate, and so measure itself.
    """

    def call(turn):
        delays, due = [], start + turn / rate
        with closing(HTTPConnection(server.http.base_url.netloc.decode())) as connection:
            while not (delays and heavy.done()):
                time.sleep(max(0, due - time.perf_counter()))
                connection.request("POST", "/predict", body, {"Authorization": f"Bearer {KEY}"})
                answer = connection.getresponse()
                assert answer.read() and answer.status == 200, answer.status
                delays.append(time.perf_counter() - due)
                due += callers / rate
        return delays

    server.http.post("/predict", content=body).raise_for_status()
    with ThreadPoolExecutor(callers + 1) as pool:
        heavy, start = pool.submit(work), time.perf_counter()
        delays = np.concatenate(list(pool.map(call, range(callers))))
        heavy.result()
    return delays * 1e3


@contextmanager
def sampling(measure, pause):
    """Yields a list that fills with `measure()` until the block ends."""
    samples, done = [], threading.Event()

    def loop():
        while not done.wait(pause):
            samples.append(measure())

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()
