"""Messages between two processes. A spool in one travels as its descriptor, not as its bytes."""

import io
import pickle
import select
import socket
import struct
from contextlib import suppress
from typing import Any

from service.runtime.spool import Spool

_LENGTH = struct.Struct("Q")
_MAX_SPOOLS = 16


class Channel:
    """One end of a socket pair. It raises `ConnectionError` once either end has hung up."""

    def __init__(self, end: socket.socket) -> None:
        self._socket = end

    def send(self, message: object) -> None:
        packer = _Packer(data := io.BytesIO())
        packer.dump(message)
        socket.send_fds(self._socket, [_LENGTH.pack(data.tell())], packer.descriptors)
        self._socket.sendall(data.getbuffer())

    def receive(self) -> Any:
        length, descriptors, _, _ = socket.recv_fds(self._socket, _LENGTH.size, _MAX_SPOOLS)
        spools = list(map(Spool, descriptors))
        if not length:
            raise ConnectionResetError
        rest = memoryview(data := bytearray(*_LENGTH.unpack(length)))
        while rest:
            if not (count := self._socket.recv_into(rest)):
                raise ConnectionResetError
            rest = rest[count:]
        return _Unpacker(data, spools).load()

    def has_hung_up(self, wait: bool = False) -> bool:
        poll = select.poll()
        poll.register(self._socket, select.POLLHUP)
        return bool(poll.poll(None if wait else 0))

    def hang_up(self) -> None:
        """Also wakes a thread that is waiting on this end."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def __del__(self) -> None:
        self._socket.close()


class _Packer(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.descriptors: list[int] = []

    def reducer_override(self, part: Any) -> Any:
        if not isinstance(part, Spool):
            return NotImplemented
        self.descriptors.append(part.descriptor)
        return Spool, (len(self.descriptors) - 1,)


class _Unpacker(pickle.Unpickler):
    def __init__(self, data: bytearray, spools: list[Spool]) -> None:
        super().__init__(io.BytesIO(data))
        self._spools = spools

    def find_class(self, module: str, name: str) -> Any:
        """A spool was packed as its position among those that came with the message."""
        found = super().find_class(module, name)
        return self._spools.__getitem__ if found is Spool else found
