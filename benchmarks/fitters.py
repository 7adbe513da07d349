"""Each side of the accuracy suites. A fitter learns from `x` and `y`, and gives its predictions for
`fresh`, its CPU seconds, and its size: its pairs, or the rows of its scorecard."""

import time

import numpy as np
from sklearn import linear_model, model_selection

from benchmarks.measure import with_cpu_seconds
from tests.client import Client

# A target with more values is an amount.
MOST_CLASSES = 30


def ours(server, **options):
    def fit(x, y, fresh, regression):
        if regression and options["algorithm"] == "adaboost":
            return None
        client, body = Client(server.http), x.assign(TARGET=y).to_csv(index=False).encode()
        task = "regression" if regression else "classification"
        model, seconds = with_cpu_seconds(
            server, lambda: client.train(body, "TARGET", task=task, **options)
        )
        size = len(model["pairs"])
        if "max_steps" in options:
            card = server.http.get(f"/models/{model['id']}/export?format=scorecard")
            size = len(card.text.splitlines()) - 1
        predictions = client.predict(model, fresh.to_csv(index=False).encode())
        found = [
            p["value"] if regression else list(p["probabilities"].values()) for p in predictions
        ]
        return np.array(found), seconds, size

    return fit


def timed(model, x, y, fresh, regression, **extra):
    start = time.process_time()
    model.fit(x, y, **extra)
    seconds = time.process_time() - start
    return model.predict(fresh) if regression else model.predict_proba(fresh), seconds, 0


def catboost_default(x, y, fresh, regression):
    import catboost

    texts = list(x.select_dtypes("category"))
    x, fresh = (
        part.assign(**{name: part[name].cat.codes for name in texts}) for part in (x, fresh)
    )
    kind = catboost.CatBoostRegressor if regression else catboost.CatBoostClassifier
    model = kind(cat_features=texts, thread_count=1, verbose=0, allow_writing_files=False)
    return timed(model, x, y, fresh, regression)


def ebm_default(x, y, fresh, regression):
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingRegressor if regression else ExplainableBoostingClassifier
    return timed(kind(n_jobs=1), x, y, fresh, regression)


def lightgbm_31_leaves(x, y, fresh, regression):
    import lightgbm

    kind = lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier
    x, fresh = (part.set_axis(range(part.shape[1]), axis=1) for part in (x, fresh))
    x, valid_x, y, valid_y = model_selection.train_test_split(
        x, y, test_size=0.15, random_state=0, stratify=None if regression else y
    )
    stop = {
        "eval_set": [(valid_x, valid_y)],
        "callbacks": [lightgbm.early_stopping(50, verbose=False)],
    }
    return timed(kind(n_estimators=10_000, n_jobs=1, verbose=-1), x, y, fresh, regression, **stop)


def optbinning_scorecard(x, y, fresh, regression):
    from optbinning import BinningProcess, Scorecard

    texts = list(x.select_dtypes("category"))
    x, fresh = (part.astype(dict.fromkeys(texts, object)) for part in (x, fresh))
    binning = BinningProcess(list(x), categorical_variables=texts, min_bin_size=0.05)
    card = Scorecard(binning, linear_model.LogisticRegression(max_iter=1000))
    predicted, seconds, _ = timed(card, x, y, fresh, regression, metric_missing="empirical")
    return predicted, seconds, (card.table("detailed")["Count"] > 0).sum()
