"""Training and scoring in the core, against the libraries in the same process."""

import lightgbm
import numpy as np
import onnxruntime
from sklearn.metrics import log_loss

from benchmarks import peers, synthetic
from benchmarks.measure import against_fastest, header, in_turn
from core.fit.dataset import Column, Dataset
from core.fit.train import train
from core.model.recipe import Recipe
from core.model.scorer import Scorer

ROUNDS = 200


def fit(x, y, **recipe):
    columns = [Column(f"x{j}", column) for j, column in enumerate(x.T)]
    return train(Dataset(columns, "y", y, [0, 1]), Recipe(**recipe)).model


def run(scratch):
    header("Work", "stumpboost", "Peers", "Ratio")
    for rows, features in ((10_000, 20), (100_000, 30), (1_000_000, 28)):
        adaboost(*synthetic.make(rows, features))
    x, y = synthetic.make(100_000, 30)
    logitboost(x, y, *synthetic.make(100_000, 30, seed=1))
    scoring(x, y)


def adaboost(x, y):
    works = {
        "": lambda: fit(x, y, n_estimators=ROUNDS),
        "LightGBM": lambda: peers.train_lightgbm(x, y, ROUNDS),
        "XGBoost": lambda: peers.train_xgboost(x, y, ROUNDS),
    }
    seconds = in_turn(works, 2 if len(x) > 500_000 else 5)
    against_fastest(f"AdaBoost, {len(x):,} x {x.shape[1]}, {ROUNDS} rounds", seconds)


def logitboost(x, y, fresh_x, fresh_y):
    """Each side is told, for free, the fewest rounds that come within 0.1% of the goal."""
    curves = {}
    for rate in (0.1, 0.3, 0.6, 1.0):
        log, valid = {}, lightgbm.Dataset(fresh_x, fresh_y)
        watch = [lightgbm.early_stopping(200, verbose=False), lightgbm.record_evaluation(log)]
        peers.train_lightgbm(x, y, 10_000, rate, valid_sets=[valid], callbacks=watch)
        curves[rate] = np.array(log["valid_0"]["binary_logloss"])
    goal = min(curve.min() for curve in curves.values()) * 1.001
    rounds, rate = min(
        (int((c <= goal).argmax()) + 1, r) for r, c in curves.items() if c.min() <= goal
    )

    def loss(sweeps):
        scorer = Scorer(fit(x, y, algorithm="logitboost", n_estimators=sweeps))
        return log_loss(fresh_y, scorer.predict(fresh_x.T).probabilities)

    sweeps = next(n for n in range(1, 30) if loss(n) <= goal)
    seconds = in_turn(
        {
            "": lambda: fit(x, y, algorithm="logitboost", n_estimators=sweeps),
            f"LightGBM ({rounds} rounds at rate {rate})": lambda: peers.train_lightgbm(
                x, y, rounds, rate
            ),
        }
    )
    against_fastest(f"LogitBoost to log loss {goal:.4f} ({sweeps} sweeps), 100,000 x 30", seconds)


def scoring(x, y):
    scorer = Scorer(fit(x, y, n_estimators=2000))
    light, extreme = peers.train_lightgbm(x, y, 2000), peers.train_xgboost(x, y, 2000)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session, narrow = (
        onnxruntime.InferenceSession(peers.to_onnx(light), options),
        x.astype(np.float32),
    )
    works = {
        "": lambda: scorer.classify(scorer.scores(x.T)),
        "LightGBM": lambda: light.predict(x),
        "XGBoost": lambda: extreme.inplace_predict(narrow),
        "ONNX Runtime": lambda: session.run(None, {"x": narrow}),
    }
    against_fastest("Scoring 100,000 x 30, 2,000 stumps", in_turn(works))
