"""A helper process, and the template that helpers are forked from.

The template has loaded the libraries and does nothing else, so a helper starts in milliseconds.
A helper lives until the API hangs up on it, and so takes with it all the memory that it used.
"""

import gc
import importlib
import logging
import os
import signal
import socket
import sys
import threading
from typing import Any, NoReturn

from service.actions.context import Context
from service.actions.registry import Compiled, Registry
from service.runtime.channel import Channel
from service.runtime.helpers import LOAD_PAGES, START_AFRESH
from service.runtime.logs import frames
from service.runtime.processes import become_child
from service.settings import Settings
from service.store.documents import read_document

log = logging.getLogger(__name__)

_MODELS_HELD = 4
# What reading, scoring or training on a large file would otherwise stop to load.
_PRELOADED = (
    "service.actions.inspect",
    "service.actions.predict",
    "service.actions.train",
    "service.answers.flat_answer",
    "service.formats.csv_arrow",
    "service.formats.long_table",
    "service.jobs.attempt",
    "sqlalchemy.dialects.sqlite",
)


def run_template() -> None:
    """Fork a helper for each socket that the API sends over standard input.

    The other orders are to load what draws pages, and to start afresh without it.
    """
    # A terminal and systemd signal the whole group, and the API wants its work finished first.
    # Helpers inherit this, so not even one that is just being forked is stopped.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    orders = socket.socket(fileno=0)
    settings: Settings = Channel(orders.dup()).receive()
    for module in _PRELOADED:
        importlib.import_module(module)
    # A collection in a helper would write to, and so copy, every page that it shares.
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while (order := socket.recv_fds(orders, 1, 1))[0]:
        if order[0] == START_AFRESH:
            # As the same process, so that the helpers at work keep their parent.
            os.execv(sys.executable, sys.orig_argv)
        if order[0] == LOAD_PAGES:
            importlib.import_module("service.report.preload")
            gc.freeze()
            continue
        with socket.socket(fileno=order[1][0]) as end:
            if not os.fork():
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                _help(Channel(end), settings)


def _help(channel: Channel, settings: Settings) -> NoReturn:
    def follow() -> None:
        channel.has_hung_up(wait=True)
        os._exit(0)

    try:
        become_child(settings)
        threading.Thread(target=follow, daemon=True).start()
        context = Context(settings)
        context.registry = _Borrowed(channel)
        while True:
            channel.send(_outcome(context, *channel.receive()))
    except Exception:
        if not channel.has_hung_up():
            log.exception("A helper could not take a task, or hand back its outcome")
    finally:
        os._exit(0)


def _outcome(context: Context, task: Any, args: Any, kwargs: Any) -> tuple[str, Any]:
    try:
        return "result", task(context, *args, **kwargs)
    except Exception as error:
        # Tracebacks do not survive pickling.
        error.__dict__["frames"] = frames(error)
        return "error", error


class _Borrowed(Registry):
    """Gets models from the API process, which still has those in use when the store is down."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        # By the hash that the API process gives their documents, the last used last.
        self._held: dict[int, Compiled] = {}

    def get(self, ref: str) -> Compiled:
        self._channel.send(("model", (ref, list(self._held))))
        if isinstance(reply := self._channel.receive(), Exception):
            raise reply
        key, document = reply
        self._held[key] = Compiled(read_document(document)) if document else self._held.pop(key)
        if len(self._held) > _MODELS_HELD:
            del self._held[next(iter(self._held))]
        return self._held[key]
