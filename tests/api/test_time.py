"""Dates: the parts of the calendar, and figures on later rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.model.calendar import calendar_values


def daily(start, days, trend=0.0):
    dates = pd.date_range(start, periods=days)
    noise = np.random.default_rng(days).normal(size=days)
    christmas = (dates.month == 12) & (dates.day == 25)
    y = 100 - 8 * (dates.day_of_week == 6) - 30 * christmas + trend * np.arange(days) + noise
    return {"day": list(dates.strftime("%Y-%m-%d")), "y": np.asarray(y)}


@given(st.integers(-9_000_000_000, 9_000_000_000))
def test_calendar_parts_agree_with_pandas(seconds):
    moment, given = pd.Timestamp(seconds, unit="s"), np.array([seconds, np.nan])
    expected = {
        "weekday": moment.day_of_week,
        "day of month": moment.day,
        "day of year": 31 * (moment.month - 1) + moment.day,
        "time of day": (moment - moment.normalize()).total_seconds(),
    }
    for part, value in expected.items():
        np.testing.assert_equal(calendar_values(part, given), [value, np.nan])


def test_the_calendar_carries_a_model_into_the_next_year(client):
    model = client.train(daily("2010-01-01", 2900), task="regression")
    assert client.ok(f"/models/{model['id']}/evaluate", daily("2018-01-01", 365))["r2"] > 0.8
    sunday, christmas = client.predict(model, {"day": ["2018-03-04", "2018-12-25"]}, explain=True)
    assert "day is 2018-03-04 (a Sunday)" in sunday["reasons"][0]
    assert "25 December" in christmas["reasons"][0]
    assert list(sunday["contributions"]) == ["day"]
    (shape,) = client.http.get(f"/models/{model['id']}/shapes").json()["features"]
    assert {"weekday", "day of year"} <= {part["part"] for part in shape["calendar"]}


@pytest.mark.parametrize("algorithm", ["adaboost", "logitboost"])
def test_hour_by_weekday_is_found_in_one_column(client, algorithm):
    rng = np.random.default_rng(0)
    when = pd.to_datetime(rng.integers(0, 60 * 86_400, 1500), unit="s")
    busy = (when.hour < 12) ^ (when.day_of_week < 3) ^ (rng.random(1500) < 0.1)
    model = client.train({"when": list(when.astype(str)), "y": busy}, algorithm=algorithm)
    assert {*model["pairs"][0]} == {"when (weekday)", "when (time of day)"}
    assert model["metrics"]["later"]["accuracy"] > 0.85


def test_a_calendar_that_tells_nothing_is_left_out(client):
    table = daily("2010-01-01", 800)
    table["y"] = np.arange(800) / 100 + np.random.default_rng(0).normal(size=800)
    model = client.train(table, task="regression")
    assert "calendar" not in client.document(model)["columns"][0]


def test_later_rows_show_what_random_folds_hide(client):
    table = daily("2010-01-01", 500, trend=0.1)
    model = client.train(table, task="regression")
    earlier = client.train({name: own[:400] for name, own in table.items()}, task="regression")
    expected = client.ok(
        f"/models/{earlier['id']}/evaluate", {n: own[400:] for n, own in table.items()}
    )
    later = model["metrics"]["later"]
    assert (later["rows"], later["rmse"]) == (100, pytest.approx(expected["rmse"]))
    assert later["rmse"] > 2 * model["metrics"]["held_out"]["rmse"]
    assert "believe metrics.later" in model["warnings"][0]


def test_time_may_be_any_ordered_column_and_is_absent_without_one(client):
    rng = np.random.default_rng(0)
    table = {"x": rng.normal(size=200), "week": np.arange(200) // 10, "y": rng.random(200) < 0.5}
    assert "later" not in client.train(table, pairs=0)["metrics"]
    assert client.train(table, time="week", pairs=0)["metrics"]["later"]["rows"] == 40
    assert "'week'" in client.refused(
        "/train", table | {"week": [1] * 200}, target="y", time="week"
    )


def test_a_trend_widens_intervals_and_later_dates_are_no_drift(client):
    table = daily("2010-01-01", 600, trend=0.1)
    past, future = ({n: own[rows] for n, own in table.items()} for rows in np.s_[:500, 500:])
    model = client.train(past, task="regression")
    found = client.predict(model, future, interval=0.9)
    covered = [p["lower"] <= y <= p["upper"] for p, y in zip(found, future["y"], strict=True)]
    assert np.mean(covered) > 0.7
    guess_errors = past["y"][400:] - past["y"][:400].mean()
    assert model["metrics"]["later_baseline"]["rmse"] == pytest.approx(
        np.mean(guess_errors**2) ** 0.5
    )
    (day,) = client.ok(f"/models/{model['id']}/drift", future)["features"]
    assert (day["verdict"], day["out_of_range"]) == ("stable", 1)
    (day,) = client.ok(f"/models/{model['id']}/drift", daily("2005-01-01", 100))["features"]
    assert day["verdict"] == "significant"
    (shape,) = client.http.get(f"/models/{model['id']}/shapes").json()["features"]
    assert not any(":" in own["label"] for own in shape["bins"])


def test_a_column_named_like_a_calendar_part_takes_its_place(client):
    table = daily("2010-01-01", 200) | {
        "day (weekday)": np.arange(200) % 3,
        "x": np.arange(200) % 2,
    }
    model = client.train(table, task="regression", pairs=[["day (weekday)", "x"]])
    assert "weekday" not in client.document(model)["columns"][0].get("calendar", {})
