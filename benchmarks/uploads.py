"""Large files: reading them, training on them, and what that does to memory and to scoring."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import orjson
import pandas as pd

from benchmarks import peers, synthetic
from benchmarks.measure import KEY, against_fastest, header, in_turn, resident_mib, row, sampling
from service.columns.dataset import prepare, wanted_for_training
from service.formats.reader import open_file
from service.options.training import TrainOptions
from service.runtime.spool import collect
from service.settings import Settings
from tests.client import TEXTBOOK, Client
from tests.servers import Server


def run(scratch):
    files = {}
    for shape in ((100_000, 30), (1_000_000, 28), (1_000_000, 30), (600, 5_000), (6_000, 5_000)):
        files[shape] = scratch / "{}x{}.csv".format(*shape)
        files[shape].write_bytes(synthetic.as_csv(synthetic.as_table(*synthetic.make(*shape))))
    large, medium = files[1_000_000, 30], files.pop((1_000_000, 28))

    header("Work", "stumpboost", "Peer", "Ratio", "Target")
    spool = collect([large.read_bytes()])
    seconds = in_turn({"": lambda: read_and_type(spool), "pandas": lambda: pd.read_csv(large)}, 5)
    against_fastest("Reading and typing a CSV of 1,000,000 x 30", seconds, "1x")
    with serving(scratch / "race") as server:
        works = {
            "": lambda: upload(server, medium),
            "pandas + LightGBM": lambda: in_process(medium),
        }
        against_fastest("CSV of 1,000,000 x 28 to a stored model, 200 rounds", in_turn(works), "2x")

    print()
    header("CSV", "File", "Upload to model", "Peak memory, all processes", "Of which at rest")
    for shape, file in files.items():
        with serving(scratch / file.stem) as server:
            upload(server, files[100_000, 30])
            rest, family = resident_mib(server.family()), server.family()
            with sampling(lambda family=family: resident_mib(family), 0.02) as memory:
                (taken,) = in_turn({"": lambda file=file: upload(server, file)}, 1).values()
        size = file.stat().st_size / 2**20
        row(
            "{:,} x {:,}".format(*shape),
            f"{size:.0f} MiB",
            f"{taken:.2f} s",
            f"{max(memory):.0f} MiB ({max(memory) / size:.1f}x)",
            f"{rest:.0f} MiB",
        )

    print()
    header("Latency", "Measured", "Target")
    with serving(scratch / "latency") as server:
        (taken,) = in_turn(
            {"": lambda: Client(server.http).train(TEXTBOOK, n_estimators=3)}, 1
        ).values()
        row("The textbook `/train`, as a server's first request", f"{taken * 1e3:.0f} ms", "50 ms")
        upload(server, files[100_000, 30])
        for what, path in (
            ("uploaded and trained", "train?target=y&n_estimators=200"),
            ("scored", "predict?model=m"),
        ):
            p99 = p99_during(
                server, lambda path=path: curl(server, path, "--data-binary", f"@{large}")
            )
            row(f"One row at 500/s, p99, while 1,000,000 x 30 is {what}", f"{p99:.1f} ms", "20 ms")


def serving(folder):
    return Server(folder, key=KEY, api_keys=KEY)


def read_and_type(file):
    options, settings = TrainOptions(target="y"), Settings()
    table = open_file(file, settings).table(wanted_for_training(options, settings))
    prepare(table, options, settings, [])


def in_process(file):
    frame = pd.read_csv(file)
    peers.train_lightgbm(frame, frame.pop("y"), 200)


def curl(server, path, *arguments):
    command = ["curl", "-sS", "--fail-with-body", "-H", f"Authorization: Bearer {KEY}", *arguments]
    subprocess.run([*command, f"{server.url}/{path}"], check=True, stdout=subprocess.DEVNULL)


def upload(server, file):
    curl(
        server,
        "train",
        "-F",
        f"file=@{file}",
        "-F",
        "target=y",
        "-F",
        "n_estimators=200",
        "-F",
        "name=m",
    )


def p99_during(server, work, callers=10, rate=500):
    """Latency runs from when each request was due, so a stall counts for all that it delays.

    httpx would take most of a core at this rate, and so measure itself.
    """
    body = orjson.dumps({"model": "m@1", "rows": [[0.5] * 30]})

    def call(turn):
        delays, due = [], start + turn / rate
        with closing(HTTPConnection(server.http.base_url.netloc.decode())) as connection:
            while not heavy.done():
                time.sleep(max(0, due - time.perf_counter()))
                connection.request("POST", "/predict", body, {"Authorization": f"Bearer {KEY}"})
                answer = connection.getresponse()
                assert answer.read() and answer.status == 200
                delays.append(time.perf_counter() - due)
                due += callers / rate
        return delays

    server.http.post("/predict", content=body).raise_for_status()
    with ThreadPoolExecutor(callers + 1) as pool:
        heavy, start = pool.submit(work), time.perf_counter()
        delays = np.concatenate(list(pool.map(call, range(callers))))
        heavy.result()
    return np.quantile(delays, 0.99) * 1e3
