"""A channel to a child process, served by the event loop so that a child which hangs blocks nothing."""

import asyncio
from collections.abc import Callable
from typing import Any, Generic

from schedtui_engine.processes.channel import Channel, In
from schedtui_engine.processes.loader import ChildProcess


class Connection(Generic[In]):
    def __init__(self, channel: Channel[In], on_message: Callable[[In], None], on_end: Callable[[], None]) -> None:
        self._channel, self._on_message, self._on_end = channel, on_message, on_end
        self._loop = asyncio.get_running_loop()
        self._descriptor = channel.socket.fileno()
        self._flushed: asyncio.Event | None = None  # Present while messages wait for room in the socket.
        self.is_open = True
        channel.socket.setblocking(False)
        self._loop.add_reader(self._descriptor, self.read)

    def send(self, message: Any, descriptor: int | None = None) -> None:
        if not self.is_open:
            return
        self._channel.queue(message, descriptor)
        if not self._flushed:
            self._channel.flush()
            if self._channel.has_unsent:
                self._flushed = asyncio.Event()
                self._loop.add_writer(self._descriptor, self._write)

    async def flushed(self) -> None:
        if self._flushed:
            await self._flushed.wait()

    def read(self) -> None:
        if (messages := self._channel.receive()) is None:
            self.close()
            self._on_end()
        for message in messages or ():
            self._on_message(message)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._loop.remove_reader(self._descriptor)
            self._stop_writing()

    def _write(self) -> None:
        self._channel.flush()
        if not self._channel.has_unsent:
            self._stop_writing()

    def _stop_writing(self) -> None:
        if self._flushed:
            self._loop.remove_writer(self._descriptor)
            self._flushed.set()
            self._flushed = None


async def wait_until(condition: Callable[[], object], seconds: float, now: Callable[[], float] | None = None) -> bool:
    """For the end of a process or a group, of which the loop hears nothing."""
    now = now or asyncio.get_running_loop().time
    give_up, pause = now() + seconds, 0.001
    while not condition():
        if now() >= give_up:
            return False
        await asyncio.sleep(pause)
        pause = min(pause * 1.3, 0.05)
    return True


async def kill(process: ChildProcess) -> None:
    process.kill()
    await wait_until(lambda: process.poll() is not None, 1)
