"""The runner's end of a supervisor: it starts and stops children there, and replaces a supervisor that fails."""

import asyncio
import errno
import math
import os
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, Generic

from msgspec.structs import replace

from schedtui_engine.api.run import Run
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.release import Launch, encoded
from schedtui_engine.processes import protocol
from schedtui_engine.processes.accounts import other_user, variables_for, without_password
from schedtui_engine.processes.channel import Channel, In
from schedtui_engine.processes.groups import KILL_AFTER, signal_group
from schedtui_engine.processes.loader import FIRST_WORKER, FirstLoad, SupervisorProcess
from schedtui_engine.processes.protocol import Reply, Result, Spawn, SpawnWorker, Variables
from schedtui_engine.state.process_table import group_runs

_NO_ROOM = frozenset({errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE})
_MOST_UNANSWERED = 30


class Connection(Generic[In]):
    """A channel that the event loop serves, so that a child which hangs blocks nothing."""

    def __init__(self, channel: Channel[In], on_message: Callable[[In], None], on_end: Callable[[], None]) -> None:
        self._channel, self._on_message, self._on_end = channel, on_message, on_end
        self._loop, self._descriptor = asyncio.get_running_loop(), channel.socket.fileno()
        self.flushed = asyncio.Event()  # Clear while messages wait for room in the socket.
        self.flushed.set()
        self.is_open = True
        channel.socket.setblocking(False)
        self._loop.add_reader(self._descriptor, self.read)

    def send(self, message: Any, descriptors: Sequence[int] = ()) -> None:
        if self.is_open:
            self._channel.send(message, descriptors)
            if self._channel.unsent and self.flushed.is_set():
                self.flushed.clear()
                self._loop.add_writer(self._descriptor, self._write)

    def read(self) -> bool:
        """Whether there was anything to read."""
        if (messages := self._channel.receive()) is None:
            self.close()
            self._on_end()
        for message in messages or ():
            self._on_message(message)
        return bool(messages)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._loop.remove_reader(self._descriptor)
            self._stop_writing()

    def _write(self) -> None:
        self._channel.flush()
        if not self._channel.unsent:
            self._stop_writing()

    def _stop_writing(self) -> None:
        if not self.flushed.is_set():
            self._loop.remove_writer(self._descriptor)
            self.flushed.set()


class Child:
    """A command or a worker, from its request to the end of its process."""

    def __init__(self, spawn: Spawn | SpawnWorker, descriptors: list[int], owned: int | None) -> None:
        self.spawn, self.descriptors = spawn, descriptors
        self.owned = owned  # The one of them that is closed once the supervisor has answered.
        self.pid = 0  # Also its process group.
        self.is_stopping = False
        self.ended: asyncio.Future[Result] = asyncio.get_running_loop().create_future()


class Children:
    def __init__(self, load: FirstLoad, output: int, report: Callable[[str], None]) -> None:
        self.trouble = ""  # Why no process can start now.
        self.signalled_at = -math.inf  # On `time.monotonic()`: when every process last got SIGTERM.
        self.first = Child(SpawnWorker(FIRST_WORKER, {}), [], None)
        self.first.pid = load.pid
        self._load, self._output, self._report = load, output, report
        self._ids = count(FIRST_WORKER + 1)
        self._children = {FIRST_WORKER: self.first}
        self._refused: list[Child] = []  # Those for which the machine had no process. Each check tries them again.
        self._dying: list[tuple[set[int], list[Child], Result]] = []  # The groups of a supervisor that failed.
        self._deadline = math.inf
        self._supervisor: tuple[SupervisorProcess, Connection[Reply]] | None = None
        self._connect(load.supervisor)

    def start_command(self, launch: Launch, run: Run, outputs: list[int], fence: float | None) -> Child:
        """Raises `LookupError` or `PermissionError` if it cannot run as the task's user."""
        assert launch.argv
        run, env = replace(run, context=launch.context) if launch.context else run, launch.env
        if account := other_user(launch.user):
            env = variables_for(account, self._load.launches.environment, self._load.load_job.secret_urls) | env
            run = without_password(run)
        cwd, env = os.path.join(self._load.ready.folder, launch.cwd), env | encoded(run.variables())  # noqa: PTH118
        stdin = None if launch.stdin is None else _pipe_of(launch.stdin)
        spawn = Spawn(next(self._ids), launch.argv, cwd, env, launch.user if account else "", stdin is not None, fence)
        return self._spawn(Child(spawn, outputs if stdin is None else [*outputs, stdin], stdin))

    def start_worker(self, env: Variables, socket: int) -> Child:
        return self._spawn(Child(SpawnWorker(next(self._ids), env), [socket], socket))

    def stop(self, child: Child, grace: float = KILL_AFTER) -> None:
        """It has ended when the whole of its process group has."""
        child.is_stopping = True
        if child in self._refused:
            self._refused.remove(child)
            self._end(child, Result(Status.FAILED))
        elif self._supervisor:
            self._supervisor[1].send(protocol.Stop(child.spawn.id, grace))

    async def guard(self, child: Child, fence: float | None) -> None:
        """Has a worker killed if the lease lapses. When this returns, that no longer depends on the runner."""
        if self._supervisor:
            self._supervisor[1].send(protocol.Guard(child.spawn.id, fence))
            await self._supervisor[1].flushed.wait()

    def fence(self, deadline: float) -> None:
        self._deadline = deadline
        if self._supervisor:
            self._supervisor[1].send(protocol.Fence(deadline))

    def check(self) -> None:
        """Called ten times a second while there is work."""
        if self._supervisor and self._supervisor[0].was_stopped:
            self._replace("was stopped")
        for entry in [each for each in self._dying if not any(map(group_runs, each[0]))]:
            self._dying.remove(entry)
            for child in entry[1]:
                self._end(child, entry[2])
        refused, self._refused = self._refused, []
        self.trouble = self.trouble if refused else ""
        for child in refused:
            self._spawn(child)

    def ping(self) -> None:
        """Called once a second while there is work."""
        if self._supervisor and self._children:
            self._supervisor[1].send(protocol.Ping())
            self._unanswered += 1
            if self._unanswered > _MOST_UNANSWERED:
                self._replace("stopped answering")

    def close(self) -> None:
        """Kills whatever still runs."""
        if self._supervisor:
            (process, connection), self._supervisor = self._supervisor, None
            connection.close()
            process.close(0 if process.was_stopped else 1)

    def _connect(self, process: SupervisorProcess) -> None:
        connection = Connection(process.channel, self._on_reply, lambda: self._replace("died"))
        connection.send(protocol.Inherit(self._load.launches.environment, self._load.launches.umask))
        connection.send(protocol.Fence(self._deadline))
        self._supervisor, self._unanswered = (process, connection), 0

    def _spawn(self, child: Child) -> Child:
        if self._supervisor and self._supervisor[0].was_stopped:
            self._replace("was stopped")
        try:
            if not self._supervisor:
                self._connect(SupervisorProcess(self._output))
        except OSError as error:
            self._refuse(child, error.errno or errno.EAGAIN)
        if self._supervisor:
            self._children[child.spawn.id] = child
            self._supervisor[1].send(child.spawn, child.descriptors)
        return child

    def _refuse(self, child: Child, number: int) -> None:
        self.trouble = f"no process can be started: {os.strerror(number)}"
        self._refused.append(child)

    def _on_reply(self, reply: Reply) -> None:
        self._unanswered = 0
        if isinstance(reply, protocol.Spawned):
            child = self._children[reply.id]
            child.pid = reply.pid
            _close_owned(child)
        elif isinstance(reply, protocol.Signalled):
            self.signalled_at = time.monotonic()
        elif not isinstance(reply, protocol.Ping):
            child = self._children.pop(reply.id)
            if isinstance(reply, protocol.NotSpawned) and reply.errno in _NO_ROOM and not child.is_stopping:
                self._refuse(child, reply.errno)
            else:
                self._end(child, protocol.result_of(reply))

    def _end(self, child: Child, result: Result) -> None:
        _close_owned(child)
        if not child.ended.done():
            child.ended.set_result(result)

    def _replace(self, what_happened: str) -> None:
        """Its children end with it. The next one to start gets a new supervisor."""
        assert self._supervisor
        (process, connection), self._supervisor = self._supervisor, None
        connection.close()
        process.close(0)
        children, self._children = list(self._children.values()), {}
        groups = {child.pid for child in children if child.pid}
        if len(groups) < len(children):  # It may have ended between starting a command and saying so.
            groups |= _group_leaders_in(process.pid)
        for group in groups:
            signal_group(group, signal.SIGKILL)
        self._report(f"The process that supervises tasks {what_happened}, and is replaced.")
        self._dying.append(
            (groups, children, Result(Status.LOST, None, f"the process that supervised it {what_happened}"))
        )


def _close_owned(child: Child) -> None:
    if child.owned is not None:
        os.close(child.owned)
        child.owned = None


def _pipe_of(text: bytes) -> int:
    """The end from which `text` can be read. The event loop writes it as the reader makes room."""
    (reading, writing), loop, left = os.pipe(), asyncio.get_running_loop(), bytearray(text)

    def write() -> None:
        try:
            with suppress(BlockingIOError):
                del left[: os.write(writing, left)]
        except BrokenPipeError:
            left.clear()
        if not left:
            loop.remove_writer(writing)
            os.close(writing)

    os.set_blocking(writing, False)
    loop.add_writer(writing, write)
    return reading


def _group_leaders_in(session: int) -> set[int]:
    """A daemon that a finished run left behind is in the session too, but the leader of its group has gone."""
    import psutil

    leaders = set()
    for pid in psutil.pids():
        with suppress(OSError):
            leaders |= {pid} if os.getsid(pid) == session and os.getpgid(pid) == pid else set()
    return leaders
