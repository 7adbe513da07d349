"""Large bodies, kept out of memory and passed between processes as files."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Self

from core.errors import UnavailableError

# Bodies up to this size stay in memory.
SMALL_BYTES = 1 << 20
_LONGEST_READ = 1 << 30
_closer = ThreadPoolExecutor(1, "closer")


class Spool:
    """Bytes in a file with no name, so a crash leaves nothing behind. It slices as bytes do."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    @classmethod
    def create(cls, folder: Path | None = None) -> Self:
        # TemporaryFile makes its files so that they can never be given a name.
        with suppress(AttributeError, OSError):
            return cls(os.open(folder or tempfile.gettempdir(), os.O_TMPFILE | os.O_RDWR, 0o600))
        with tempfile.TemporaryFile(dir=folder) as file:
            return cls(os.dup(file.fileno()))

    @classmethod
    def open(cls, path: Path) -> Self:
        return cls(os.open(path, os.O_RDONLY))

    def __len__(self) -> int:
        return os.fstat(self.descriptor).st_size

    def __getitem__(self, part: slice) -> bytes:
        start, stop, _ = part.indices(len(self))
        reads = range(start, stop, _LONGEST_READ)
        return b"".join(
            os.pread(self.descriptor, min(_LONGEST_READ, stop - at), at) for at in reads
        )

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(self.descriptor, rest) :]

    def save(self, path: Path) -> None:
        """Give the file a name. Its bytes are copied only if they are on another disk."""
        try:
            # Only with a directory's descriptor does Python follow the link in /proc.
            os.link(f"/proc/self/fd/{self.descriptor}", path, src_dir_fd=self.descriptor)
        except OSError:
            path.touch(0o600)
            with path.open("wb") as copy:
                shutil.copyfileobj(Stream(self), copy)

    def close(self) -> None:
        """In a thread, since freeing a large file takes tens of milliseconds."""
        descriptor, self.descriptor = self.descriptor, -1
        if descriptor >= 0:
            _closer.submit(os.close, descriptor)

    def __del__(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)


Body = bytes | Spool


def close(body: Body) -> None:
    if isinstance(body, Spool):
        body.close()


class Collector:
    """Gathers pieces into a body, which moves to a spool in `folder` once it is past `small`."""

    def __init__(self, folder: Path | None = None, small: int = SMALL_BYTES) -> None:
        self.size, self._folder, self._small = 0, folder, small
        self._pieces: list[bytes] = []
        self._spool: Spool | None = None

    def add(self, piece: bytes) -> None:
        self.size += len(piece)
        self._pieces.append(piece)
        if self.size <= self._small:
            return
        try:
            self._spool = Spool.create(self._folder) if self._spool is None else self._spool
            self._spool.write(b"".join(self._pieces))
        except OSError as error:
            self.discard()
            raise UnavailableError("There is no disk space for a body this large.") from error
        self._pieces.clear()

    def discard(self) -> None:
        if self._spool is not None:
            self._spool.close()

    def body(self) -> Body:
        return b"".join(self._pieces) if self._spool is None else self._spool


def collect(pieces: Iterable[bytes]) -> Body:
    collector = Collector()
    for piece in pieces:
        collector.add(piece)
    return collector.body()


def blocks(body: Body, start: int = 0, overlap: int = 0) -> Iterator[bytes]:
    """The body from `start` on, in pieces that each repeat `overlap` bytes of the next."""
    return (body[at : at + SMALL_BYTES + overlap] for at in range(start, len(body), SMALL_BYTES))


class Stream(io.BufferedIOBase):
    """A body as a file, from `start` to `stop`. Each has a position of its own."""

    name = "body"

    def __init__(self, body: Body, start: int = 0, stop: int | None = None) -> None:
        self._body, self._start, self._position = body, start, start
        self._stop = len(body) if stop is None else stop

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        origin = (self._start, self._position, self._stop)[whence]
        self._position = max(self._start, origin + offset)
        return self._position - self._start

    def read(self, size: int | None = -1, /) -> bytes:
        stop = self._stop if size is None or size < 0 else min(self._stop, self._position + size)
        piece = self._body[self._position : stop]
        self._position += len(piece)
        return piece

    read1 = read
