"""Seeded requests to train: awkward little tables, with a random mix of options."""

import numpy as np

CODE = 999.0
LOG_LINKS = ("poisson", "gamma", "tweedie")


def odd_request(seed):
    """A table as a dict of columns, and the options to train on it with."""
    rng = np.random.default_rng(seed)
    rows = pick(rng, 3, 8, 25, 60, 150, 400)
    table, signal = _features(rng, rows)
    task = pick(rng, "two", "two", "many", "amount", "amount")
    options = _shape_options(rng, table, task) | _task_options(rng, task)
    table["y"] = _target(rng, signal, task, options.get("loss"))
    for role, column in _roles(rng, rows).items():
        if rng.random() < 0.25 and (role != "exposure" or options.get("loss") in LOG_LINKS):
            table[role], options[role] = column, role
    return table, options | {"target": "y"}


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def _features(rng, rows):
    x, z, late = rng.normal(size=rows), rng.integers(5, size=rows), np.arange(rows) > 0.85 * rows
    seconds = np.sort(rng.integers(800 * 86_400, size=rows))
    numbers = {
        "x": x.round(2),
        "whole": z * 1.0,
        "constant": np.ones(rows),
        "sparse": np.where(rng.random(rows) < 0.9, 0, x),
        "coded": np.where(z > 2, CODE, x.round(1)),
        "only codes": np.where(z > 2, CODE, np.nan),
        "late number": np.where(late, x, np.nan),
        "vast": x * pick(rng, 1e300, 1e-300, 1e15),
    }
    for values in numbers.values():
        values[rng.random(rows) < pick(rng, 0, 0, 0.1, 0.6)] = np.nan
    others = {
        "city": np.take(["a", "b", "c", "d", None], z),
        "shop": np.char.add("s", rng.integers(1 + rows // 3, size=rows).astype(str)),
        "late city": np.where(late, "new", pick(rng, "old", None)),
        "day": seconds.astype("datetime64[s]").astype(str),
        "day (weekday)": np.take(["u", "v"], z % 2),
    }
    columns = numbers | others
    names = rng.choice(list(columns), pick(rng, 1, 2, 3, 5), replace=False).tolist()
    signal = x * np.where(z > 2, -1, 1) + z / 2 - 1 + (seconds // 86_400 % 7 > 4)
    noise = rng.normal(size=rows) * pick(rng, 0, 0.5, 5)
    return {name: columns[name] for name in names}, signal + noise


def _target(rng, signal, task, loss):
    rows = len(signal)
    if task != "amount":
        shares = (
            np.linspace(0, 1, pick(rng, 4, 9))[1:-1] if task == "many" else [pick(rng, 0.5, 0.97)]
        )
        classes = np.digitize(signal, np.quantile(signal, shares))
        classes[-1] += task == "many" and pick(rng, 0, 99)
        return np.char.add("c", classes.astype(str))
    positive = np.exp(signal / 2) * pick(rng, 1, 1, 1e-60, 1e60)
    kinds = [positive, np.exp(signal * 3), np.full(rows, 7.0)]
    if loss != "gamma":
        kinds += [
            rng.poisson(np.exp(signal / 3 - 1)),
            np.arange(rows) // (rows - 1),
            np.zeros(rows),
        ]
    return pick(rng, *kinds, *[signal] * 3 * (loss not in LOG_LINKS))


def _roles(rng, rows):
    place, uniform = np.arange(rows), rng.random(rows)
    return {
        "weight": pick(rng, uniform, place % 3, 10 ** (uniform * 60), np.where(place, 1, 1e8)),
        "group": pick(rng, place // 2, place % 6, place % 2),
        "test": pick(rng, place > 0.8 * rows, uniform < 0.3, place == 0),
        "time": pick(rng, place, place // 10, np.where(uniform < 0.2, np.nan, place)),
        "exposure": pick(rng, uniform + 0.01, 10 ** (uniform * 12 - 6)),
    }


def _task_options(rng, task):
    if task == "amount":
        return {"task": "regression", "loss": pick(rng, None, "squared", *LOG_LINKS)}
    algorithm = pick(rng, "adaboost", "logitboost")
    return {
        "algorithm": algorithm,
        "class_weight": pick(rng, None, None, "balanced"),
        "trace": algorithm == "adaboost" and rng.random() < 0.2,
        "threshold": pick(rng, None, None, 0, 0.2, 1) if task == "two" else None,
    }


def _shape_options(rng, table, task):
    numbers = [name for name, column in table.items() if column.dtype == float]
    axes = [*table, *["day (weekday)"] * ("day" in table)]
    offered = {
        "n_estimators": pick(rng, 1, 5, 30),
        "learning_rate": pick(rng, 0.01, 1, 1.5),
        "max_bins": pick(rng, 0, 2, 5),
        "max_steps": pick(rng, 1, 2, 5),
        "min_share": pick(rng, 0.01, 0.2, 0.5),
    }
    if numbers:
        edges = pick(rng, [], [0], [-50, -40, 0.5, 70, 80], [CODE], [-1, 0, 1])
        offered["cuts"] = {pick(rng, *numbers): edges}
        if task != "many":
            offered[pick(rng, "increasing", "decreasing")] = [pick(rng, *numbers)]
    options = {name: value for name, value in offered.items() if rng.random() < 0.25}
    options["special"] = {
        name: pick(rng, [CODE], [CODE, 0, 1]) for name in numbers if rng.random() < 0.4
    }
    named = [rng.choice(axes, 2, replace=False).tolist() for _ in axes[1:3]]
    return options | {"pairs": pick(rng, None, None, 0, 2, named, named), "features": list(table)}
