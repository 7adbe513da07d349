"""Wires the service together."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from core.errors import UnavailableError
from service.actions.context import Context
from service.api import (
    explain,
    exports,
    inference,
    inspect,
    jobs,
    models,
    predict,
    probes,
    report,
    train,
)
from service.api.gateway import Gateway
from service.api.openapi import DESCRIPTION, complete_openapi
from service.api.problems import handle_errors
from service.api.state import State
from service.jobs.recovery import expire_jobs
from service.runtime.helpers import Pool
from service.runtime.keys import with_keys
from service.runtime.logs import configure_logging
from service.runtime.processes import when_orphaned
from service.settings import Settings
from service.store.live import FLUSH_SECONDS

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 0.2
_FORGET_SECONDS = 600


def create_app(settings: Settings) -> ASGIApp:
    """The store must have been set up."""
    state = State(Pool(Context(settings)))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        stopping = threading.Event()
        state.context.registry.refresh()
        _repeat(state.context.registry.refresh, _REFRESH_SECONDS, stopping)
        _repeat(
            lambda: expire_jobs(state.context), min(30, settings.job_patience_seconds), stopping
        )
        _repeat(state.context.live.flush, FLUSH_SECONDS, stopping)
        _repeat(state.context.live.forget_old, _FORGET_SECONDS, stopping)
        yield
        stopping.set()
        state.tally.flush()
        await asyncio.to_thread(state.close)
        with suppress(UnavailableError):
            await asyncio.to_thread(state.context.live.flush)

    api = FastAPIOffline(
        title="stumpboost",
        version=version("stumpboost"),
        description=DESCRIPTION,
        lifespan=lifespan,
        servers=[{"url": settings.root_path}] if settings.root_path else None,
        root_path_in_servers=False,
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    resources = (train, predict, models, inspect, explain, exports, report, jobs, inference, probes)
    for resource in resources:
        api.include_router(resource.router)
    handle_errors(api)
    complete_openapi(api)
    app: ASGIApp = Gateway(api, state, with_keys(settings), predict.predict)
    if settings.allowed_origins:
        everything = {"allow_methods": ["*"], "allow_headers": ["*"], "expose_headers": ["*"]}
        app = CORSMiddleware(app, settings.allowed_origins, **everything)  # type: ignore[arg-type]
    return app


def app_from_environment() -> ASGIApp:
    """The app of a process that `stumpboost serve` runs, with the process tuned for serving."""
    settings = Settings.from_environment()
    configure_logging(settings)
    app = create_app(settings)
    when_orphaned(lambda: os.kill(os.getpid(), signal.SIGTERM))
    # A busy thread must hand the interpreter back to the event loop soon.
    sys.setswitchinterval(0.001)
    # Collections need not walk the libraries, nor start for each batch of freshly parsed rows.
    gc.freeze()
    gc.enable()
    gc.set_threshold(20_000, 20, 100)
    return app


def _repeat(chore: Callable[[], None], seconds: float, stopping: threading.Event) -> None:
    def loop() -> None:
        while not stopping.wait(seconds):
            try:
                chore()
            except UnavailableError:
                pass
            except Exception:
                log.exception("A background chore failed, and will be tried again")

    threading.Thread(target=loop, daemon=True).start()
