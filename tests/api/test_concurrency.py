"""Requests that are scored together still get their own answers."""

import asyncio
from contextlib import asynccontextmanager

import httpx

from service.actions.context import Context
from service.api import batching
from service.app import create_app
from service.runtime.helpers import Pool
from service.settings import Settings
from tests.client import as_body, mixed_table


def test_requests_in_a_batch_get_what_they_would_get_alone(server, client, monkeypatch):
    table = mixed_table(task="three")
    models = [client.train(table, n_estimators=rounds)["id"] for rounds in (5, 40)]
    rows = [row[:3] for row in as_body(table)["rows"]]
    rows[7][2], rows[20][0], rows[31][0] = "Rome", "old", 9_999
    bodies = [{"model": models[i % 2], "rows": rows[i : i + i % 5]} for i in range(60)]
    alone = [server.http.post("/predict", json=body | {"explain": False}) for body in bodies]
    assert {response.status_code for response in alone} == {200, 422}

    batches, answer = [], batching._answer

    def watched(compiled, requests, *others):
        batches.append(len(requests))
        answer(compiled, requests, *others)

    monkeypatch.setattr(batching, "_answer", watched)

    # With the app in this process, all requests arrive in one turn of the event loop.
    async def together():
        settings = Settings(data_dir=server.folder / "data")
        app = create_app(settings, Pool(Context(settings)), with_worker=False)
        transport = httpx.ASGITransport(app)
        async with (
            running(app),
            httpx.AsyncClient(transport=transport, base_url=server.url) as http,
        ):
            for body in bodies[:2]:
                await http.post("/predict", json=body)
            return await asyncio.gather(*(http.post("/predict", json=body) for body in bodies))

    assert [response.text for response in asyncio.run(together())] == [r.text for r in alone]
    assert max(batches) > 20


@asynccontextmanager
async def running(app):
    events, replies = asyncio.Queue(), asyncio.Queue()
    life = asyncio.create_task(app({"type": "lifespan"}, events.get, replies.put))
    await events.put({"type": "lifespan.startup"})
    await replies.get()
    try:
        yield
    finally:
        await events.put({"type": "lifespan.shutdown"})
        await life
