"""A table whose features interact, and two models of it: ours with 20 pairs, and full trees."""

import json

import lightgbm
import numpy as np

from benchmarks import peers, synthetic
from tests.client import Client

PAIRS = [(j, j + 7) for j in range(20)]


def make(rows, features=28):
    x, y = synthetic.make(rows, features)
    sides = np.sign(x - np.median(x[:100_000], axis=0))
    signal = 4.0 * y - 2 + sum(sides[:, a] * sides[:, b] / 3 for a, b in PAIRS)
    return x, (signal + np.random.default_rng(1).logistic(size=rows) > 0).astype(int)


def train_ours(server, x, y, name="m"):
    csv = synthetic.as_csv(synthetic.as_table(x, y))
    pairs = json.dumps([[f"x{a}", f"x{b}"] for a, b in PAIRS])
    model = Client(server.http).train(csv, name=name, algorithm="logitboost", pairs=pairs)
    assert len(model["pairs"]) == len(PAIRS), model["pairs"]


def train_trees(x, y):
    """LightGBM's 200 trees of 31 leaves."""
    return lightgbm.train(peers.LIGHTGBM | {"num_leaves": 31}, lightgbm.Dataset(x, y), 200)
