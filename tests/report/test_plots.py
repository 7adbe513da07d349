import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.report.text import distinct
from tests.client import TEXTBOOK, as_body, mixed_table
from tests.report.samples import NAMES, hostile_table, pixels, plot, shop_table, texts

PNG = b"\x89PNG"


def regions(response):
    """Where a two-class boundary is warm, which is the positive class; the lowest row first."""
    picture = pixels(response)
    return picture[..., 0] > picture[..., 2]


def runs(cells):
    return [bool(cells[0]), *cells[1:][cells[1:] != cells[:-1]].tolist()]


@pytest.mark.parametrize("task", ["two", "three", "amount"])
def test_each_kind_of_model_has_each_plot(client, models, task):
    model = models[task]
    top = [
        s["feature"] for s in client.http.get(f"/models/{model['id']}/shapes").json()["features"]
    ]
    assert [t for t in texts(plot(client, model, "boundary")) if t in top] == top[:2]
    assert [t for t in texts(plot(client, model, "importance")) if t in top] == top
    assert "missing" in texts(plot(client, model, "shape", feature="debt"))
    assert len(texts(plot(client, model, "calibration"))) > 5
    assert ("held out" in texts(plot(client, model, "learning-curve"))) == (task == "two")


def test_the_textbook_regions_follow_the_stumps(client):
    model = client.train(TEXTBOOK, n_estimators=3)
    first, last = (regions(plot(client, model, "boundary", n_estimators=n))[0] for n in (1, 3))
    assert runs(first) == [True, False]
    assert first.mean() == pytest.approx(0.3, abs=0.01)
    assert last[30::60].tolist() == [label == 1 for label in TEXTBOOK["y"]]


def test_regions_agree_with_predict_on_both_axes(client):
    a, b = (grid.ravel() for grid in np.meshgrid(range(10), range(6)))
    table = {"a": a, "b": b, "y": a + 2 * b > 11}
    model = client.train(table, n_estimators=15)
    drawn = regions(plot(client, model, "boundary", x="a", y="b"))[35::70, 30::60]
    assert drawn.ravel().tolist() == [p["label"] for p in client.predict(model, table)]


def test_format_is_chosen_by_the_query_and_then_by_accept(client, models):
    path, wants_png = f"/models/{models['two']['id']}/plots/importance", {"Accept": "image/png"}
    answer = client.http.get(path, headers=wants_png)
    assert (answer.headers["content-type"], answer.content[:4]) == ("image/png", PNG)
    answer = client.http.get(path, params={"format": "svg"}, headers=wants_png)
    assert "Importance" in texts(answer)
    assert "default-src 'none'" in answer.headers["content-security-policy"]


def test_dates_and_categories_label_their_axes(client):
    years = range(2001, 2021)
    table = {
        "day": [f"{year}-06-01" for year in years],
        "city": ["Lyon", "Oslo"] * 10,
        "y": [year > 2010 for year in years],
    }
    model = client.train(table, n_estimators=2)
    found = texts(client.send(f"/models/{model['id']}/plots/boundary", table))
    assert {"day", "city", "Lyon", "Oslo", "2020", "20 rows"} <= set(found)


def test_one_class_of_many_can_be_shown_alone(client, models):
    found = texts(plot(client, models["three"], "shape", feature="city", class_name="mid"))
    assert "score towards mid" in found
    assert "high" not in found


@pytest.mark.parametrize("task", ["two", "three", "amount"])
def test_points_need_only_the_plotted_features(client, models, task):
    table = mixed_table(50, task=task)
    del table["age"]
    placed = np.count_nonzero(~np.isnan(table["debt"]))
    answer = client.send(f"/models/{models[task]['id']}/plots/boundary", table, x="city", y="debt")
    assert any(text.endswith(f"{placed} of 50 rows") for text in texts(answer))


def test_points_come_as_a_file_or_as_unnamed_rows(client, models):
    path = f"/models/{models['two']['id']}/plots/boundary"
    file = b"age,city,y\n30,Lyon,no\n70,Oslo,yes\n"
    assert client.send(path, file, x="age", y="city", format="png").content[:4] == PNG
    body = {"rows": as_body(mixed_table(7))["rows"], "x": "city", "y": "age"}
    assert any(text.endswith("· 7 rows") for text in texts(client.http.post(path, json=body)))
    assert "'y'" in client.refused(path, {"age": [1], "city": ["Lyon"]}, x="age", y="city")
    assert "did you mean 'format'" in client.refused(path, file, fromat="png")


def test_a_dot_shows_the_mix_of_its_tied_rows(client):
    table = {"a": [0] * 40 + [1] * 40, "b": [0, 1] * 40, "y": [0] * 30 + [1] * 50}
    model = client.train(table, n_estimators=2)
    answer = client.send(f"/models/{model['id']}/plots/boundary", table)
    fills = re.findall(r"fill: (#\w+); stroke: #ffffff; stroke-width: 0.35", answer.text)
    # Of the four places, two hold both classes.
    assert sorted(map(fills.count, set(fills))) == [2, 4]
    assert any(text.endswith("mix rows · 80 rows") for text in texts(answer))


def test_regions_of_one_label_give_way_to_probabilities(client):
    table = {"x": [0] * 50 + [1] * 50, "y": ["no"] * 48 + ["yes"] * 22 + ["no"] * 30}
    answer = plot(client, client.train(table, algorithm="logitboost", n_estimators=9), "boundary")
    assert {"probability of yes", "the label is no everywhere", "30%"} <= set(texts(answer))


def test_a_class_keeps_its_colour_among_many(client):
    kinds = np.arange(480) % 24
    model = client.train({"x": kinds, "y": [f"c{k:02}" for k in kinds]}, n_estimators=60)
    names = [text for text in texts(plot(client, model, "shape")) if text.startswith("c")]

    def strokes(**options):
        svg = plot(client, model, "shape", **options).text
        return re.findall(r"stroke: (#\w+); stroke-width: 1.8", svg)

    assert len(set(strokes())) == 4
    assert strokes() == [colour for name in names for colour in strokes(class_name=name)]


def test_a_heat_map_shows_the_grid_of_the_shapes_either_way_round(client, shop):
    grids = client.http.get(f"/models/{shop['id']}/shapes").json()["pairs"]
    grid = next(grid for grid in grids if set(grid["features"]) == {"day (weekday)", "shop"})
    up, across = grid["features"]
    # Nothing was missing, so the last row and column are not drawn.
    effects = np.array(grid["contributions"])[:-1, :-1]

    def warm_cells(shape, **names):
        warm = regions(plot(client, shop, "pair", **names))
        sizes = zip(shape, warm.shape, strict=True)
        return warm[np.ix_(*(((np.arange(n) + 0.5) * size / n).astype(int) for n, size in sizes))]

    warm = warm_cells(effects.shape, x=across, y=up)
    assert (warm == (effects > 0))[np.abs(effects) > 0.05].all()
    assert (effects > 0.05).any()
    assert (warm_cells(warm.T.shape, x=up, y=across) == warm.T).all()


def test_a_bare_date_finds_its_calendar_pair(client, shop):
    assert {"day (weekday)", "mall"} <= set(texts(plot(client, shop, "pair", x="shop", y="day")))
    assert "it has" in plot(client, shop, "pair", x="day", y="price").json()["detail"]
    assert any("×" in text and "shop" in text for text in texts(plot(client, shop, "importance")))


def test_calendars_special_values_and_factors_are_in_words(client, shop):
    assert {"Mon", "Sun", "×1"} <= set(texts(plot(client, shop, "shape", feature="day (weekday)")))
    assert {"special", "999"} <= set(texts(plot(client, shop, "shape", feature="price")))
    answer = client.send(f"/models/{shop['id']}/plots/boundary", shop_table(), x="day (weekday)")
    assert {"Sat", "y per unit of hours"} <= set(texts(answer))


def test_regions_follow_a_pair(client):
    a, b = (grid.ravel() for grid in np.meshgrid(range(10), range(6)))
    table = {"a": a, "b": b, "y": (a > 3) != (b > 2)}
    tenfold = {name: np.tile(cells, 10) for name, cells in table.items()}
    model = client.train(tenfold, algorithm="logitboost", pairs=[["a", "b"]], n_estimators=8)
    drawn = regions(plot(client, model, "boundary", x="a", y="b"))[35::70, 30::60]
    assert drawn.ravel().tolist() == table["y"].tolist()


@given(st.lists(st.text("ab 好", max_size=40).map("Cancelled by the {} request".format)))
def test_shortened_names_stay_distinct(names):
    assert len(set(distinct(set(names), 20))) == len(set(names))


def test_shortened_names_show_where_they_differ():
    names = [f"Cancelled by the {who} request" for who in ("bank", "customer")]
    assert distinct(names, 22) == ["…bank request", "…customer request"]


def test_names_stay_text(client):
    model = client.train(hostile_table(), n_estimators=30)
    found = texts(plot(client, model, "importance"))
    assert {*NAMES[:3], "nul\ufffdbell\ufffd line\ufffd"} <= set(found)
    assert any(re.fullmatch("start_.{5,20}….{1,9}end", text) for text in found)
    found = texts(plot(client, model, "boundary", x=NAMES[0], y=NAMES[1]))
    assert {"_$x^$", "</svg><img src=x>", "<b>是</b>", "_$no$"} <= set(found)
    assert plot(client, model, "importance", format="png").content[:4] == PNG


@pytest.mark.parametrize(
    ("task", "kind", "params", "cause"),
    [
        ("two", "pie", {}, "'learning-curve'"),
        ("two", "shape", {"featur": "age"}, "did you mean 'feature'"),
        ("two", "shape", {"feature": "agee"}, "did you mean 'age'"),
        ("two", "shape", {"x": "age"}, "no option 'x'; it takes 'feature'"),
        ("two", "pair", {}, "has no pairs"),
        ("three", "roc", {}, "two classes"),
        ("two", "shape", {"format": "gif"}, "'svg' or 'png'"),
        ("two", "shape", {"class_name": "yes"}, "more than two classes"),
        ("three", "shape", {"class_name": "top"}, "no class 'top'"),
        ("two", "boundary", {"x": "age", "y": "age"}, "both 'age'"),
        ("two", "boundary", {"n_estimators": 0}, "n_estimators"),
        ("amount", "boundary", {"n_estimators": 1}, "AdaBoost only"),
    ],
)
def test_a_bad_request_names_its_cause(client, models, task, kind, params, cause):
    answer = plot(client, models[task], kind, **params)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]


def test_concurrent_plots_do_not_mix(client, models):
    def draw(feature):
        return plot(client, models["two"], "shape", feature=feature).content

    with ThreadPoolExecutor(6) as pool:
        pictures = list(pool.map(draw, ["age", "debt", "city"] * 2))
    assert pictures[:3] == pictures[3:]
    assert len(set(pictures)) == 3


def test_the_routes_load_no_heavy_library():
    code = "import sys, service.api.pages, service.api.plots; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "jinja2", "pandas", "pyarrow"} & set(loaded)
