"""Processes: how a child stands to its parent, and giving memory back."""

import ctypes
import multiprocessing
import os
import threading
from collections.abc import Callable

from service.runtime.logs import configure_logging
from service.settings import Settings

# About two thirds of the weight of an ordinary process. Much less starves on a busy machine.
_NICENESS = 2


def become_child(settings: Settings) -> None:
    """Call first in a helper, which gives way to scoring."""
    configure_logging(settings)
    os.nice(_NICENESS)


def when_orphaned(action: Callable[[], None]) -> None:
    """Call `action` once the process that spawned this one, if any did, is gone."""
    if parent := multiprocessing.parent_process():

        def follow() -> None:
            parent.join()
            action()

        threading.Thread(target=follow, daemon=True).start()


def release_memory() -> None:
    """Hand back the free pages that glibc would keep for ever after a burst of requests."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
