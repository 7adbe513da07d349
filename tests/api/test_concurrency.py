"""Requests that are scored together still get their own answers."""

import asyncio

import httpx

from tests.client import as_body, mixed_table


def test_concurrent_requests_get_what_they_would_get_alone(server, client):
    table = mixed_table(task="three")
    models = [client.train(table, n_estimators=rounds)["id"] for rounds in (5, 40)]
    rows = [row[:3] for row in as_body(table)["rows"]]
    rows[7][2], rows[20][0] = "Rome", "old"
    bodies = [{"model": models[i % 2], "rows": rows[i : i + i % 5]} for i in range(200)]

    async def together():
        async with httpx.AsyncClient(base_url=server.url, trust_env=False, timeout=60) as http:
            return await asyncio.gather(*(http.post("/predict", json=body) for body in bodies))

    alone = [server.http.post("/predict", json=body | {"explain": False}) for body in bodies]
    assert {response.status_code for response in alone} == {200, 422}
    assert [response.text for response in asyncio.run(together())] == [r.text for r in alone]
