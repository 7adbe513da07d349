"""Keeps one worker process running beside the API."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from service.runtime.processes import become_child, spawn
from service.settings import Settings

log = logging.getLogger(__name__)


@contextmanager
def supervised_worker(settings: Settings) -> Iterator[None]:
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            worker = spawn.Process(target=_work, args=(settings,), name="worker")
            worker.start()
            while worker.is_alive() and not stopping.wait(0.2):
                pass
            if stopping.is_set():
                worker.terminate()
                worker.join(settings.drain_seconds + 2)
                worker.kill()
            else:
                log.warning("The worker died", extra={"fields": {"exit_code": worker.exitcode}})
                stopping.wait(0.5)

    thread = threading.Thread(target=supervise)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _work(settings: Settings) -> None:
    become_child(settings)
    from service.actions.context import Context
    from service.jobs.worker import work

    work(Context(settings))
