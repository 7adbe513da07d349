"""The `stumpboost` command."""

import argparse
import gc
import logging
import os
import signal
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from pathlib import Path

from pydantic import ValidationError

from core.errors import StumpboostError, UnavailableError
from service.jobs.supervisor import supervised_worker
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
            _serve(settings, given["workers"], with_worker=not given["no_worker"])
        elif given["command"] == "worker":
            _work(settings)
        elif given["command"] == "backup":
            _back_up(settings, given["file"])
        else:
            _show_key(settings)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        sys.exit(f"STUMPBOOST_{str(error['loc'][0]).upper()} is not valid: {error['msg']}.")
    except UnavailableError as error:
        sys.exit(f"The store cannot be opened: {getattr(error.__cause__, 'orig', error)}")
    except (StumpboostError, OSError) as error:
        sys.exit(str(error))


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
    import uvicorn

    from service.runtime.protocol import GuardedProtocol, room_for_connections
    from service.store.database import Database
    from service.store.setup import set_up

    database = Database(settings)
    set_up(database, settings)
    database.engine.dispose()
    os.environ["STUMPBOOST_API_KEYS"] = ",".join(with_keys(settings).api_keys)
    url = f"http://{settings.host}:{settings.port}{settings.root_path}"
    log.info("Serving at %s, with Swagger UI at /docs, from the store at %s", url, database.place)
    # uvicorn raises the signal again once it has drained; this lets the worker drain after it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    most_connections = room_for_connections(settings.max_connections)
    protocol = partial(GuardedProtocol, settings=settings, most_connections=most_connections)
    with ExitStack() as stack:
        if processes > 1:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="stumpboost-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        if with_worker:
            stack.enter_context(supervised_worker(settings))
        uvicorn.run(
            "service.app:app_from_environment",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=max(1, processes),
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
    from service.jobs.worker import work
    from service.store.setup import set_up

    context = Context(settings)
    set_up(context.database, settings)
    work(context)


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
