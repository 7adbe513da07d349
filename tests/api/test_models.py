"""Fetching, importing, listing and deleting models."""

import copy
from datetime import datetime
from operator import itemgetter

import pytest

from tests.client import TEXTBOOK, as_body, mixed_table
from tests.servers import eventually


@pytest.fixture
def document(client):
    return client.document(client.train(mixed_table(), n_estimators=8))


@pytest.mark.parametrize("options", [{}, {"algorithm": "logitboost"}])
@pytest.mark.parametrize("task", ["two", "three"])
def test_a_document_round_trips_to_the_bit(client, task, options):
    table = mixed_table(task=task)
    model = client.train(table, **options)
    text, before = client.http.get(f"/models/{model['id']}").text, client.predict(model, table)
    assert client.http.post("/models", content=text).status_code == 200
    assert client.http.delete(f"/models/{model['id']}").status_code == 204
    assert "no model" in client.refused("/predict", table, 404, model=model["id"])
    stored = client.http.post("/models", content=text)
    assert stored.status_code == 201
    assert client.http.get(stored.headers["location"]).text == text
    assert client.predict(model, table) == before


def test_another_document_under_the_same_id_conflicts(client, document):
    document["stumps"][0]["alpha"] += 1
    assert client.http.post("/models", json=document).status_code == 409


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["format_version"], 3, "newer stumpboost"),
        (["stumps", 0, "feature"], "height", "not among the features"),
        (["stumps", 0, "threshold"], 1e9, "not among its feature's edges"),
        (["stumps", 0, "alpha"], -1, "alpha"),
        (["stumps", 0, "alpha"], 1e308, "alpha"),
        (["stumps", 0, "polarity"], 0, "polarity"),
        (["stumps", 0, "polarity"], [1, -1], "one for each score"),
        (["columns", 0, "edges", 0], 1e9, "ascending"),
        (["columns", 0, "missing_share"], 0.5, "add up to 1"),
        (["classes"], ["no", "no"], "distinct"),
        (["n_stumps"], 1, "n_stumps"),
        (["algorithm"], "logitboost", "kind"),
        (["id"], "../x", "id"),
    ],
)
def test_an_imported_document_is_validated_in_full(client, document, path, value, cause):
    broken = part = copy.deepcopy(document) | {"id": "broken"}
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    response = client.http.post("/models", json=broken)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_pages_run_from_newest_to_oldest(client):
    for _ in range(5):
        client.train(TEXTBOOK, n_estimators=1, name="paged")
    path, pages = "/models?name=paged&limit=2", []
    while path:
        page = client.http.get(path).json()
        pages.append([item["version"] for item in page["items"]])
        path = page["next"]
    assert pages == [[5, 4], [3, 2], [1]]


def test_a_bare_name_follows_production_once_that_is_set(client):
    def live():
        return client.ok("/predict", TEXTBOOK, model="promoted")["model_id"]

    first = client.train(TEXTBOOK, n_estimators=1, name="promoted")
    assert live() == first["id"]
    second = client.train(TEXTBOOK, n_estimators=2, name="promoted")
    assert live() == second["id"]
    client.http.put(
        "/models/promoted/aliases/production", content='{"version": 1}'
    ).raise_for_status()
    client.train(TEXTBOOK, n_estimators=3, name="promoted")
    assert live() == first["id"]
    assert client.http.get("/models/promoted/aliases").json() == {"production": 1}
    listed = client.http.get("/models?name=promoted").json()["items"]
    assert [item["aliases"] for item in listed] == [[], [], ["production"]]
    assert "<code>production</code>" in client.http.get("/").text
    assert client.http.delete("/models/promoted@1").status_code == 409
    assert client.http.delete("/models/promoted@3").status_code == 204
    refusal = client.http.delete("/models/promoted/aliases/production")
    assert refusal.status_code == 409 and "newest version, 2" in refusal.json()["detail"]
    assert live() == first["id"]
    assert client.http.delete("/models/promoted/aliases/production?force=true").status_code == 204
    assert live() == second["id"]


def test_an_alias_is_not_moved_to_other_answers_unless_forced(client):
    def move(query="", **to):
        return client.http.put(f"/models/guarded/aliases/production{query}", json=to)

    wider = TEXTBOOK | {"w": TEXTBOOK["x"][::-1]}
    for table, target in (
        (TEXTBOOK, "y"),
        ({"x": TEXTBOOK["x"], "z": TEXTBOOK["y"]}, "z"),
        (wider | {"y": [f"class {y}" for y in TEXTBOOK["y"]]}, "y"),
        (wider, "y"),
    ):
        client.train(table, target, name="guarded", n_estimators=2)
    assert move(version=1).json()["new_features"] == []
    for version, causes in (2, ["target 'z'", "force=true"]), (3, ["'class 1'", "needs 'w'"]):
        refusal = move(version=version)
        assert refusal.status_code == 409 and all(cause in refusal.text for cause in causes)
    assert client.http.get("/models/guarded/aliases").json() == {"production": 1}
    assert move(version=4).json()["new_features"] == ["w"]
    assert move(version=2, force=True).json()["version"] == 2
    assert move("?force=true", version=3).json()["version"] == 3


def test_an_alias_is_set_by_the_id_of_one_of_its_names_models(client):
    ours, other = (client.train(TEXTBOOK, n_estimators=1, name=n)["id"] for n in ("by-id", "other"))
    choices = [{"model_id": ours}, {"model_id": other}, {"model_id": ours, "version": 2}, {}]
    answers = [client.http.put("/models/by-id/aliases/staging", json=to) for to in choices]
    assert [answer.status_code for answer in answers] == [200, 404, 409, 422]
    assert client.http.get("/models/by-id/aliases").json() == {"staging": 1}


def test_history_tells_what_each_request_did_and_outlives_the_models(client):
    def ask(request_id, method, path, **request):
        headers = {"X-Request-ID": request_id}
        return client.http.request(method, path, headers=headers, **request).raise_for_status()

    table = as_body(TEXTBOOK) | {"target": "y", "name": "told", "n_estimators": 2}
    ask("a", "POST", "/train", json=table)
    ask("b", "POST", "/train", json=table | {"wait": False})
    document = eventually(lambda: (d := client.http.get("/models/told@2")).is_success and d).json()
    ask("c", "PUT", "/models/told/aliases/staging", json={"version": 1})
    ask("d", "PUT", "/models/told/aliases/staging", json={"version": 2})
    ask("e", "DELETE", "/models/told/aliases/staging")
    ask("f", "POST", "/models", json=document | {"id": "told-again"})
    for version in 1, 2, 3:
        ask(f"g{version}", "DELETE", f"/models/told@{version}")

    first = client.http.get("/models/told/history?limit=5").json()
    events = first["items"] + client.http.get(first["next"]).json()["items"]
    shown = itemgetter("request_id", "action", "version", "alias", "previous_version")
    assert list(map(shown, reversed(events))) == [
        ("a", "created", 1, None, None),
        ("b", "created", 2, None, None),
        ("c", "alias_set", 1, "staging", None),
        ("d", "alias_set", 2, "staging", 1),
        ("e", "alias_deleted", 2, "staging", None),
        ("f", "created", 3, None, None),
        *((f"g{version}", "deleted", version, None, None) for version in (1, 2, 3)),
    ]
    times = [datetime.fromisoformat(event["time"]) for event in events]
    assert times == sorted(times, reverse=True)
    assert times[-2] >= datetime.fromisoformat(document["created_at"])
    assert client.http.get("/models/untold/history").status_code == 404


def test_an_edited_model_says_so_and_loses_the_figures_of_the_original(client):
    table = mixed_table()
    model = client.train(table, algorithm="logitboost", n_estimators=8)
    document = client.document(model)
    copied = client.http.post("/models", json=document | {"id": "copied"}).json()
    assert copied["metrics"] == model["metrics"]
    for stump in document["stumps"]:
        stump["step"] = [-step for step in stump["step"]]
    edited = client.http.post("/models", json=document | {"id": "negated"}).json()
    assert edited["edited"] and not edited["metrics"].get("training")
    assert "edited" in client.http.get("/models/negated/report").text
    assert client.http.post("/models", json=client.document(edited)).status_code == 200


def test_an_edited_side_for_missing_values_is_obeyed_or_refused(client):
    def flipped(feature):
        changed = copy.deepcopy(document) | {"id": f"flipped-{feature}"}
        stump = next(stump for stump in changed["stumps"] if stump["feature"] == feature)
        stump["missing"] = "below" if stump["missing"] == "above" else "above"
        return client.http.post("/models", json=changed)

    model = client.train(mixed_table(), algorithm="logitboost", n_estimators=8)
    document, gap = client.document(model), {"age": [40], "debt": [None], "city": ["Oslo"]}
    assert client.scores(flipped("debt").json(), gap) != client.scores(model, gap)
    # Training saw no missing age.
    assert flipped("age").status_code == 422
