"""Ten minutes of mixed load: memory must stay flat, and no request may fail."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks import synthetic
from benchmarks.measure import header, resident_mib, row, sampling
from tests.client import Client
from tests.servers import Server

SECONDS = 600


def run(scratch):
    x, y = synthetic.make(20_000, 30)
    small, large = (synthetic.as_csv(synthetic.as_table(x[:n], y[:n])) for n in (500, 20_000))
    with Server(scratch) as server:
        http, client = server.http, Client(server.http)
        client.train(large, name="m", n_estimators=200)

        def score():
            yield http.post("/predict", json={"model": "m", "rows": x[:1].tolist()})
            yield http.post(
                "/predict", json={"model": "m", "rows": x[:100].tolist(), "explain": True}
            )

        def inspect():
            for path in ("/predict?model=m", "/models/m/evaluate", "/models/m/drift"):
                yield from (http.post(path, content=body) for body in (small, large))
            for path in ("report", "shapes", "export?format=onnx"):
                yield http.get(f"/models/m/{path}")
            yield http.get("/metrics")

        def retrain():
            for body in (small, large):
                yield (
                    trained := client.send("/train", body, target="y", name="m", n_estimators=50)
                )
                version = trained.json()["version"]
                yield http.put("/models/m/aliases/production", json={"version": version})
                if version > 20:
                    yield http.delete(f"/models/m@{version - 20}")

        def repeat(calls, pause):
            statuses, end = Counter(), time.monotonic() + SECONDS
            while time.monotonic() < end:
                statuses.update(response.status_code for response in calls())
                time.sleep(pause)
            return statuses

        with (
            sampling(lambda: resident_mib(server.family()), 2) as memory,
            ThreadPoolExecutor() as pool,
        ):
            statuses = sum(pool.map(repeat, (score, inspect, retrain), (0.005, 1, 1)), Counter())
    fifth = len(memory) // 5
    peaks = [f"{max(memory[i * fifth : (i + 1) * fifth]):.0f}" for i in range(5)]
    header("Requests", "Failed", "Peak MiB of all processes, in each two minutes")
    row(
        f"{statuses.total():,}",
        sum(n for status, n in statuses.items() if status >= 400),
        ", ".join(peaks),
    )
