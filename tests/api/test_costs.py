"""One request must not hurt the others: what it may cost, and what happens when it is dropped."""

import gzip
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from tests.client import TEXTBOOK, Client
from tests.servers import Server, eventually

MIB = 1 << 20
LONG = b"x,note\n" + (b"4," + b"n" * 300 + b"\n") * 5_000


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("costs")
    limits = {"max_in_flight_bytes": 8 * MIB, "max_answer_bytes": 4 * MIB}
    server = Server(folder, "--no-worker", **limits)
    # Longer than the path of a Unix socket may be.
    (temporary := folder / ("t" * 120)).mkdir()
    server.env["TMPDIR"] = str(temporary)
    with server:
        Client(server.http).train(TEXTBOOK, name="m", n_estimators=3)
        yield server


def template(server):
    return psutil.Process(server.process.pid).children()[-1]


def helpers(server):
    return template(server).children()


def spools(server):
    """The nameless files that the server's processes hold open."""
    held = []
    for process in server.family():
        with suppress(OSError):
            links = Path(f"/proc/{process.pid}/fd").iterdir()
            held += [str(link.readlink()) for link in links]
    return [name for name in held if name.endswith("(deleted)")]


def begin(server, length, body):
    """A connection on which `body` has been sent as the first of `length` bytes."""
    connection = socket.create_connection(("127.0.0.1", server.http.base_url.port))
    head = f"POST /predict?model=m HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode() + body)
    return connection


def unix_sockets(server):
    """The API holds one for each helper, from the moment that it asks for it."""
    return len(psutil.Process(server.process.pid).net_connections("unix"))


def test_a_large_body_is_scored_whatever_the_temporary_folder_is_called(tight):
    assert len(Client(tight.http).ok("/predict", LONG, model="m")["predictions"]) == 5_000
    eventually(lambda: not spools(tight))


def test_scoring_loads_arrow_only_in_helpers_and_pandas_nowhere(tight):
    def has_loaded(process, library):
        return any(f"/{library}/" in part.path for part in process.memory_maps())

    options = {"model": "m", "keep": "x", "explain": True, "bad_rows": "mark"}
    for table in (LONG, b"x\n4\nbad\n", {"x": [4, None]}):
        for accept in ("application/json", "text/csv", "application/vnd.apache.parquet"):
            assert (
                Client(tight.http).send("/predict", table, {"Accept": accept}, **options).is_success
            )
    assert not has_loaded(psutil.Process(tight.process.pid), "pyarrow")
    assert {(has_loaded(h, "pyarrow"), has_loaded(h, "pandas")) for h in helpers(tight)} == {
        (True, False)
    }


def test_a_name_is_kept_once_and_lists_have_a_limit(tight):
    client, table = Client(tight.http), {"x": [1] * 2_500}
    answer = client.ok("/predict", table, model="m", keep=["x"] * 15_000)
    assert answer == client.ok("/predict", table, model="m", keep=["x"])
    assert "MAX_OPTION_ITEMS" in client.refused("/predict", table, model="m", keep=["x"] * 30_000)


def test_answers_are_bounded_in_bytes(tight):
    client = Client(tight.http)
    wordy = {"x": TEXTBOOK["x"], "y": [str(y) * 400 for y in TEXTBOOK["y"]]}
    model = client.train(wordy, n_estimators=3, categorical=["y"])["id"]
    assert "ANSWER_BYTES" in client.refused("/predict", {"x": [1] * 10_000}, 413, model=model)
    table = LONG + LONG[7:] * 2
    assert "ANSWER_BYTES" in client.refused("/predict", table, 413, model="m", keep="note")


def test_a_small_table_of_many_classes_is_a_job(tight):
    table = {"x": range(2_000), "z": range(0, 4_000, 2), "y": [f"c{i % 200}" for i in range(2_000)]}
    table |= {f"x{j}": [i * j % 97 for i in range(2_000)] for j in range(2, 10)}
    options = {"target": "y", "algorithm": "logitboost", "n_estimators": 500}
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(Client(tight.http).refused, "/train", table, 409, **options)
        (job,) = eventually(lambda: tight.http.get("/jobs").json()["items"])
        tight.http.delete(f"/jobs/{job['id']}")
        assert "cancelled" in waiting.result()


def test_bytes_in_flight_have_a_limit_that_small_requests_pass(tight):
    client = Client(tight.http)
    with ExitStack() as stalled:
        for _ in range(20):
            stalled.enter_context(begin(tight, 2 * MIB, LONG))
            if (answer := client.send("/predict", LONG, model="m")).status_code != 200:
                break
        assert (answer.status_code, "IN_FLIGHT" in answer.text) == (429, True)
        assert client.ok("/predict", {"x": [1]}, model="m")
    eventually(lambda: not spools(tight))
    assert client.ok("/predict", LONG, model="m")


def test_a_body_that_inflates_past_the_limit_is_refused(tight):
    bomb, headers = gzip.compress(b"0" * 9 * MIB), {"Content-Encoding": "gzip"}
    assert "IN_FLIGHT" in Client(tight.http).refused("/predict", bomb, 413, headers=headers)


def test_work_for_a_caller_who_left_is_dropped(tight):
    client = Client(tight.http)
    client.ok("/predict", LONG, model="m")
    eventually(lambda: not spools(tight))
    for helper in (stopped := helpers(tight)):
        helper.suspend()
    try:
        with begin(tight, len(LONG), LONG):
            eventually(lambda: spools(tight))
            assert client.ok("/predict", {"x": [4]}, model="m")
        # The helper is still stopped, so the request has not ended by being answered.
        eventually(lambda: not spools(tight))
    finally:
        for helper in stopped:
            helper.resume()
    assert client.ok("/predict", LONG, model="m")


def test_helpers_end_when_idle_and_leave_nothing_if_killed_as_they_start(tight):
    client, first = Client(tight.http), template(tight)
    eventually(lambda: not helpers(tight))
    first.suspend()
    with ThreadPoolExecutor(1) as pool:
        before = unix_sockets(tight)
        doomed = pool.submit(client.refused, "/predict", LONG, 503, model="m")
        eventually(lambda: unix_sockets(tight) > before)
        first.kill()
        assert "stopped" in doomed.result()
    eventually(lambda: not spools(tight))
    assert client.ok("/predict", LONG, model="m")


def test_a_model_in_use_is_scored_in_any_format_while_the_store_is_down(tmp_path, postgres):
    with Server(tmp_path, "--no-worker", database_url=postgres.new_database()) as server:
        client = Client(server.http)
        client.train(TEXTBOOK, name="m", n_estimators=3)
        (before,) = client.ok("/predict", {"x": [4]}, model="m")["predictions"]
        postgres.stop()
        try:
            for table in (LONG, LONG[:80_000].rpartition(b"\n")[0], gzip.compress(b"x\n4\n")):
                assert client.ok("/predict", table, model="m")["predictions"][-1] == before
        finally:
            postgres.start()
