"""Large bodies, on their way between processes."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.reduction import DupFd
from typing import Any

from core.errors import UnavailableError

# Bodies up to this size stay in memory.
SMALL_BYTES = 1 << 20


class Spool:
    """Bytes in a file with no name, so that a crash leaves nothing behind.

    It is pickled as its descriptor: copying a large body would hold up the event loop.
    """

    _descriptor: int = -1

    def __init__(self, lent: Any = None) -> None:
        if lent:
            self._descriptor = lent.detach()

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, (DupFd(self._descriptor),)

    def __len__(self) -> int:
        return os.fstat(self._descriptor).st_size

    def write(self, data: bytes) -> None:
        try:
            if self._descriptor < 0:
                with tempfile.TemporaryFile() as file:
                    self._descriptor = os.dup(file.fileno())
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        except OSError as error:
            raise UnavailableError("There is no disk space for a body this large.") from error

    def read(self) -> bytes:
        with open(self._descriptor, "rb", buffering=0, closefd=False) as file:
            file.seek(0)
            return file.read()

    def blocks(self) -> Iterator[bytes]:
        for start in range(0, len(self), SMALL_BYTES):
            yield os.pread(self._descriptor, SMALL_BYTES, start)

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    __del__ = close


def spooled(data: bytes) -> bytes | Spool:
    """`data`, in a spool if it is large and the disk has room."""
    if len(data) > SMALL_BYTES:
        with suppress(UnavailableError):
            spool = Spool()
            spool.write(data)
            return spool
    return data
