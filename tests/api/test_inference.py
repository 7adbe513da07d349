"""The Open Inference Protocol, through Triton's own client."""

import numpy as np
import pytest
import tritonclient.http as triton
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


def test_one_tensor_of_all_features(client, remote):
    table = mixed_table(task="amount")
    model = client.train(table, task="regression", ignore=["city"])
    rows = np.column_stack([table["age"], table["debt"]])
    result = remote.infer(model["id"], [tensor("rows", rows)], request_compression_algorithm="gzip")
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
        for name in ("treshold", "priority")
    )
    assert "did you mean 'threshold'" in typo.json()["error"]
    assert foreign.status_code == 200
