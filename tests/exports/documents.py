"""Models made to measure, and rows that reach every slot of a model."""

import math
import uuid
from datetime import datetime, timedelta
from functools import cache
from itertools import cycle, islice

import numpy as np

from tests.client import TEXTBOOK

HOSTILE = [
    "it's",
    'a"b',
    "back\\slash\\",
    "100% %s",
    "$1 ? :x $$",
    "two\nlines",
    "-- /* */ ;",
    "w[kg],net",
    "好感度\u00a0😀",
    "'); DROP TABLE t; --",
]
# An edge between any two values of each part, but for the time of day.
CALENDAR = {
    "weekday": [day + 0.5 for day in range(6)],
    "day of year": [day + 0.5 for day in range(1, 372)],
    "day of month": [float(day) for day in range(1, 31)],
    "time of day": [0.0, 3600.0, 43199.5, 86398.0],
}


def made_model(client, features, classes=None, size=1.0, dates=(), more=None, pairs=(), **fields):
    """Import a model with a random step at each of the `features`' edges or categories.

    `more` has some features' `special` values or `calendar` edges. A side of one of the `pairs` is
    a feature, or a feature and a part; its grid has every other edge, or categories two by two.
    """
    rng = np.random.default_rng(0)
    outputs = len(classes) if classes and len(classes) > 2 else 1
    columns, axes, stumps = [], {}, []
    for name, keys in features.items():
        own = (more or {}).get(name, {})
        parts = {part: _bins(edges) for part, edges in own.get("calendar", {}).items()}
        bins = _bins(keys, own.get("special", []))
        kind = "category" if "categories" in bins else "date" if name in dates else "number"
        columns.append(bins | {"name": name, "type": kind, "calendar": parts})
        axes |= {(name, part): each for part, each in {None: bins, **parts}.items()}
    for (name, part), bins in axes.items():
        splits = [{"threshold": edge} for edge in bins.get("edges", ())]
        splits += [
            {key: [value]} for key in ("categories", "special") for value in bins.get(key, ())
        ]
        for split in splits:
            step = (rng.normal(size=outputs) * size).tolist()
            missing = "above" if rng.random() < 0.5 else "below"
            stumps.append({"feature": name, "part": part, "missing": missing, "step": step} | split)
    pairs = [[side if isinstance(side, tuple) else (side, None) for side in pair] for pair in pairs]
    grids = []
    for pair in pairs:
        sides, shape = zip(*(_grid_side(*key, axes[key]) for key in pair), strict=True)
        steps = rng.normal(size=(outputs, *shape)).round(3) * size
        grids.append({"sides": sides, "weights": np.ones(shape).tolist(), "steps": steps.tolist()})
    document = _template(client) | {
        "id": uuid.uuid4().hex,
        "task": "classification" if classes else "regression",
        "loss": "log_loss" if classes else "squared",
        "threshold": 0.5 if classes and outputs == 1 else None,
        "classes": classes,
        "features": list(features),
        "feature_types": {column["name"]: column["type"] for column in columns},
        "columns": columns,
        "stumps": stumps,
        "n_stumps": len(stumps),
        "pairs": [[f"{name} ({part})" if part else name for name, part in pair] for pair in pairs],
        "grids": grids,
        "intercept": [0.25 * size] * outputs,
        "scale": 0.7,
        "diagnostics": None,
        "score_shares": None,
        **fields,
    }
    response = client.http.post("/models", json=document)
    assert response.status_code == 201, response.text
    return document


def model_of_everything(client, classes=None, **fields):
    """Special values, calendar parts, and pairs of every kind of axis."""
    features = {
        "x": [-7.0, -1.0, 0.0, 0.1, 2.5, 500.0],
        "at": [-86_400.0, 0.0, 1_700_000_000.0],
        "c": ["a", "b", "7", "d", "e"],
        "alone": [0.5, 1.5],
    }
    more = {
        "x": {"special": [-9.0, -1.0, 0.0, 0.3, 999.0]},
        "alone": {"special": [0.0]},
        "at": {"calendar": CALENDAR},
    }
    pairs = [
        ("x", "c"),
        ("at", "x"),
        ("c", ("at", "day of month")),
        (("at", "weekday"), ("at", "time of day")),
    ]
    return made_model(client, features, classes, 0.1, ["at"], more, pairs, **fields)


def probes(document, rows=0):
    """Every threshold and special value and one float to either side, every category, unseen ones
    and gaps, in at least so many rows. Dates are a second to either side, and `moments`."""
    cells = {}
    for column in document["columns"]:
        if column["type"] == "category":
            own = [*column["categories"], "never seen", "", None]
        elif column["type"] == "date":
            near = [math.floor(edge) + step for edge in column["edges"] for step in (0, 1)]
            own = [*(datetime(1970, 1, 1) + timedelta(seconds=s) for s in near), *moments(), None]
        else:
            edges = [*column["edges"], *column.get("special", ()), *(column.get("range") or ())]
            near = [math.nextafter(e, side) for e in edges for side in (-math.inf, math.inf)]
            own = [*edges, *near, 0.0, -0.0, None]
        cells[column["name"]] = own
    if document.get("exposure"):
        cells[document["exposure"]] = [1.0, 0.1, 2.5, 365.0]
    rows, rng = max(rows, *map(len, cells.values())), np.random.default_rng(1)
    filled = {name: np.array(list(islice(cycle(own), rows)), object) for name, own in cells.items()}
    return {name: rng.permutation(own).tolist() for name, own in filled.items()}


def moments():
    """Each day of a leap year, the ends of years and of Februaries, and hours that clocks skip."""
    times = [timedelta(seconds=s) for s in (0, 1, 3600, 3601, 43199, 43200, 86398, 86399)]
    days = [datetime(1968, 1, 1) + timedelta(day) for day in range(366)]
    years = (1600, 1700, 1899, 1900, 1969, 1970, 2000, 2023, 2100, 2400, 9999)
    turns = [datetime(year, month, 1) for year in years for month in (1, 3)]
    return [
        *(day + time for day, time in zip(days, cycle(times))),
        *(turn - timedelta(seconds=back) for turn in turns for back in (0, 1)),
        datetime(2024, 3, 10, 2, 30),
    ]


@cache
def _template(client):
    return client.document(client.train(TEXTBOOK, algorithm="logitboost", n_estimators=1))


def _bins(keys, special=()):
    named = isinstance(keys[0], str)
    count = len(keys) + (not named) + len(special)
    bins = {"categories": keys} if named else {"edges": keys, "special": list(special)}
    return bins | {"shares": [0.5 / count] * count, "missing_share": 0.5}


def _grid_side(feature, part, bins):
    """The side, and its number of levels."""
    side = {"feature": feature, "part": part}
    if names := bins.get("categories"):
        groups = [names[start : start + 2] for start in range(0, len(names), 2)]
        return side | {"groups": groups}, len(groups) + 1
    edges = bins["edges"][::2]
    return side | {"edges": edges}, len(edges) + len(bins["special"]) + 2
