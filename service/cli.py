"""The `stumpboost` command."""

import argparse
import gc
import logging
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from pydantic import ValidationError

from core.errors import StumpboostError, UnavailableError
from service.runtime.keys import key_file, with_keys
from service.runtime.logs import configure_logging
from service.settings import Settings

log = logging.getLogger(__name__)


def main() -> None:
    given = vars(_parser().parse_args())
    # The core does its own threading and calls no BLAS, whose idle threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for name in ("host", "port"):
        if given.get(name) is not None:
            # Through the environment, so that further API processes see it too.
            os.environ[f"STUMPBOOST_{name.upper()}"] = str(given[name])
    try:
        settings = Settings.from_environment()
        configure_logging(settings)
        if given["command"] == "serve":
            _serve(settings, max(1, given["workers"]), with_worker=not given["no_worker"])
        elif given["command"] == "worker":
            _work(settings)
        elif given["command"] == "backup":
            _back_up(settings, given["file"])
        else:
            _show_key(settings)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        cause = error["msg"].removeprefix("Value error, ")
        sys.exit(f"STUMPBOOST_{str(error['loc'][0]).upper()} is not valid: {cause}.")
    except UnavailableError as error:
        sys.exit(f"The store cannot be opened: {getattr(error.__cause__, 'orig', error)}")
    except (StumpboostError, OSError) as error:
        sys.exit(str(error))
    _exit()


def _exit() -> NoReturn:
    """Without waiting for threads: one of DBOS may be waiting for a store that is down."""
    sys.stdout.flush()
    os._exit(0)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stumpboost",
        description="Turn a table into a served, explainable model.",
        epilog="Other settings come from STUMPBOOST_* environment variables.",
    )
    parser.add_argument("--version", action="version", version=version("stumpboost"))
    commands = parser.add_subparsers(dest="command", required=True)
    serve = commands.add_parser("serve", help="run the API, with a training worker beside it")
    serve.add_argument("--host", help="default: 127.0.0.1; any other turns API keys on")
    serve.add_argument("--port", type=int, help="default: 8000")
    serve.add_argument("--workers", type=int, default=1, help="API processes; default: 1")
    serve.add_argument("--no-worker", action="store_true", help="leave jobs to other machines")
    commands.add_parser("worker", help="run a training worker alone")
    backup = commands.add_parser("backup", help="copy the SQLite store, even while it is served")
    backup.add_argument("file", type=Path, help="replaced if it exists")
    commands.add_parser("key", help="show the API key that the server made for itself")
    return parser


def _serve(settings: Settings, processes: int, with_worker: bool) -> None:
    # Loading libraries makes no garbage worth a collection; the app turns it back on.
    gc.disable()
    from service.actions.context import Context
    from service.runtime.helpers import Pool

    # First, so that the helpers' libraries load while those of the API do.
    context = Context(settings)
    pool = Pool(context) if with_worker or processes == 1 else None
    from service.app import app_from_environment
    from service.jobs.worker import working_alone
    from service.store.setup import set_up

    set_up(context.database, settings)
    os.environ["STUMPBOOST_API_KEYS"] = ",".join(with_keys(settings).api_keys)
    url = f"http://{settings.host}:{settings.port}{settings.root_path}"
    place = context.database.place
    log.info("Serving at %s, with Swagger UI at /docs, from the store at %s", url, place)
    # uvicorn raises the signal again once it has drained.
    signal.signal(signal.SIGTERM, lambda *_: _exit())
    if processes == 1:
        _listen(settings, partial(app_from_environment, pool, with_worker), processes)
        return
    gc.enable()
    with (
        tempfile.TemporaryDirectory(prefix="stumpboost-metrics-") as folder,
        working_alone(pool) if pool else nullcontext(),
    ):
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        _listen(settings, "service.app:app_from_environment", processes)


def _listen(settings: Settings, factory: Callable[[], object] | str, processes: int) -> None:
    import uvicorn

    from service.runtime.protocol import GuardedProtocol, room_for_connections

    most_connections = room_for_connections(settings.max_connections)
    protocol = partial(GuardedProtocol, settings=settings, most_connections=most_connections)
    uvicorn.run(
        factory,
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=processes,
        http=protocol,  # type: ignore[arg-type]
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=settings.idle_seconds,
        timeout_graceful_shutdown=settings.drain_seconds,
    )


def _work(settings: Settings) -> None:
    from service.actions.context import Context
    from service.jobs.worker import working_alone
    from service.runtime.helpers import Pool
    from service.store.setup import set_up

    pool, stopping = Pool(Context(settings)), threading.Event()
    set_up(pool.context.database, settings)
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    with working_alone(pool), suppress(KeyboardInterrupt):
        stopping.wait()


def _back_up(settings: Settings, file: Path) -> None:
    from service.store.backup import back_up
    from service.store.database import Database

    back_up(Database(settings), file)


def _show_key(settings: Settings) -> None:
    if settings.api_keys:
        sys.exit("Keys are set in STUMPBOOST_API_KEYS, so none was made.")
    if not key_file(settings).exists():
        sys.exit("There is no key: one is made when the server first binds beyond loopback.")
    print(key_file(settings).read_text().strip())
