"""Large bodies, kept out of memory and passed between processes as files."""

import io
import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.reduction import DupFd
from typing import Any

from core.errors import UnavailableError

# Bodies up to this size stay in memory.
SMALL_BYTES = 1 << 20
_LONGEST_READ = 1 << 30


class Spool:
    """Bytes in a file with no name, so that a crash leaves nothing behind. It slices as bytes do.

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

    def __getitem__(self, part: slice) -> bytes:
        start, stop, _ = part.indices(len(self))
        reads = range(start, stop, _LONGEST_READ)
        return b"".join(
            os.pread(self._descriptor, min(_LONGEST_READ, stop - at), at) for at in reads
        )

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

    def close(self) -> None:
        """In a thread, since freeing a large file takes tens of milliseconds."""
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            threading.Thread(target=os.close, args=(descriptor,)).start()

    def __del__(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)


Body = bytes | Spool


class Collector:
    """Gathers pieces into a body, which moves to a spool once it is large."""

    __slots__ = ("_pieces", "_spool", "size")

    def __init__(self) -> None:
        self.size = 0
        self._pieces: list[bytes] = []
        self._spool: Spool | None = None

    def add(self, piece: bytes) -> None:
        self.size += len(piece)
        self._pieces.append(piece)
        if self.size > SMALL_BYTES:
            self._spool = Spool() if self._spool is None else self._spool
            self._spool.write(b"".join(self._pieces))
            self._pieces.clear()

    def body(self) -> Body:
        return b"".join(self._pieces) if self._spool is None else self._spool


def collect(pieces: Iterable[bytes]) -> Body:
    collector = Collector()
    for piece in pieces:
        collector.add(piece)
    return collector.body()


def spooled(pieces: Callable[[], Iterable[bytes]]) -> Body:
    """An answer from its `pieces`, which are made again, in memory, if the disk is full."""
    try:
        return collect(pieces())
    except UnavailableError:
        return b"".join(pieces())


def blocks(body: Body, start: int = 0, overlap: int = 0) -> Iterator[bytes]:
    """The body from `start` on, in pieces that each repeat `overlap` bytes of the next."""
    return (body[at : at + SMALL_BYTES + overlap] for at in range(start, len(body), SMALL_BYTES))


class Stream(io.BufferedIOBase):
    """A body as a file, from `start` to `stop`. Each has a position of its own."""

    name = "body"

    def __init__(self, body: Body, start: int = 0, stop: int | None = None) -> None:
        self._body, self._position = body, start
        self._stop = len(body) if stop is None else stop

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1, /) -> bytes:
        stop = self._stop if size is None or size < 0 else min(self._stop, self._position + size)
        piece = self._body[self._position : stop]
        self._position += len(piece)
        return piece

    read1 = read
