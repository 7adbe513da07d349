"""Held-out quality on real tables, through HTTP with default options, beside the peers' defaults.

With `order = default_rng(0).permutation(n)`, fold k tests on `order[k::3]`. Losses are the mean of
three folds, or fold 0 alone above 15,000 rows.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import metrics

from benchmarks import fitters
from benchmarks.measure import header, row
from tests.client import Client, mixed_table
from tests.servers import Server

# By file name: the target, and then the columns to leave out.
TABLES = {
    "adult": ["income"],
    "bank_marketing": ["y"],
    "german_credit": ["class"],
    "late_flights": ["late"],
    "phone_churn": ["churn"],
    "spambase": ["spam"],
    "taiwan_credit": ["default_payment_next_month", "ID"],
    "telco_churn": ["Churn", "customerID"],
    "titanic": ["Survived", "PassengerId", "Name", "Ticket", "Cabin"],
    "california_housing": ["median_house_value"],
    "concrete": ["compressive_strength"],
    "deliveries": ["time_to_delivery"],
    "diamonds": ["price"],
    "letter": ["letter"],
}


@dataclass
class Result:
    loss: float
    seconds: float
    size: float

    def __str__(self):
        loss = f"{self.loss:,.0f}" if self.loss > 999 else f"{self.loss:#.4g}"
        return (
            f"{loss}, {self.seconds:.2g} s"
            if self.seconds < 10
            else f"{loss}, {self.seconds:.0f} s"
        )


def read_tables(folder, names=TABLES):
    tables = {}
    for name in names:
        target, *unused = TABLES[name]
        separator = ";" if name == "bank_marketing" else ","
        frame = pd.read_csv(folder / f"{name}.csv", sep=separator, skipinitialspace=True)
        tables[name] = frame.drop(columns=unused), target
    return tables


def run(scratch, folder):
    compare(scratch, read_tables(folder))


def usual_sides(server):
    """The last is the one that all are measured against."""
    return {
        "`logitboost`": fitters.ours(server, algorithm="logitboost"),
        "`adaboost`": fitters.ours(server, algorithm="adaboost"),
        "`logitboost`, `pairs=0`": fitters.ours(server, algorithm="logitboost", pairs=0),
        "LightGBM": fitters.lightgbm_31_leaves,
        "CatBoost": fitters.catboost_default,
    }


def compare(scratch, tables, sides_of=usual_sides):
    warnings.simplefilter("ignore")
    with Server(scratch) as server:
        warm_up(server)
        sides = sides_of(server)
        ours, *_, peer = sides
        header("Table", "Pairs", *sides)
        ratios = {side: [] for side in sides}
        for name, (frame, target) in tables.items():
            found = {side: folds(fit, frame, target) for side, fit in sides.items()}
            row(name, f"{found[ours].size:.0f}", *(own or "" for own in found.values()))
            for side, own in found.items():
                if own and not 2 < frame[target].nunique() <= fitters.MOST_CLASSES:
                    best = found[peer]
                    ratios[side].append((own.loss / best.loss, own.seconds / best.seconds))
    means = [np.exp(np.log(own).mean(axis=0)) for own in ratios.values()]
    row(f"Loss against {peer}", "", *(f"{loss:.3f}" for loss, _ in means))
    row(f"CPU time against {peer}", "", *(f"{seconds:.3g}" for _, seconds in means))


def warm_up(server):
    for wait in (True, False):
        Client(server.http).train(
            pd.DataFrame(mixed_table()).to_csv(index=False).encode(), wait=wait
        )


def folds(fit, frame, target):
    """None if the fitter does not take the table."""
    order, results = np.random.default_rng(0).permutation(len(frame)), []
    regression = frame[target].nunique() > fitters.MOST_CLASSES
    y = frame[target] if regression else frame[target].astype("category").cat.codes
    x = frame.drop(columns=target)
    x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
    for k in range(3 if len(frame) <= 15_000 else 1):
        test = order[k::3]
        train = np.setdiff1d(order, test)
        if not (fitted := fit(x.iloc[train], y.iloc[train], x.iloc[test], regression)):
            return None
        predicted, seconds, size = fitted
        if regression:
            loss = metrics.root_mean_squared_error(y.iloc[test], predicted)
        else:
            loss = metrics.log_loss(y.iloc[test], predicted, labels=range(y.max() + 1))
        results.append((loss, seconds, size))
    return Result(*np.mean(results, axis=0))
