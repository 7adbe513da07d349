"""Models made to measure, and rows that reach every slot of a model."""

import math
import uuid
from itertools import cycle, islice

import numpy as np

from tests.client import TEXTBOOK


def made_model(client, features, classes=None, size=1.0, date=False):
    """Import a model with a random step at each of the `features`' edges or categories."""
    rng = np.random.default_rng(0)
    outputs = len(classes) if classes and len(classes) > 2 else 1
    columns, stumps = [], []
    for name, keys in features.items():
        named = isinstance(keys[0], str)
        slots = len(keys) + (not named)
        column = {"name": name, "shares": [0.5 / slots] * slots, "missing_share": 0.5}
        kind = "category" if named else "date" if date else "number"
        columns.append(column | {"type": kind, "categories" if named else "edges": keys})
        for split in [{"categories": [key]} if named else {"threshold": key} for key in keys]:
            step = (rng.normal(size=outputs) * size).tolist()
            missing = "above" if rng.random() < 0.5 else "below"
            stumps.append({"feature": name, "missing": missing, "step": step, **split})
    template = client.train(TEXTBOOK, algorithm="logitboost", n_estimators=1)
    document = client.document(template) | {
        "id": uuid.uuid4().hex,
        "task": "classification" if classes else "regression",
        "classes": classes,
        "features": list(features),
        "feature_types": {column["name"]: column["type"] for column in columns},
        "columns": columns,
        "stumps": stumps,
        "n_stumps": len(stumps),
        "intercept": [0.25 * size] * outputs,
        "scale": 0.7,
        "diagnostics": None,
    }
    response = client.http.post("/models", json=document)
    assert response.status_code == 201, response.text
    return document


def probes(document):
    """Every threshold and one float to either side, every category, unseen ones and gaps."""
    cells = {}
    for column in document["columns"]:
        if column["type"] == "category":
            own = [*column["categories"], "never seen", "", None]
        else:
            edges = column["edges"]
            near = [math.nextafter(e, side) for e in edges for side in (-math.inf, math.inf)]
            own = [*edges, *near, 0.0, None]
        cells[column["name"]] = own
    rows, rng = max(map(len, cells.values())), np.random.default_rng(1)
    filled = {name: np.array(list(islice(cycle(own), rows)), object) for name, own in cells.items()}
    return {name: rng.permutation(own).tolist() for name, own in filled.items()}
