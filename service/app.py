"""Wires the service together."""

import asyncio
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version

from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from core.errors import UnavailableError
from service.actions.context import Context
from service.api import (
    columns,
    explain,
    exports,
    inference,
    inspect,
    jobs,
    live,
    models,
    pages,
    plots,
    predict,
    probes,
    train,
)
from service.api.gateway import Gateway
from service.api.openapi import DESCRIPTION, complete_openapi
from service.api.problems import handle_errors
from service.api.state import State
from service.jobs.recovery import expire_jobs
from service.jobs.worker import Worker
from service.runtime.chores import repeat
from service.runtime.helpers import Pool
from service.runtime.keys import with_keys
from service.runtime.logs import configure_logging
from service.runtime.processes import release_memory, when_orphaned
from service.settings import Settings
from service.store.live import FLUSH_SECONDS

_REFRESH_SECONDS = 0.2
_RELEASE_SECONDS = 5
_FORGET_SECONDS = 600


def create_app(settings: Settings, pool: Pool, with_worker: bool) -> ASGIApp:
    """The store must have been set up."""
    state = State(pool)
    api = FastAPIOffline(
        title="stumpboost",
        version=version("stumpboost"),
        description=DESCRIPTION,
        lifespan=lambda _: _running(state, with_worker),
        servers=[{"url": settings.root_path}] if settings.root_path else None,
        root_path_in_servers=False,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    resources = (
        train,
        predict,
        columns,
        models,
        inspect,
        live,
        explain,
        exports,
        plots,
        pages,
        jobs,
        inference,
        probes,
    )
    for resource in resources:
        api.include_router(resource.router)
    handle_errors(api)
    complete_openapi(api)
    app: ASGIApp = Gateway(api, state, with_keys(settings), predict.predict)
    if settings.allowed_origins:
        everything = {"allow_methods": ["*"], "allow_headers": ["*"], "expose_headers": ["*"]}
        app = CORSMiddleware(app, settings.allowed_origins, **everything)  # type: ignore[arg-type]
    return app


def app_from_environment(pool: Pool | None = None, with_worker: bool = False) -> ASGIApp:
    """The app of a process that `stumpboost serve` runs, with the process tuned for serving."""
    settings = Settings.from_environment()
    configure_logging(settings)
    app = create_app(settings, pool or Pool(Context(settings)), with_worker)
    when_orphaned(lambda: os.kill(os.getpid(), signal.SIGTERM))
    # A busy thread must hand the interpreter back to the event loop soon.
    sys.setswitchinterval(0.001)
    # Collections need not walk the libraries, nor start for each batch of freshly parsed rows.
    gc.freeze()
    gc.enable()
    gc.set_threshold(20_000, 20, 100)
    return app


@asynccontextmanager
async def _running(state: State, with_worker: bool) -> AsyncIterator[None]:
    """What goes on beside the requests, from before the first until after the last."""
    context, stopping = state.context, threading.Event()
    context.registry.refresh()
    repeat(context.registry.refresh, _REFRESH_SECONDS, stopping)
    expire = partial(expire_jobs, context, started=time.monotonic())
    repeat(expire, min(30, context.settings.job_patience_seconds), stopping)
    repeat(context.live.flush, FLUSH_SECONDS, stopping)
    repeat(context.live.forget_old, _FORGET_SECONDS, stopping)
    repeat(release_memory, _RELEASE_SECONDS, stopping)
    worker = Worker(state.pool, asyncio.get_running_loop()) if with_worker else None
    if worker:
        await asyncio.to_thread(worker.start)
    yield
    state.counter.flush()
    if worker:
        await asyncio.to_thread(worker.stop)
    stopping.set()
    await asyncio.to_thread(state.close)
    with suppress(UnavailableError):
        await asyncio.to_thread(context.live.flush)
