"""Typed messages over a socket, each of which may carry a file descriptor."""

import os
import socket
import threading
from typing import Any, Generic, TypeVar

from msgspec import msgpack

In = TypeVar("In")

_HEADER = 4


class Channel(Generic[In]):
    def __init__(self, end: socket.socket, decoder: "msgpack.Decoder[In]") -> None:
        self.socket = end
        self._decoder = decoder
        self._turn = threading.Lock()

    def send(self, message: Any, descriptor: int | None = None) -> None:
        body = msgpack.encode(message)
        data = len(body).to_bytes(_HEADER) + body
        with self._turn:
            sent = 0 if descriptor is None else socket.send_fds(self.socket, [data], [descriptor])
            if sent < len(data):
                self.socket.sendall(data[sent:])

    def receive(self) -> tuple[In | None, int | None]:
        """The message is None once the other end has gone."""
        try:
            header, descriptors, _, _ = socket.recv_fds(self.socket, _HEADER, 1)
            body = self._exactly(int.from_bytes(header + self._exactly(_HEADER - len(header))))
        except (ConnectionError, EOFError):
            return None, None
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        return self._decoder.decode(body), descriptors[0] if descriptors else None

    def _exactly(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (part := self.socket.recv(size - len(data), socket.MSG_WAITALL)):
                raise EOFError
            data += part
        return data
