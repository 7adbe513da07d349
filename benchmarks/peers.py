"""The libraries that a user would pick instead, set up for boosted stumps on all cores."""

import os

import lightgbm
import onnxmltools
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType

CORES = len(os.sched_getaffinity(0))
LIGHTGBM = {"objective": "binary", "num_leaves": 2, "num_threads": CORES, "verbose": -1}


def train_lightgbm(x, y, rounds, rate=0.1, **extra):
    settings = LIGHTGBM | {"learning_rate": rate, "force_col_wise": True}
    return lightgbm.train(settings, lightgbm.Dataset(x, y), rounds, **extra)


def train_xgboost(x, y, rounds):
    settings = {"objective": "binary:logistic", "max_depth": 1, "nthread": CORES}
    return xgboost.train(settings, xgboost.QuantileDMatrix(x, y, nthread=CORES), rounds)


def to_onnx(booster):
    inputs = [("x", FloatTensorType([None, booster.num_feature()]))]
    return onnxmltools.convert_lightgbm(
        booster, initial_types=inputs, zipmap=False
    ).SerializeToString()
