"""Typed messages over a socket, each of which may carry a file descriptor."""

import os
import socket
from array import array
from collections import deque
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
        self._decoder = decoder
        self._received = bytearray()
        self._unsent: deque[tuple[bytearray, int | None]] = deque()

    @property
    def has_unsent(self) -> bool:
        return bool(self._unsent)

    def queue(self, message: Any, descriptor: int | None = None) -> None:
        body = msgpack.encode(message)
        if descriptor is not None or not self._unsent:
            self._unsent.append((bytearray(), descriptor))
        self._unsent[-1][0].extend(len(body).to_bytes(_HEADER) + body)

    def send(self, message: Any, descriptor: int | None = None) -> None:
        self.queue(message, descriptor)
        self.flush()

    def flush(self) -> None:
        """If the other end has gone, the messages are dropped, and the next `receive` says so."""
        while self._unsent:
            data, descriptor = self._unsent[0]
            try:
                if descriptor is None:
                    sent = self.socket.send(data)
                else:
                    sent = self.socket.sendmsg(
                        [data], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array("i", [descriptor]))]
                    )
            except BlockingIOError:
                return
            except ConnectionError:
                self._unsent.clear()
                return
            del data[:sent]
            self._unsent.popleft()
            if data:
                self._unsent.appendleft((data, None))

    def receive(self) -> list[In] | None:
        """Reads once, and returns the messages that are now whole. None means that the other end has gone."""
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
        received, messages, start = self._received, [], 0
        received += data
        while (end := start + _HEADER + int.from_bytes(received[start : start + _HEADER])) <= len(received):
            messages.append(self._decoder.decode(received[start + _HEADER : end]))
            start = end
        del received[:start]
        return messages
