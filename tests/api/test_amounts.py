"""Regression under a log link, with exposure, and with intervals."""

import numpy as np
import pytest
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

from tests.client import mixed_table

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}


def covered(client, model, table, asked):
    """Whether each row's target lies within its interval."""
    found = client.predict(model, table, interval=asked)
    return np.array([p["lower"] <= y <= p["upper"] for p, y in zip(found, table["y"], strict=True)])


def claims(rows, seed=0, loss="poisson"):
    rng = np.random.default_rng(seed)
    area, car, years = (
        rng.integers(4, size=rows),
        rng.integers(3, size=rows),
        rng.uniform(0.2, 3, rows),
    )
    mean = years * np.exp(0.5 * area - 0.7 * car)
    y = rng.gamma(3, mean / 3) if loss == "gamma" else rng.poisson(mean)
    return {
        "area": np.take(list("ABCD"), area),
        "car": np.take(list("XYZ"), car),
        "years": years,
        "y": y,
    }


def values(client, model, table, **options):
    return np.array([p["value"] for p in client.predict(model, table, **options)])


@pytest.mark.parametrize("loss", POWERS)
def test_on_categories_a_log_link_agrees_with_a_glm(client, loss):
    table, power = claims(4000, loss=loss), POWERS[loss]
    model = client.train(table, loss=loss, exposure="years", n_estimators=200)
    design = np.column_stack(
        [table[name] == c for name, own in (("area", "BCD"), ("car", "YZ")) for c in own]
    )
    glm = TweedieRegressor(power=power, link="log", alpha=0, tol=1e-9, max_iter=1000)
    glm.fit(design, table["y"] / table["years"], sample_weight=table["years"] ** (2 - power))
    predicted = values(client, model, table)
    assert predicted == pytest.approx(glm.predict(design) * table["years"], rel=0.01)
    deviance = client.ok(f"/models/{model['id']}/evaluate", table)["deviance"]
    assert deviance == pytest.approx(mean_tweedie_deviance(table["y"], predicted, power=power))


def test_exposure_multiplies_the_prediction_and_is_no_feature(client):
    table = claims(600)
    model = client.train(table, exposure="years", pairs=0)
    assert (model["loss"], model["features"]) == ("poisson", ["area", "car"])
    scores = np.array(client.scores(model, table))
    assert values(client, model, table) == pytest.approx(np.exp(scores) * table["years"])
    assert "'years'" in client.refused("/predict", {"area": ["A"], "car": ["X"]}, model=model["id"])


@pytest.mark.parametrize("link", ["squared", "poisson"])
def test_held_out_rows_choose_the_link(client, link):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(1, 10, (2, 1000))
    y = (a * b if link == "poisson" else a + b) + rng.uniform(0, 1, 1000)
    assert client.train({"a": a, "b": b, "y": y}, task="regression", pairs=0)["loss"] == link


def test_a_target_that_was_never_negative_is_never_predicted_negative(client):
    a, b = np.random.default_rng(0).integers(2, size=(2, 400))
    table = {"a": a, "b": b, "y": 10 * a * b}
    model = client.train(table, task="regression", loss="squared", pairs=0)
    assert min(client.scores(model, table)) < -1
    assert values(client, model, table).min() == 0


@pytest.mark.parametrize(
    "options", [{"pairs": 0}, {"n_estimators": 10}, {"loss": "gamma", "pairs": 0}]
)
def test_intervals_cover_fresh_rows(client, options):
    def skewed(rows, seed):
        table = mixed_table(rows, seed, "amount")
        return table | {"y": np.exp(table["y"] / 2)}

    model, fresh = client.train(skewed(4000, 0), task="regression", **options), skewed(8000, 1)
    for asked in (0.5, 0.9):
        assert covered(client, model, fresh, asked).mean() == pytest.approx(asked, abs=0.02)


@pytest.mark.parametrize("rate", [2, 0.01], ids=["counts", "mostly zeros"])
def test_intervals_grow_with_the_exposure(client, rate):
    def counts(rows, seed):
        rng = np.random.default_rng(seed)
        x, years = rng.normal(size=rows), 10 ** rng.uniform(0, 2, rows)
        return {"x": x, "years": years, "y": rng.poisson(rate * years * np.exp(x / 2))}

    model, fresh = client.train(counts(700, 0), exposure="years"), counts(4000, 1)
    inside = covered(client, model, fresh, 0.9)
    assert inside.mean() == pytest.approx(0.9, abs=0.03)
    assert inside[fresh["years"] > 60].mean() > 0.8


def test_intervals_do_not_flatter_steps_that_were_chosen_from_noise(client):
    def noise(rows, seed):
        rng = np.random.default_rng(seed)
        shops = np.char.add("s", rng.integers(25, size=(6, rows)).astype(str))
        return dict(zip("abcdef", shops, strict=True)) | {"y": rng.normal(size=rows)}

    model, fresh = client.train(noise(300, 0), n_estimators=20, max_steps=4), noise(2000, 1)
    assert covered(client, model, fresh, 0.8).mean() > 0.75


def test_seeds_hold_out_different_rows(client):
    table, options = mixed_table(200, task="amount"), {"task": "regression", "pairs": 0}
    table["y"] += np.arange(200) * 1e-6
    figures = [
        client.train(table, seed=seed, **options)["metrics"]["held_out"] for seed in range(3)
    ]
    assert len({round(own["rmse"], 6) for own in figures}) == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"loss": "gamma"}, "Row 2"),
        ({"loss": "squared", "exposure": "years"}, "exposure multiplies"),
        ({"loss": "poisson", "task": "classification"}, "for amounts"),
    ],
)
def test_what_a_loss_cannot_take_is_refused(client, options, cause):
    table = {"x": [1, 2, 3], "years": [1, 1, 2], "y": [1, 0, 2]}
    assert cause in client.refused("/train", table, target="y", **options)
