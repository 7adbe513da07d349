"""Child processes that cannot outlive their parent."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable

from service.runtime.logs import configure_logging
from service.settings import Settings

# About two thirds of the weight of an ordinary process. Much less starves on a busy machine.
_NICENESS = 2

spawn = multiprocessing.get_context("spawn")


def become_child(settings: Settings) -> None:
    """Call first in a child. It gives way to scoring, and leaves Ctrl-C to the parent."""
    configure_logging(settings)
    os.nice(_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    when_orphaned(lambda: os._exit(1))


def when_orphaned(action: Callable[[], None]) -> None:
    """Call `action` once the process that spawned this one, if any did, is gone."""
    if parent := multiprocessing.parent_process():

        def follow() -> None:
            parent.join()
            action()

        threading.Thread(target=follow, daemon=True).start()


def release_memory() -> None:
    """Hand back what the allocators of Arrow and glibc would hoard after a large table."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
