"""Work that a process repeats in the background."""

import logging
import threading
from collections.abc import Callable

from core.errors import UnavailableError

log = logging.getLogger(__name__)


def repeat(chore: Callable[[], None], seconds: float, stopping: threading.Event) -> None:
    """In a thread of its own, so that a chore that waits for the store holds up no other."""

    def loop() -> None:
        while not stopping.wait(seconds):
            try:
                chore()
            except UnavailableError:
                pass
            except Exception:
                log.exception("A background chore failed, and will be tried again")

    threading.Thread(target=loop, daemon=True).start()
