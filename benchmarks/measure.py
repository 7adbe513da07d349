"""Clocks, load and tables of results."""

import re
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

KEY = "benchmark"
ARROW = "application/vnd.apache.arrow.stream"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    row(*cells)
    row(*["---"] * len(cells))


def in_turn(works, repeats=3):
    """The best seconds of each work. They take turns, so that a slow spell hits them all."""
    best = dict.fromkeys(works, float("inf"))
    for _ in range(repeats):
        for name, work in works.items():
            start = time.perf_counter()
            work()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def against_fastest(work, seconds, target):
    """A row for `in_turn`'s result, whose first entry is ours."""
    (_, ours), *peers = seconds.items()
    shown = ", ".join(f"{name} {taken:.3g} s" for name, taken in peers)
    row(work, f"{ours:.3g} s", shown, f"{min(taken for _, taken in peers) / ours:.1f}x", target)


@dataclass
class Load:
    per_second: float
    p99_ms: float


def wrk(url, body, scratch, seconds=5, connections=8, accept="*/*"):
    (scratch / "body").write_bytes(body)
    (scratch / "post.lua").write_text(
        f'wrk.method = "POST"\nwrk.body = io.open("{scratch}/body", "rb"):read("*a")\n'
    )
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--latency", "--timeout", "30s"]
    for line in (
        "Content-Type: application/json",
        f"Authorization: Bearer {KEY}",
        f"Accept: {accept}",
    ):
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


def cpu_seconds(server):
    return sum(sum(process.cpu_times()[:2]) for process in server.family())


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
