"""Fetching, importing, listing and deleting models."""

import copy

import pytest

from tests.client import TEXTBOOK, mixed_table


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
        (["format_version"], 2, "newer stumpboost"),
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
