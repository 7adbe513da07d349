"""Where the columns of a long table wait until they are needed."""

import pickle
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from core.errors import UnavailableError
from service.limits import Limits
from service.runtime.spool import Spool

Array = TypeVar("Array")

# Of the memory allowed for a decoded table. The rest is left to learning from it.
_SHARE_IN_MEMORY = 1 / 6


class Shelf:
    """Keeps NumPy and Arrow arrays: the first in memory, and the rest in a file with no name."""

    def __init__(self, limits: Limits, expected_bytes: int = 0) -> None:
        """If more is expected than fits, none of it takes up memory."""
        room = limits.decoded_bytes.most * _SHARE_IN_MEMORY
        self._room = room if expected_bytes <= room else 0
        self._spool: Spool | None = None
        self._lock = threading.Lock()

    def put(self, array: Array, size: int) -> Callable[[], Array]:
        """A function that gives the array back, as often as it is called."""
        with self._lock:
            self._room -= size
            if self._room >= 0:
                return lambda: array
            # The cells go to the file and back as they are; the pickle only describes them.
            buffers: list[pickle.PickleBuffer] = []
            description = pickle.dumps(array, 5, buffer_callback=buffers.append)
            try:
                spool = self._spool = Spool.create() if self._spool is None else self._spool
                places = [_append(spool, buffer.raw()) for buffer in buffers]
            except OSError as error:
                raise UnavailableError("There is no disk space for a table this long.") from error
        return lambda: pickle.loads(description, buffers=[spool[place] for place in places])


def _append(spool: Spool, data: Any) -> slice:
    start = len(spool)
    spool.write(data)
    return slice(start, start + len(data))
