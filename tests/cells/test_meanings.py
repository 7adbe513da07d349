"""Dates, clocks, units and long codes mean the same in every format."""

from datetime import UTC, date, datetime, time, timedelta

import pytest

from tests.tables import WRITERS, as_parquet, as_rows, as_xlsx, halves

EVERY_FORMAT = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
MONTHS = [date(2010 + i // 12, i % 12 + 1, 1) for i in range(24)]


def feature(client, body, **options):
    model = client.train(body, n_estimators=1, **options)
    return model, client.document(model)["columns"][0]


def labels(client, model, table, **options):
    return [p["label"] for p in client.predict(model, table, **options)]


@EVERY_FORMAT
@pytest.mark.parametrize(
    ("cells", "kind", "new"),
    [
        ([f"{day:%b-%Y}" for day in MONTHS], "date", ["Jan-1999", "Mar-2031"]),
        ([f"{i // 3:02}:{i % 3 * 20:02}" for i in range(24)], "number", ["00:01", "23:59"]),
        ([f"{i} kW" for i in range(50, 74)], "number", ["7 kW", "740kW"]),
    ],
    ids=["months", "clock", "unit"],
)
def test_new_values_fall_in_order(client, write, cells, kind, new):
    model, column = feature(client, write(halves(cells)))
    assert column["type"] == kind
    assert labels(client, model, write({"x": new, "note": ["a", "b"]}), strict=True) == [0, 1]


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m", "%m/%Y", "%B %Y", "%b-%y", "%YM%m", "%Y年%m月", "%d%b%Y", "%Y-%b-%d"),
        *("%A, %B %dst, %Y", "%a, %d %b %Y 00:00:00 GMT", "%a %b %d 01:00:00 +0100 %Y"),
        *("%d/%b/%Y:00:00:00 +0000", "%Y%m%dT000000", "%Y/%m/%d 12:00 AM"),
    ],
)
def test_spellings_of_a_date(client, form):
    _, column = feature(client, halves([day.strftime(form) for day in MONTHS]))
    first, last = (datetime(*month, 1, tzinfo=UTC).timestamp() for month in ((2010, 1), (2011, 12)))
    assert (column["type"], column["range"]) == ("date", [first, last])


@pytest.mark.parametrize(
    ("cells", "extent"),
    [
        (["2010Q1", "2010-Q2", "Q3 2010", "2010-W52"], [1262304000, 1293408000]),
        (["12:05 AM", "9 am", "12:30 PM", "11:59:30 pm"], [300, 86370]),
        (["45s", "30 min", "1h 30m", "1 day, 2:00:00"], [45, 93600]),
        (["PT45S", "PT1H", "0 days 03:00:00", "P1DT2H"], [45, 93600]),
        (["23:10", "45:00", "59:30", "1:02:10"], [1390, 3730]),
        (["1 year", "2 years", "3 years", "10 years"], [1, 10]),
        (["20 m²", "35,5 m²", "50 m²", "61 m²"], [20, 61]),
    ],
)
def test_other_ordered_spellings(client, cells, extent):
    assert feature(client, halves(cells))[1]["range"] == extent


@pytest.mark.parametrize(
    "cells",
    [
        ["2008-09", "2011-12", "2012-13", "2013-14"],
        ["1st", "2nd", "3rd", "4th"],
        ["5", "5a", "6", "6a"],
        ["70 kg", "80 kg", "150 lb", "170 lb"],
        ["1.2.10", "1.2.11", "1.3.10", "2.1.10"],
    ],
)
def test_what_only_resembles_them_stays_categories(client, cells):
    assert feature(client, halves(cells))[1]["categories"] == sorted(cells)


@pytest.mark.parametrize("write", [as_parquet, lambda columns: as_xlsx(as_rows(columns))])
@pytest.mark.parametrize("kind", [time, lambda hours: timedelta(hours=hours)])
def test_stored_times_are_seconds(client, write, kind):
    model, column = feature(client, write(halves([kind(hour) for hour in range(1, 21)])))
    assert column["range"] == [3600, 72000]
    assert labels(client, model, {"x": ["02:05", "19:00"]}) == [0, 1]
    assert labels(client, model, {"x": [7500, 68400]}) == [0, 1]
    assert "not a time" in client.refused("/predict", b"x\n0.8\n", model=model["id"])


@pytest.mark.parametrize(
    ("trained", "other"), [("{} kW", "74 hp"), ("${}", "74 €"), ("{}", "7 kW")]
)
def test_another_unit_is_refused(client, trained, other):
    model, _ = feature(client, halves([trained.format(i) for i in range(50, 74)]))
    assert f"has '{other}'" in client.refused("/predict", {"x": [other]}, model=model["id"])
    assert labels(client, model, {"x": [51, 73]}) == [0, 1]


@EVERY_FORMAT
def test_long_codes_stay_apart(client, write):
    codes = [8944500102198304820 + i for i in range(4)]
    codes = list(map(str, codes)) if write is WRITERS["xlsx"] else codes
    model, column = feature(client, write(halves(sorted(codes * 5))))
    assert column["categories"] == list(map(str, codes))
    assert labels(client, model, write({"x": codes, "n": range(4)}), strict=True) == [0, 0, 1, 1]


def test_a_percent_cell_is_a_fraction(client):
    model, _ = feature(client, as_xlsx(as_rows(halves([i / 100 for i in range(1, 41)]))))
    assert "write 0.05 " in client.refused("/predict", {"x": ["5%"]}, model=model["id"])


def test_the_answer_says_which_order_its_own_dates_settled(client):
    model, _ = feature(client, halves(list(map(str, MONTHS))))
    for cells, order in ((["13/01/2010", "02/03/2011"], "day"), (["01/13/2010"], "month")):
        (warning,) = client.ok("/predict", {"x": cells}, model=model["id"])["warnings"]
        assert f"'x' were read with the {order} first" in warning
    assert "ambiguous" in client.refused("/predict", {"x": ["02/03/2011"]}, model=model["id"])
