"""What is particular to the ONNX export."""

import json
import subprocess
import sys

import pytest

from tests.exports.documents import made_model, model_of_everything, probes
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
    model = model_of_everything(client, ["no", "yes"], threshold=0.2)
    columns = {name: cells[:rows] for name, cells in probes(model).items()}
    assert [found.shape for found in Runtime().run(client, model, columns)] == [(rows, 2), (rows,)]


@pytest.mark.parametrize(
    ("classes", "kind"),
    [([False, True], "bool"), ([-1, 2**62], "int64"), ([1, 2.5], "double"), (["é", "b"], "string")],
)
def test_a_threshold_adds_the_label(client, classes, kind):
    model = made_model(client, {"x": list(map(float, range(20)))}, classes, threshold=0.4)
    session = Runtime().session(client, model)
    outputs = [(output.name, output.type) for output in session.get_outputs()]
    assert outputs == [("probabilities", "tensor(double)"), ("label", f"tensor({kind})")]
    assert session.get_modelmeta().custom_metadata_map["threshold"] == "0.4"
    Runtime().check(client, model, probes(model))


def test_exposure_is_the_last_input(client):
    model = made_model(client, {"x": [1.0]}, loss="poisson", exposure="years")
    session = Runtime().session(client, model)
    assert [tensor.name for tensor in session.get_inputs()] == ["x", "years"]
    assert json.loads(session.get_modelmeta().custom_metadata_map["exposure"]) == "years"


def test_the_api_does_not_load_onnx():
    check = "import sys, service.api.exports; sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
