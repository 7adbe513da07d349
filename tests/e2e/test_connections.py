"""Callers that send too much before the body, or fall silent."""

import socket
from contextlib import ExitStack, suppress

import pytest

from tests.client import TEXTBOOK, Client
from tests.servers import Server, eventually

HEAD = b"POST /predict?model=m HTTP/1.1\r\nHost: localhost\r\n"


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"stall_seconds": 1, "idle_seconds": 1, "max_connections": 20}
    with Server(tmp_path_factory.mktemp("strict"), "--no-worker", **limits) as server:
        Client(server.http).train(TEXTBOOK, name="m", n_estimators=3)
        yield server


def connect(server, sending=b""):
    connection = socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=30)
    with suppress(ConnectionError):
        connection.sendall(sending)
    return connection


def until_closed(connection):
    received = bytearray()
    with connection, suppress(ConnectionError):
        while piece := connection.recv(1 << 20):
            received += piece
    return bytes(received)


def test_a_long_head_is_refused_and_a_long_body_is_not(server):
    refusal = server.http.get("/health", headers={"X-Padding": "x" * 70_000})
    assert refusal.status_code == 431 and "MAX_HEADER_BYTES" in refusal.json()["detail"]
    assert server.http.request("GET", "/health", content=b"x" * 70_000).status_code == 200


@pytest.mark.parametrize("start", [HEAD, HEAD + b"Transfer-Encoding: chunked\r\n\r\n0\r\n"])
def test_a_header_or_trailer_that_never_ends_is_cut_off(server, start):
    with connect(server, start + b"X-Padding: ") as connection, pytest.raises(ConnectionError):
        connection.sendall(b"x" * 50_000_000)


def test_a_request_that_stalls_at_any_stage_is_ended(strict):
    stages = [b"", HEAD, HEAD + b"Content-Length: 2000000\r\n\r\n" + b"x" * 1_500_000]
    for connection in [connect(strict, sent) for sent in stages]:
        answer = until_closed(connection)
        assert answer.startswith(b"HTTP/1.1 408") and b"STUMPBOOST_STALL_SECONDS" in answer


def test_an_answer_that_is_not_read_is_dropped(strict):
    body = b"x\n" + b"4\n" * 200_000
    request = HEAD + b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
    with connect(strict, request) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        ours, api = connection.getsockname(), strict.family()[0]
        assert eventually(lambda: ours not in [tuple(c.raddr) for c in api.net_connections()])


def test_silent_connections_make_way_for_one_that_speaks(strict):
    with ExitStack() as stack:
        silent = [stack.enter_context(connect(strict)) for _ in range(60)]
        speaking = b"GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
        assert until_closed(connect(strict, speaking)).startswith(b"HTTP/1.1 200")
        assert b"STUMPBOOST_MAX_CONNECTIONS" in until_closed(silent[0])
