"""Drift from the counts that scoring leaves, with no row kept."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

from tests.client import TEXTBOOK, Client, as_body, mixed_table
from tests.servers import Server, eventually

ROWS = 60_000


def part(table, start, stop):
    return {name: column[start:stop] for name, column in table.items()}


def as_csv(table):
    body = as_body(table)
    lines = (",".join("" if c is None else str(c) for c in row) for row in body["rows"])
    return "\n".join([",".join(body["columns"]), *lines]).encode()


def test_two_replicas_give_the_drift_that_posting_the_same_rows_gives(tmp_path, postgres):
    url = postgres.new_database()
    servers = [Server(tmp_path / name, "--no-worker", database_url=url) for name in "ab"]
    table = mixed_table(ROWS, seed=1)
    del table["y"]
    table["age"] = np.where(np.arange(ROWS) % 9, table["age"], 999)
    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        list(pool.map(stack.enter_context, servers))
        one, other = clients = [Client(server.http) for server in servers]
        model = one.train(mixed_table(2000), name="m", n_estimators=20)
        one.http.put("/models/m/aliases/production", json={"version": 1})

        def score(row):
            client, rows = clients[row % 2], part(table, row, row + 1)
            if row % 3:
                return client.ok("/predict", rows, model="m")
            inputs = [
                {"name": name, "shape": [1], "data": [cell]}
                | {"datatype": "BYTES" if name == "city" else "FP64"}
                for name, cell in zip(rows, as_body(rows)["rows"][0], strict=True)
            ]
            return client.http.post(
                "/v2/models/m/infer", json={"inputs": inputs}
            ).raise_for_status()

        list(pool.map(score, range(200)))
        # This one goes to a helper, and reaches the store with no help from a request.
        other.send("/predict", as_csv(part(table, 200, ROWS - 50)), model="m").raise_for_status()
        eventually(lambda: one.http.get("/models/m/drift").json()["rows"] == ROWS - 50)
        # And these when the replica stops.
        other.ok("/predict", part(table, ROWS - 50, ROWS), model="m", explain=True)
        servers[1].process.terminate()
        assert servers[1].process.wait(60) == 0

        live = one.http.get("/models/m/drift?hours=1").json()
        assert live == one.ok("/models/m/drift", as_csv(table))
        assert (live["verdict"], live["features"][0]["feature"]) == ("significant", "age")
        gauges, labels = servers[0].metrics(), sorted(["m", "production", model["id"], "24"])
        assert gauges["stumpboost_drift_level", *labels] == 2
        assert gauges["stumpboost_drift_feature_psi", *labels] == live["features"][0]["psi"]


def test_few_rows_give_their_count_and_no_figures(client):
    model = client.train(TEXTBOOK, n_estimators=3)
    path = f"/models/{model['id']}/drift"
    assert client.http.get(path).json()["rows"] == 0
    client.predict(model, TEXTBOOK)
    client.ok(path, TEXTBOOK)
    found = eventually(lambda: (live := client.http.get(path).json())["rows"] and live)
    assert (found["rows"], found["verdict"], found["features"]) == (10, None, [])


def test_a_setting_turns_counting_off(tmp_path):
    with Server(tmp_path, "--no-worker", live_counts=False) as server:
        model = Client(server.http).train(TEXTBOOK, n_estimators=3)
        Client(server.http).predict(model, TEXTBOOK)
        server.process.terminate()
        server.process.wait(60)
        found = server.start().http.get(f"/models/{model['id']}/drift").json()
    assert found["rows"] == 0 and "STUMPBOOST_LIVE_COUNTS" in found["warnings"][0]
