"""What is particular to the ONNX export."""

import json
import subprocess
import sys

import pytest

from tests.exports.documents import made_model, probes
from tests.exports.engines import Runtime


def test_inputs_outputs_and_metadata(client):
    model = made_model(client, {"age": [30.0], "city": ["Lyon"]}, [7, 8, 9])
    session = Runtime().session(client, model)
    assert [(t.name, t.type, t.shape) for t in session.get_inputs() + session.get_outputs()] == [
        ("age", "tensor(double)", ["N"]),
        ("city", "tensor(string)", ["N"]),
        ("probabilities", "tensor(double)", ["N", 3]),
    ]
    about = session.get_modelmeta().custom_metadata_map
    assert (about["model_id"], json.loads(about["classes"])) == (model["id"], [7, 8, 9])


def test_names_that_clash_are_changed(client):
    model = made_model(client, {name: [0.5] for name in ("value", "value_input", "a\0b", "a_b")})
    about = Runtime().session(client, model).get_modelmeta().custom_metadata_map
    assert json.loads(about["inputs"]) == {
        "value": "value_input_input",
        "value_input": "value_input",
        "a\0b": "a_b_input",
        "a_b": "a_b",
    }
    Runtime().check(client, model, probes(model))


@pytest.mark.parametrize("rows", [0, 1])
def test_smallest_batches(client, rows):
    model = made_model(client, {"x": [1.0, 2.0, 3.0], "c": ["a"]}, ["no", "yes"])
    assert Runtime().run(client, model, {"x": [1.0] * rows, "c": ["a"] * rows}).shape == (rows, 2)


def test_the_api_does_not_load_onnx():
    check = "import sys, service.api.exports; sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
