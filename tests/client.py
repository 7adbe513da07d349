"""Shorthand for the calls that most tests make."""

from pathlib import Path

import numpy as np

PENGUINS = Path(__file__).parents[1] / "examples" / "penguins.csv"
TEXTBOOK = {"x": list(range(10)), "y": [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]}


def as_body(columns):
    """A dict of columns as a JSON table; NaN becomes null."""
    cells = [c.tolist() if isinstance(c, np.ndarray) else list(c) for c in columns.values()]
    rows = [[None if cell != cell else cell for cell in row] for row in zip(*cells, strict=True)]
    return {"columns": list(columns), "rows": rows}


def mixed_table(rows=400, seed=0, task="two"):
    """Numbers, a category and gaps, with a target `y` of `two` or `three` classes, or `amount`."""
    rng = np.random.default_rng(seed)
    age, debt = rng.integers(18, 80, rows), rng.lognormal(size=rows).round(3)
    city = rng.choice(["Lyon", "Oslo", "Pune"], rows)
    signal = (age - 50) / 15 - np.log(debt) + (city == "Oslo") + rng.normal(size=rows)
    debt[rng.random(rows) < 0.1] = np.nan
    return {"age": age, "debt": debt, "city": city, "y": _target(signal, task)}


def interacting_table(rows, seed=0, task="two"):
    """`a` matters only with `b`, and `c` only with `city`."""
    rng = np.random.default_rng(seed)
    a, b, c, noise = rng.uniform(-1, 1, (4, rows)).round(2)
    city = rng.choice(["Lyon", "Oslo", "Pune", "Rome"], rows)
    signal = 2 * np.sign(a * b) + np.where(city < "P", 4, -4) * c + rng.normal(size=rows)
    b[rng.random(rows) < 0.05] = np.nan
    return {"a": a, "b": b, "c": c, "city": city, "noise": noise, "y": _target(signal, task)}


def _target(signal, task):
    return {
        "two": np.where(signal > 0, "yes", "no"),
        "three": np.array(["low", "mid", "high"])[np.digitize(signal, [-0.7, 0.9])],
        "amount": signal.round(3),
    }[task]


def by_output(model, value):
    """A score, a baseline or contributions, as a list with an entry for each output."""
    return list(value.values()) if len(model["classes"] or ()) > 2 else [value]


class Client:
    """A table is a dict of columns, or a file's bytes."""

    def __init__(self, http):
        self.http = http

    def send(self, path, table, headers=None, **options):
        if isinstance(table, dict):
            return self.http.post(path, json=as_body(table) | options, headers=headers)
        return self.http.post(path, content=table, params=options, headers=headers)

    def ok(self, path, table, **options):
        response = self.send(path, table, **options)
        assert response.is_success, response.text
        return response.json()

    def refused(self, path, table, status=422, **options):
        """The `detail` of the problem document."""
        response = self.send(path, table, **options)
        assert response.status_code == status, response.text
        assert response.headers["content-type"] == "application/problem+json"
        return response.json()["detail"]

    def train(self, table, target="y", **options):
        return self.ok("/train", table, target=target, **options)

    def document(self, model):
        return self.http.get(f"/models/{model['id']}").json()

    def predict(self, model, table, **options):
        return self.ok("/predict", table, model=model["id"], **options)["predictions"]

    def scores(self, model, table, **options):
        return [p["score"] for p in self.predict(model, table, **options)]
