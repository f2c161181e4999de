"""The runner's end of the supervisor: it starts and stops commands, and replaces a supervisor that fails."""

import asyncio
import errno
import math
import os
import signal
from collections.abc import Callable, Coroutine
from contextlib import suppress
from itertools import count

from msgspec import msgpack
from msgspec.structs import replace

from schedtui_engine.api.run import Run
from schedtui_engine.model.ledger import Status
from schedtui_engine.processes.channel import Channel
from schedtui_engine.processes.connection import Connection, kill, wait_until
from schedtui_engine.processes.environment import encoded, for_user, other_user
from schedtui_engine.processes.groups import signal_group
from schedtui_engine.processes.limits import usual_descriptors
from schedtui_engine.processes.loader import ChildProcess, Code
from schedtui_engine.processes.protocol import LEASE_LAPSED, Program, Result
from schedtui_engine.processes.results import result_of_exit
from schedtui_engine.processes.supervisor import (
    Exited,
    Fence,
    Guard,
    Inherit,
    NotSpawned,
    Ping,
    Reply,
    Spawn,
    Spawned,
    Stop,
)

_NO_ROOM = frozenset({errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE})
_RETRY_SECONDS = 0.1
_MOST_UNANSWERED = 30  # Checks, which come once a second.


class CommandRun:
    """A command from its request to its end."""

    def __init__(self, spawn: Spawn, inherited: dict[bytes, bytes], output: int) -> None:
        self.spawn, self.inherited, self.output = spawn, inherited, output
        self.pid = 0
        self.stopping = False
        self.result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()


class Commands:
    def __init__(
        self, output: int, report: Callable[[str], None], begin: Callable[[Coroutine[None, None, None]], None]
    ) -> None:
        self.trouble = ""  # Why no command can start now.
        self._output, self._report, self._begin = output, report, begin
        self._process: ChildProcess | None = None
        self._connection: Connection[Reply] | None = None
        self._inherited: dict[bytes, bytes] | None = None  # What the supervisor was last sent.
        self._ids = count()
        self._runs: dict[int, CommandRun] = {}
        self._refused: dict[int, CommandRun] = {}  # Those for which the machine had no process. They are tried again.
        self._guards: dict[int, float] = {}
        self._deadline = math.inf
        self._unanswered = 0
        self._retrying: asyncio.TimerHandle | None = None

    def prepare(self) -> bool:
        """Starts the supervisor unless it is there. False if the machine has no room for it."""
        if self._process and self._process.poll() is None and self._process.was_stopped:
            self._replace("was stopped")
        if self._connection is None:
            try:
                module = "schedtui_engine.processes.supervisor"
                self._process = ChildProcess(module, str(usual_descriptors()), output=self._output)
            except OSError as error:
                self.trouble = f"no process can be started: {error.strerror}"
                return False
            channel: Channel[Reply] = Channel(self._process.socket, msgpack.Decoder(Reply))
            self._connection = Connection(channel, self._on_reply, lambda: self._replace("died"))
            self._connection.send(Fence(self._deadline))
            for group, fence in self._guards.items():
                self._connection.send(Guard(group, fence))
            self._unanswered, self._inherited, self.trouble = 0, None, ""
        return True

    def start(self, code: Code, program: Program, run: Run, output: int, fence: float | None) -> CommandRun:
        """Raises `LookupError` or `PermissionError` if it cannot run as the task's user."""
        inherited, identity = code.programs.environment, None
        run = replace(run, context=program.context) if program.context else run
        if account := other_user(program.user):
            decoded = {os.fsdecode(name): os.fsdecode(value) for name, value in inherited.items()}
            variables, run = for_user(account, decoded, run, code.request.secret_urls)
            inherited = encoded(variables)
            identity = account.pw_uid, account.pw_gid, os.getgrouplist(account.pw_name, account.pw_gid)
        env, umask = program.env | encoded(run.variables()), code.programs.umask
        spawn = Spawn(next(self._ids), program.argv, program.cwd, env, umask, program.stdin, identity, fence)
        self._request(command := CommandRun(spawn, inherited, output))
        return command

    def stop(self, command: CommandRun) -> None:
        command.stopping = True
        if self._refused.pop(command.spawn.id, None):
            command.result.set_result(Result(Status.FAILED))
        elif self._connection:
            self._connection.send(Stop(command.spawn.id))

    async def guard(self, group: int, fence: float) -> bool:
        """Has a worker killed if the lease lapses. When this returns True, that no longer depends on the runner."""
        self._guards[group] = fence
        if self.prepare() and (connection := self._connection):
            connection.send(Guard(group, fence))
            await connection.flushed()
        return self._connection is not None

    def unguard(self, group: int) -> None:
        del self._guards[group]
        if self._connection:
            self._connection.send(Guard(group, None))

    def fence(self, deadline: float) -> None:
        self._deadline = deadline
        if self._connection:
            self._connection.send(Fence(deadline))

    def check(self) -> None:
        """Called once a second while there is work."""
        if (self._runs or self._guards) and self.prepare() and self._connection:
            self._connection.send(Ping())
            self._unanswered += 1
            if self._unanswered > _MOST_UNANSWERED:
                self._replace("stopped answering")

    async def close(self) -> None:
        """Kills whatever still runs."""
        if (process := self._process) and self._connection:
            self._connection.close()
            self._process = self._connection = None
            process.hang_up()
            if self._runs:
                await wait_until(lambda: process.poll() is not None, 1)
            await self._dispose(process)

    def _request(self, command: CommandRun) -> None:
        if self.prepare() and self._connection:
            self._runs[command.spawn.id] = command
            if command.inherited is not self._inherited:
                self._inherited = command.inherited
                self._connection.send(Inherit(command.inherited))
            self._connection.send(command.spawn, command.output)
        else:
            self._try_later(command)

    def _try_later(self, command: CommandRun) -> None:
        self._refused[command.spawn.id] = command
        self._retrying = self._retrying or asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._retry)

    def _retry(self) -> None:
        refused, self._refused, self._retrying = self._refused, {}, None
        self.trouble = self.trouble if refused else ""
        for command in refused.values():
            self._request(command)

    def _on_reply(self, reply: Reply) -> None:
        self._unanswered = 0
        if isinstance(reply, Spawned):
            self._runs[reply.id].pid = reply.pid
            self.trouble = self.trouble if self._refused else ""
        elif isinstance(reply, Exited):
            usage = {"cpu_seconds": reply.cpu_seconds, "peak_memory": reply.peak_memory}
            self._runs.pop(reply.id).result.set_result(replace(result_of_exit(reply.returncode), **usage))
        elif isinstance(reply, NotSpawned):
            command = self._runs.pop(reply.id)
            if reply.errno in _NO_ROOM and not command.stopping:
                self.trouble = f"no process can be started: {os.strerror(reply.errno)}"
                self._try_later(command)
            else:
                self.trouble = self.trouble if self._refused else ""
                command.result.set_result(_not_spawned(reply))

    def _replace(self, what_happened: str) -> None:
        """Its commands end with it. The next one to start gets a new supervisor."""
        assert self._process and self._connection
        self._connection.close()
        groups = {command.pid for command in self._runs.values() if command.pid}
        if self._process.poll() is None:  # It may have stopped between starting a command and saying so.
            groups.update(_children_of(self._process.pid))
        for group in groups:
            signal_group(group, signal.SIGKILL)
        self._process.kill()
        self._begin(self._dispose(self._process))
        self._process = self._connection = None
        self._report(f"The process that supervises commands {what_happened}, and is replaced.")
        runs, self._runs = self._runs, {}
        for command in runs.values():
            command.result.set_result(Result(Status.LOST, None, f"the process that supervised it {what_happened}"))
        if self._guards:
            self.prepare()

    async def _dispose(self, process: ChildProcess) -> None:
        await kill(process)
        process.socket.close()


def _children_of(pid: int) -> list[int]:
    import psutil

    with suppress(psutil.Error):
        return [child.pid for child in psutil.Process(pid).children()]
    return []


def _not_spawned(reply: NotSpawned) -> Result:
    if not reply.errno:
        return LEASE_LAPSED
    code = 127 if reply.errno == errno.ENOENT else 126  # As a shell gives them.
    name = reply.filename.decode(errors="replace")
    return Result(Status.FAILED, code, f"cannot start: {os.strerror(reply.errno)}: {name}")
