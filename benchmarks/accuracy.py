"""Held-out quality on real tables, through HTTP with default options, beside the peers.

With `order = default_rng(0).permutation(n)`, fold k tests on `order[k::3]`. Figures are the mean
of three folds, or fold 0 alone above 15,000 rows.
"""

import time
import warnings

import lightgbm
import numpy as np
import pandas as pd
from interpret import glassbox
from sklearn import ensemble, metrics, model_selection

from benchmarks.measure import cpu_seconds, header, row
from tests.client import TEXTBOOK, Client, mixed_table
from tests.servers import Server

# By file name: the target, and then the columns to leave out.
TABLES = {
    "adult": ["income"],
    "bank_marketing": ["y"],
    "german_credit": ["class"],
    "spambase": ["spam"],
    "taiwan_credit": ["default_payment_next_month", "ID"],
    "telco_churn": ["Churn", "customerID"],
    "titanic": ["Survived", "PassengerId", "Name", "Ticket", "Cabin"],
    "letter": ["letter"],
    "california_housing": ["median_house_value"],
}


def run(scratch, folder):
    tables = {}
    for name, (target, *unused) in TABLES.items():
        separator = ";" if name == "bank_marketing" else ","
        frame = pd.read_csv(folder / f"{name}.csv", sep=separator, skipinitialspace=True)
        tables[name] = frame.drop(columns=unused), target
    compare(scratch, tables)


def compare(scratch, tables):
    warnings.simplefilter("ignore")
    with Server(scratch) as server:
        Client(server.http).train(mixed_table(), n_estimators=1000)
        Client(server.http).train(pd.DataFrame(TEXTBOOK).to_csv(index=False).encode())
        fitters = {
            "logitboost": lambda *split: ours(server, "logitboost", *split),
            "adaboost": lambda *split: ours(server, "adaboost", *split),
            "EBM": ebm,
            "scikit-learn AdaBoost": adaboost,
            "LightGBM stumps": lambda *split: light(2, *split),
            "LightGBM, 31 leaves": lambda *split: light(31, *split),
        }
        header("Table", *fitters)
        two_class = []
        for name, (frame, target) in tables.items():
            found = {fitter: folds(fit, frame, target) for fitter, fit in fitters.items()}
            row(name, *map(shown, found.values()))
            if frame[target].nunique() == 2:
                two_class.append(
                    [result / (found["EBM"][0], 1, found["EBM"][2]) for result in found.values()]
                )
    ratios, means = np.exp(np.log(two_class).mean(axis=0)), np.mean(two_class, axis=0)
    row("Two classes: log loss against EBM", *(f"{ratio:.3f}" for ratio in ratios[:, 0]))
    row("Two classes: mean accuracy", *(f"{mean:.4f}" for mean in means[:, 1]))
    row(
        "Two classes: CPU time, times less than EBM",
        *(f"{1 / ratio:.1f}" for ratio in ratios[:, 2]),
    )


def shown(result):
    if result is None:
        return ""
    loss, accuracy, seconds = result
    quality = (
        f"RMSE {loss:,.{0 if loss > 999 else 2}f}"
        if np.isnan(accuracy)
        else f"{loss:.4f}, {accuracy:.1%}"
    )
    return f"{quality}, {seconds:.2f} s"


def folds(fit, frame, target):
    """Loss, accuracy and CPU seconds; None if the fitter does not take the table."""
    order, results = np.random.default_rng(0).permutation(len(frame)), []
    regression = frame[target].nunique() > 30
    y = frame[target] if regression else frame[target].astype("category").cat.codes
    x = frame.drop(columns=target)
    x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
    for k in range(3 if len(frame) <= 15_000 else 1):
        test = order[k::3]
        train = np.setdiff1d(order, test)
        if not (fitted := fit(x.iloc[train], y.iloc[train], x.iloc[test], regression)):
            return None
        predicted, seconds = fitted
        if regression:
            results.append(
                (metrics.root_mean_squared_error(y.iloc[test], predicted), np.nan, seconds)
            )
        else:
            loss = metrics.log_loss(y.iloc[test], predicted, labels=range(y.max() + 1))
            results.append((loss, np.mean(predicted.argmax(axis=1) == y.iloc[test]), seconds))
    return np.mean(results, axis=0)


def ours(server, algorithm, x, y, fresh, regression):
    if regression and algorithm == "adaboost":
        return None
    client, body = Client(server.http), x.assign(TARGET=y).to_csv(index=False).encode()
    start = cpu_seconds(server)
    model = client.train(
        body, "TARGET", algorithm=algorithm, task="regression" if regression else "classification"
    )
    seconds = cpu_seconds(server) - start
    predictions = client.predict(model, fresh.to_csv(index=False).encode())
    return np.array(
        [p["value"] if regression else list(p["probabilities"].values()) for p in predictions]
    ), seconds


def fitted(model, x, y, fresh, regression, **extra):
    start = time.process_time()
    model.fit(x, y, **extra)
    seconds = time.process_time() - start
    return model.predict(fresh) if regression else model.predict_proba(fresh), seconds


def ebm(x, y, fresh, regression):
    if not regression and y.nunique() > 10:
        return None
    kind = (
        glassbox.ExplainableBoostingRegressor
        if regression
        else glassbox.ExplainableBoostingClassifier
    )
    return fitted(kind(interactions=0, n_jobs=1), x, y, fresh, regression)


def adaboost(x, y, fresh, regression):
    if regression:
        return None
    x, fresh = (
        pd.get_dummies(part).fillna(x.median(numeric_only=True)).to_numpy(float)
        for part in (x, fresh)
    )
    return fitted(ensemble.AdaBoostClassifier(n_estimators=200), x, y, fresh, regression)


def light(leaves, x, y, fresh, regression):
    kind = lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier
    x, fresh = (part.set_axis(range(part.shape[1]), axis=1) for part in (x, fresh))
    x, valid_x, y, valid_y = model_selection.train_test_split(
        x, y, test_size=0.15, random_state=0, stratify=None if regression else y
    )
    model = kind(num_leaves=leaves, n_estimators=10_000, n_jobs=1, verbose=-1)
    stop = {
        "eval_set": [(valid_x, valid_y)],
        "callbacks": [lightgbm.early_stopping(50, verbose=False)],
    }
    return fitted(model, x, y, fresh, regression, **stop)
