"""What every ordinary client sends: encodings, forms, Accept, and options in several places."""

import gzip
import json
import zlib
from contextlib import suppress

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import InvalidInputError
from service.formats.form import Form
from service.runtime.spool import Collector
from tests.client import TEXTBOOK

ROWS = b"x\n0\n4\n"
ARROW = "application/vnd.apache.arrow"


@pytest.fixture(scope="module")
def model(client):
    return client.train(TEXTBOOK, name="Requests", n_estimators=3)["id"]


def labels(response):
    assert response.status_code == 200, response.text
    return [prediction["label"] for prediction in response.json()["predictions"]]


def as_form(model, file=ROWS):
    request = httpx.Request("POST", "/", data={"model": model}, files={"file": ("t.csv", file)})
    return request.read(), request.headers["content-type"]


def in_two_members(data):
    return gzip.compress(data[:20]) + gzip.compress(data[20:])


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [
        ("gzip", gzip.compress),
        ("GZIP", in_two_members),
        ("deflate", zlib.compress),
        ("utf-8", bytes),
    ],
)
def test_compressed_bodies_and_forms_are_read(client, model, encoding, compress):
    plain = json.dumps({"model": model, "rows": [[0], [4]]}).encode(), "application/json"
    for body, content_type in (plain, as_form(model)):
        headers = {"Content-Encoding": encoding, "Content-Type": content_type}
        assert labels(client.http.post("/predict", content=compress(body), headers=headers)) == [
            1,
            -1,
        ]


def test_a_long_compressed_form_arrives_whole(client, model):
    body, content_type = as_form(model, b"x,note\n" + (b"4," + b"n" * 300 + b"\n") * 12_000)
    headers = {"Content-Encoding": "gzip", "Content-Type": content_type}
    answer = client.http.post("/predict", content=gzip.compress(body), headers=headers)
    assert labels(answer) == [-1] * 12_000


@pytest.mark.parametrize(
    ("encoding", "body", "cause"),
    [
        ("gzip", gzip.compress(ROWS)[:-4], "cut short"),
        ("deflate", ROWS, "damaged"),
        ("br", ROWS, "gzip"),
    ],
)
def test_an_encoding_that_cannot_be_undone_is_named(client, model, encoding, body, cause):
    headers = {"Content-Encoding": encoding}
    assert cause in client.refused("/predict", body, headers=headers, model=model)


def test_a_content_type_in_capitals(client, model):
    body, content_type = as_form(model)
    shouted = content_type.replace("multipart/form-data; boundary", "Multipart/Form-Data; Boundary")
    answer = client.http.post("/predict", content=body, headers={"Content-Type": shouted})
    assert labels(answer) == [1, -1]


def test_a_form_needs_one_whole_file(client, model):
    def refusal(**parts):
        return client.http.post("/predict", **parts).json()["detail"]

    body, content_type = as_form(model)
    assert "cut short" in refusal(content=body[:-9], headers={"Content-Type": content_type})
    assert "no file" in refusal(files={"model": (None, model)})
    assert "more than one" in refusal(files=[("a", ("a.csv", ROWS)), ("b", ("b.csv", ROWS))])


@given(
    st.binary(min_size=1, max_size=200),
    st.integers(1, 40),
    st.integers(0, 400),
    st.binary(max_size=3),
)
def test_a_form_is_read_in_pieces_of_any_size_or_refused(file, step, at, noise):
    def read(body):
        fields = []
        form = Form(content_type.encode(), Collector(), fields)
        for start in range(0, len(body), step):
            form.add(body[start : start + step])
        return form.body(), fields

    body, content_type = as_form("m", file)
    assert read(body) == (file, [("model", "m")])
    with suppress(InvalidInputError):
        read(body[:at] + noise + body[at + 2 :])


@pytest.mark.parametrize(
    ("accept", "chosen"),
    [
        ("*/*", "application/json"),
        ("text/*", "text/csv"),
        ("*/*, TEXT/CSV", "text/csv"),
        ("text/csv;q=0.5, */*", "application/json"),
        ("text/csv; charset=utf-8; q=0.5, application/json;q=0.4", "text/csv"),
        ("application/json;q=0, */*", "text/csv"),
        ("text/html, image/gif, *; q=.2, */*; q=.2", "application/json"),
        ("image/png", "application/json"),
        (f"{ARROW}.stream, application/json", f"{ARROW}.stream"),
    ],
)
def test_accept_picks_the_format(client, model, accept, chosen):
    answer = client.send("/predict", ROWS, {"Accept": accept}, model=model)
    assert answer.headers["content-type"].partition(";")[0] == chosen


def test_an_option_given_twice_must_mean_the_same(client, model):
    def send(query, **options):
        return client.http.post(f"/predict?{query}", json={"rows": [[0]], **options})

    assert "given twice" in send("model=Requests", model="requests").text
    assert "given twice" in send("threshold=0.5&threshold=0.6", model=model).text
    assert labels(send("threshold=0.50&threshold=.5", model=model, threshold=0.5)) == [1]
    assert labels(send("explain=1&keep=x", model=model, explain=True, keep="x")) == [1]


def test_a_hint_is_given_only_for_a_close_option(client):
    assert "did you mean 'threshold'" in client.refused("/predict", ROWS, treshold=1)
    assert "did you mean" not in client.refused("/train", ROWS, target="x", offset=1)


def test_nested_options_are_json_in_a_query_or_a_form(client):
    def train(**options):
        table = "age,debt,y\n" + "".join(f"{i % 70},{i % 9},{i % 70 > 30}\n" for i in range(200))
        data = {"target": "y", "n_estimators": "5", "algorithm": "logitboost", **options}
        return client.http.post("/train", data=data, files={"file": ("t.csv", table)})

    recorded = client.document(train(cuts='{"age": [25, 30.5]}', pairs="0").json())["recipe"]
    assert (recorded["cuts"], recorded["pairs"]) == ({"age": [25, 30.5]}, 0)
    assert "should be JSON" in train(special="{age: [999]}").text
    assert "at least 2 items" in train(pairs='[["age"]]').text
    assert "greater than or equal to 0" in train(pairs="-1").text
