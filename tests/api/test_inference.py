"""The Open Inference Protocol, through Triton's own client."""

import numpy as np
import orjson
import pytest
import tritonclient.http as triton
from hypothesis import given, settings
from hypothesis import strategies as st
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.client import TEXTBOOK, mixed_table


@pytest.fixture
def remote(server):
    with triton.InferenceServerClient(server.url.removeprefix("http://")) as connected:
        yield connected


def tensor(name, values, binary=True):
    values = values.astype(object) if values.dtype.kind == "U" else values
    described = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return described.set_data_from_numpy(values, binary)


@pytest.mark.parametrize("binary", [True, False])
def test_a_tensor_for_each_feature(client, remote, binary):
    table = mixed_table(task="three")
    model = client.train(table, name="tensors", n_estimators=20)
    inputs = [tensor(name, table[name], binary) for name in reversed(model["features"])]
    outputs = (
        None
        if binary
        else [triton.InferRequestedOutput(n, False) for n in ("label", "probabilities")]
    )
    result = remote.infer("tensors", inputs, str(model["version"]), outputs)
    expected = client.predict(model, table)
    assert result.as_numpy("label").astype(str).tolist() == [p["label"] for p in expected]
    assert result.as_numpy("probabilities").tolist() == [
        list(p["probabilities"].values()) for p in expected
    ]


@pytest.mark.parametrize("compression", ["gzip", "deflate"])
def test_one_tensor_of_all_features(client, remote, compression):
    table = mixed_table(task="amount")
    model = client.train(table, task="regression", ignore=["city"])
    rows = np.column_stack([table["age"], table["debt"]])
    result = remote.infer(
        model["id"], [tensor("rows", rows)], request_compression_algorithm=compression
    )
    assert result.as_numpy("value").tolist() == client.scores(model, table)
    with pytest.raises(InferenceServerException, match=r"\[rows, 2\]"):
        remote.infer(model["id"], [tensor("rows", np.zeros((2, 3)))])


def test_health_and_metadata(client, remote):
    model = client.train(TEXTBOOK, n_estimators=3)
    assert (
        remote.is_server_live() and remote.is_server_ready() and remote.is_model_ready(model["id"])
    )
    assert not remote.is_model_ready("absent")
    assert remote.get_model_metadata(model["id"])["inputs"] == [
        {"name": "x", "datatype": "FP64", "shape": [-1]}
    ]
    assert client.http.get("/v2/health/live").json() == {"live": True}


def test_plain_json_as_kserve_sends_it(client):
    model = client.train(TEXTBOOK, n_estimators=3)
    inputs = [{"name": "input-0", "datatype": "INT32", "shape": [2, 1], "data": [[0], [4]]}]
    request = {"id": "r1", "model_name": model["id"], "inputs": inputs}
    answer = client.http.post(f"/v2/models/{model['id']}/infer", json=request).json()
    assert (answer["id"], answer["outputs"][0]["data"]) == ("r1", [1, -1])
    assert answer["model_name"] == model["id"]


def test_a_misspelt_parameter_is_refused_but_a_foreign_one_is_not(client):
    path = f"/v2/models/{client.train(TEXTBOOK, n_estimators=3)['id']}/infer"
    inputs = [{"name": "x", "datatype": "FP64", "shape": [1], "data": [0]}]
    typo, foreign = (
        client.http.post(path, json={"inputs": inputs, "parameters": {name: 0.9}})
        for name in ("treshold", "district")
    )
    assert "did you mean 'threshold'" in typo.json()["error"]
    assert foreign.status_code == 200


def test_a_tensor_named_after_one_feature_is_never_the_whole_row(client):
    def error(model, name, shape):
        inputs = [{"name": name, "datatype": "FP64", "shape": shape, "data": [1] * shape[-1]}]
        answer = client.http.post(f"/v2/models/{model['id']}/infer", json={"inputs": inputs})
        assert answer.status_code == 400
        return answer.json()["error"]

    two = client.train(mixed_table(), ignore=["city"], n_estimators=3)
    assert "[rows, 2]" in error(two, "age", [1, 2])
    one = client.train(mixed_table(), features=["age"], n_estimators=3)
    assert all("'age'" in error(one, "debt", shape) for shape in ([1], [1, 1]))


def test_metadata_lists_every_version(client, remote):
    for _ in range(3):
        client.train(TEXTBOOK, name="versioned", n_estimators=3)
    client.http.delete("/models/versioned@2")
    assert remote.get_model_metadata("versioned", "1")["versions"] == ["1", "3"]


CELLS = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text(max_size=3)
SIZES = st.sampled_from([0, 1, 1, 2, 2, 4, -1, 2**39, 2**62])
TENSORS = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["rows", "age", "city"]),
        "datatype": st.sampled_from(["FP64", "FP16", "INT8", "UINT64", "BOOL", "BYTES", "BF16"]),
        "shape": st.lists(SIZES, min_size=1, max_size=2),
    },
    optional={
        "data": st.lists(CELLS | st.lists(CELLS | st.just({}), max_size=2), max_size=4),
        "parameters": st.fixed_dictionaries({"binary_data_size": SIZES | st.integers(0, 16)}),
    },
)


@pytest.fixture(scope="module")
def infer_path(client):
    return f"/v2/models/{client.train(mixed_table(), ignore=['debt'], n_estimators=3)['id']}/infer"


@settings(max_examples=300)
@given(st.lists(TENSORS, min_size=1, max_size=2), st.binary(max_size=24), st.integers(-1, 1))
def test_any_tensors_are_scored_or_refused(client, infer_path, inputs, tail, slip):
    head = orjson.dumps({"inputs": inputs})
    length = {"Inference-Header-Content-Length": str(len(head) + (slip if tail == b"" else 0))}
    answer = client.http.post(infer_path, content=head + tail, headers=length)
    assert answer.status_code in (200, 400), answer.text
    if answer.is_success:
        assert answer.json()["outputs"][0]["shape"] == inputs[0]["shape"][:1]
