"""Models as training makes them, with each option that changes how they score."""

from datetime import datetime, timedelta
from functools import cache

import numpy as np

from tests.exports.engines import as_json

# The target, the options, and what the document must then have for the test to mean anything.
RECIPES = {
    "adaboost": ("two", {"threshold": 0.3}, {"threshold": 0.3}),
    "logitboost": ("three", {"algorithm": "logitboost"}, {}),
    "squared": ("amount", {"loss": "squared"}, {"non_negative": True}),
    "poisson": ("amount", {"task": "regression", "exposure": "years"}, {"loss": "poisson"}),
}


def _table(target, rows=700):
    """Weekends matter, as do the codes 0 and -9, and x together with the city."""
    rng = np.random.default_rng(0)
    at = [datetime(1968, 1, 1) + timedelta(hours=int(h)) for h in rng.integers(0, 30_000, rows)]
    x, city = rng.normal(size=rows).round(2), rng.choice(["Lyon", "Oslo", "Pune"], rows)
    code = rng.choice([-9, -1, 0, 1, 2], rows)
    signal = np.sign(x) * np.where(city == "Oslo", 1, -1) + np.isin(code, [0, -9])
    signal += 2 * np.array([moment.weekday() > 4 for moment in at]) + rng.normal(size=rows) / 4
    y = {
        "two": signal > 1,
        "three": np.digitize(signal, [0, 1.5]),
        "amount": np.maximum(signal, 0).round(3),
    }[target]
    return as_json({"at": at}) | {"x": x, "city": city, "code": code, "y": y}


@cache
def trained_model(client, recipe):
    target, options, expected = RECIPES[recipe]
    columns = _table(target)
    if "exposure" in options:
        columns["years"] = np.linspace(0.9, 1.1, len(columns["y"]))
    document = client.document(client.train(columns, special={"code": [0, -9]}, **options))
    at, _, _, code = document["columns"]
    assert document["pairs"]
    assert "weekday" in at["calendar"]
    assert code["special"] == [-9, 0]
    assert document.items() >= expected.items()
    return document
