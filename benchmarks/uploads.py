"""From a file to a stored model or a scored file, through curl, against pandas and a library."""

import time
from functools import partial

import catboost
import numpy as np
import orjson
import pandas as pd

from benchmarks import paired, peers, synthetic
from benchmarks.measure import (
    against_fastest,
    curl,
    header,
    in_turn,
    latencies_during,
    resident_mib,
    row,
    seconds_of,
    serving,
)

SIZES = (10_000, 100_000, 1_000_000)
STUMPS = "train?target=y&n_estimators=200"
REST_SECONDS = 10


def run(scratch):
    x, y = paired.make(SIZES[-1])
    files = {rows: scratch / f"{rows}.csv" for rows in SIZES}
    for rows, file in files.items():
        file.write_bytes(synthetic.as_csv(synthetic.as_table(x[:rows], y[:rows])))
    medium, large, shape = files[SIZES[1]], files[SIZES[-1]], f"{SIZES[-1]:,} x 28"

    with serving(scratch) as server:
        header("Work", "stumpboost", "Peer, after `pandas.read_csv`", "Ratio")
        for rows, file in files.items():
            works = {
                "": partial(curl, server, STUMPS, file),
                "LightGBM stumps": partial(peers_stumps, file),
            }
            seconds = in_turn(works, 2 if file is large else 5)
            against_fastest(f"CSV of {rows:,} x 28 to a stored model, 200 rounds", seconds)

        defaults = {"CatBoost's defaults": seconds_of(partial(peers_defaults, large))}
        for algorithm in ("adaboost", "logitboost"):
            ours = seconds_of(partial(curl, server, f"train?target=y&algorithm={algorithm}", large))
            against_fastest(
                f"CSV of {shape}, `{algorithm}`, default options", {"": ours} | defaults
            )

        paired.train_ours(server, x[: SIZES[1]], y[: SIZES[1]])
        trees, scored = paired.train_trees(x[: SIZES[1]], y[: SIZES[1]]), scratch / "scored.csv"
        score = partial(curl, server, "predict?model=m", large, "text/csv", scored)
        works = {
            "": score,
            "LightGBM's trees, `to_csv`": partial(peers_scores, trees, large, scored),
        }
        against_fastest(f"CSV of {shape} scored to CSV, 20 pairs", in_turn(works, 2))

        print()
        header("Latency and memory", "Measured")
        one_row = orjson.dumps({"model": "m", "rows": x[:1].tolist()})
        for what, work in (("trained on", partial(curl, server, STUMPS, large)), ("scored", score)):
            p99 = np.quantile(latencies_during(server, one_row, work), 0.99)
            row(f"One row at 500/s, p99, while {shape} is {what}", f"{p99:.1f} ms")
        time.sleep(REST_SECONDS)
        row(
            "All processes at rest, after the work above",
            f"{resident_mib(server.family()):.0f} MiB",
        )

    for what, path in (("trained on", STUMPS), ("scored", "predict?model=m")):
        with serving(scratch) as server:
            first, second = (seconds_of(partial(curl, server, path, medium)) for _ in range(2))
        shown = f"{first:.2f} s; the second {second:.2f} s"
        row(f"The first request after start: {SIZES[1]:,} x 28 {what}", shown)


def peers_stumps(file):
    frame = pd.read_csv(file)
    peers.train_lightgbm(frame, frame.pop("y"), 200)


def peers_defaults(file):
    frame = pd.read_csv(file)
    model = catboost.CatBoostClassifier(verbose=False, allow_writing_files=False)
    model.fit(frame, frame.pop("y"))


def peers_scores(trees, file, output):
    positive = trees.predict(pd.read_csv(file).drop(columns="y"))
    columns = {"label": (positive >= 0.5).astype(int), "p_0": 1 - positive, "p_1": positive}
    pd.DataFrame(columns).to_csv(output, index=False)
