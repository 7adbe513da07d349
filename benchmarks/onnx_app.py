"""The peer that a careful engineer writes by hand: FastAPI over ONNX Runtime."""

import os

import numpy as np
import onnxruntime
from fastapi import FastAPI
from fastapi.responses import Response
from orjson import dumps
from pydantic import BaseModel

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
options.log_severity_level = 3
session = onnxruntime.InferenceSession(os.environ["MODEL"], options)
app = FastAPI()


class Rows(BaseModel):
    rows: list[list[float]]


@app.post("/predict")
async def predict(body: Rows) -> Response:
    labels, chances = session.run(None, {"x": np.array(body.rows, np.float32)})
    predictions = [
        {"label": label, "probabilities": {"0": no, "1": yes}}
        for label, (no, yes) in zip(labels.tolist(), chances.tolist(), strict=True)
    ]
    return Response(dumps({"predictions": predictions}), media_type="application/json")
