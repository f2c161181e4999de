"""The runner's end of a worker: gives it one order at a time, carries its output, and stops it if need be."""

import os
import select
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from schedtui_engine.base.clock import Clock
from schedtui_engine.model.ledger import Status
from schedtui_engine.processes.channel import Channel
from schedtui_engine.processes.exits import result_of, signal_group
from schedtui_engine.processes.messages import FROM_WORKER, Born, Died, Perform, Result, Spawned, Tell
from schedtui_engine.runner.capture import Capture
from schedtui_engine.runner.keeper import Keeper
from schedtui_engine.state.process_table import group_runs

KILL_AFTER = 3  # Seconds from SIGTERM to SIGKILL.
_READ_SIZE = 1 << 16

# Asked a few times a second while the worker is busy. A result stops the work, and stands in for its own.
Watch = Callable[[], Result | None]


class NoWorker(Exception):
    """The keeper has died, or the machine is out of processes or descriptors."""


class Worker:
    def __init__(self, keeper: Keeper, clock: Clock) -> None:
        self._clock = clock
        try:
            self._channel = Channel(keeper.fork(), FROM_WORKER)
        except OSError as error:
            raise NoWorker(error.strerror) from None
        hello, _ = self._channel.receive()
        if not isinstance(hello, Born):
            self._channel.socket.close()
            raise NoWorker("the process that holds the schedule could not fork")
        self._groups = [hello.pid]
        self._poll = select.poll()
        self._poll.register(self._channel.socket, select.POLLIN)
        self._pipe: int | None = None
        self._capture: Capture | None = None
        self._result: Result | None = None
        self._gone = False
        self._spent = False

    @property
    def usable(self) -> bool:
        """An idle worker has nothing to say, unless it has died."""
        return not (self._spent or self._gone or self._poll.poll(0))

    def ask(self, order: Perform | Tell, watch: Watch, capture: Capture | None = None) -> Result:
        self._result, self._capture = None, capture
        del self._groups[1:]
        self._send(order)
        verdict = None
        while self._result is None and verdict is None:
            self._listen(self._clock.real_wait(0.1 if capture and capture.has_news else 0.25))
            verdict = None if self._result else watch()
        if verdict:
            self._stop()
        self._finish_output()
        result = self._result or Result(Status.FAILED, 128 + signal.SIGKILL)
        self._spent |= result.spent
        return replace(verdict, exit_code=result.exit_code) if verdict else result

    def close(self, watch: Watch) -> None:
        """Lets it exit in good order, for as long as `watch` allows."""
        del self._groups[1:]
        self._hang_up()
        while not self._gone:
            self._listen(self._clock.real_wait(0.25), exiting=True)
            if not self._gone and watch():
                self._signal(signal.SIGKILL)
                break
        self._channel.socket.close()

    def _send(self, order: Perform | Tell) -> None:
        theirs = None
        if self._capture:
            self._pipe, theirs = os.pipe()
            self._poll.register(self._pipe, select.POLLIN)
        with suppress(ConnectionError):  # Its death is the next thing to be read.
            self._channel.send(order, theirs)
        if theirs is not None:
            os.close(theirs)

    def _listen(self, seconds: float, exiting: bool = False) -> None:
        for descriptor, _ in self._poll.poll(seconds * 1000):
            if descriptor == self._pipe:
                self._read_output()
                continue
            message, _ = self._channel.receive()
            if isinstance(message, Spawned):
                self._groups.append(message.group)
            elif isinstance(message, Result):
                self._result = message
            else:
                self._gone = True
                self._poll.unregister(descriptor)
                died = result_of(message.returncode) if isinstance(message, Died) else None
                if not exiting and (died is None or died.exit_code):
                    self._signal(signal.SIGKILL)  # What it started must not go on without its lock.
                self._result = self._result or died or Result(Status.FAILED, None, "its worker died")

    def _read_output(self) -> None:
        assert self._pipe is not None and self._capture
        if data := os.read(self._pipe, _READ_SIZE):
            self._capture.write(data)
        else:
            self._close_pipe()

    def _close_pipe(self) -> None:
        assert self._pipe is not None
        self._poll.unregister(self._pipe)
        os.close(self._pipe)
        self._pipe = None

    def _stop(self) -> None:
        """Returns when the whole of each group has ended."""
        self._spent = True
        self._hang_up()
        for number, seconds in ((signal.SIGTERM, KILL_AFTER), (signal.SIGKILL, 1)):
            signalled, give_up = 0, time.monotonic() + seconds
            while time.monotonic() < give_up:
                for group in self._groups[signalled:]:  # The worker first, so that it knows why its command ends.
                    signal_group(group, number)
                signalled = len(self._groups)
                self._listen(0.01, exiting=True)
                if self._gone and not any(map(group_runs, self._groups)):
                    return

    def _finish_output(self) -> None:
        """Takes what is left in the pipe. A daemon that holds it gets a reader, or its next write would kill it."""
        give_up = time.monotonic() + 0.05
        while self._pipe is not None:
            waited_enough = time.monotonic() >= give_up
            self._listen(0 if waited_enough else 0.01, exiting=True)
            if waited_enough and self._pipe is not None:
                self._spent = True  # Or a later time-out here would kill the daemon with the worker's group.
                with suppress(OSError):
                    sink = (self._capture and self._capture.file) or subprocess.DEVNULL
                    reader = subprocess.Popen(
                        ["/bin/cat"], stdin=self._pipe, stdout=sink, stderr=sink, cwd="/", start_new_session=True
                    )
                    threading.Thread(target=reader.wait, daemon=True).start()
                self._close_pipe()

    def _hang_up(self) -> None:
        with suppress(OSError):
            self._channel.socket.shutdown(socket.SHUT_WR)

    def _signal(self, number: int) -> None:
        for group in self._groups:
            signal_group(group, number)
