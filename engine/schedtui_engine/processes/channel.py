"""Typed messages over a socket, each of which may carry file descriptors."""

import errno
import os
import socket
from array import array
from collections import deque
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from msgspec import msgpack

In = TypeVar("In")

_HEADER = 4
_READ_SIZE = 1 << 16
_ROOM_FOR_DESCRIPTORS = socket.CMSG_SPACE(4 * 64)


class Channel(Generic[In]):
    """On a socket that does not block, what cannot be sent yet is kept until `flush` is called again.

    The sender keeps a descriptor open until the receiver has answered, because macOS can drop one that is in flight.
    """

    def __init__(self, end: socket.socket, decoder: "msgpack.Decoder[In]") -> None:
        self.socket = end
        self.descriptors: deque[int] = deque()  # Received, in the order of their messages.
        self.unsent: deque[tuple[bytearray, Sequence[int]]] = deque()
        self._decoder = decoder
        self._received = bytearray()

    @classmethod
    def on_standard_input(cls, decoder: "msgpack.Decoder[In]") -> "Channel[In]":
        """Moves the socket aside, so that tasks find nothing to read there."""
        end, nothing = socket.socket(fileno=os.dup(0)), os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        return cls(end, decoder)

    def queue(self, message: Any, descriptors: Sequence[int] = ()) -> None:
        body = msgpack.encode(message)
        if descriptors or not self.unsent:
            self.unsent.append((bytearray(), descriptors))
        self.unsent[-1][0].extend(len(body).to_bytes(_HEADER) + body)

    def send(self, message: Any, descriptors: Sequence[int] = ()) -> None:
        self.queue(message, descriptors)
        self.flush()

    def flush(self) -> None:
        """If the other end has gone, the messages are dropped, and the next `receive` says so."""
        while self.unsent:
            data, descriptors = self.unsent[0]
            extras = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array("i", descriptors))] if descriptors else []
            try:
                sent = self.socket.sendmsg([data], extras)
            except ConnectionError:
                self.unsent.clear()
                return
            except OSError as error:
                if error.errno in (errno.EAGAIN, errno.EMSGSIZE):  # macOS gives the second when descriptors do not fit.
                    return
                raise
            del data[:sent]
            self.unsent.popleft()
            if data:
                self.unsent.appendleft((data, ()))

    def receive(self) -> list[In] | None:
        """Reads until a message is whole or the socket is empty. None means that the other end has gone."""
        received, messages, start = self._received, list[In](), 0
        while not messages:
            try:
                data, extras, _, _ = self.socket.recvmsg(_READ_SIZE, _ROOM_FOR_DESCRIPTORS)
            except BlockingIOError:
                return []
            except ConnectionError:
                return None
            if not data:
                return None
            for _, _, numbers in extras:
                for descriptor in array("i", numbers):
                    os.set_inheritable(descriptor, False)
                    self.descriptors.append(descriptor)
            received += data
            while (end := start + _HEADER + int.from_bytes(received[start : start + _HEADER])) <= len(received):
                messages.append(self._decoder.decode(received[start + _HEADER : end]))
                start = end
        del received[:start]
        return messages
