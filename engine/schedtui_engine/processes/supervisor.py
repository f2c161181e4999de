"""The process that spawns a runner's commands. It holds no user code, and it never waits for the runner.

It kills every command when the runner dies. It also kills guarded work when the runner's lease is about to lapse, which
a frozen runner could not do itself.
"""

import math
import os
import resource
import selectors
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

from msgspec import Struct, msgpack

from schedtui_engine.processes.channel import Channel
from schedtui_engine.processes.groups import KILL_AFTER, KillOnExit, signal_group
from schedtui_engine.processes.usage import peak_bytes
from schedtui_engine.processes.variables import ProcessVariables


class _SupervisorMessage(Struct, frozen=True, tag=True, array_like=True, gc=False):
    pass


class Inherit(_SupervisorMessage, frozen=True):
    """The environment of the commands that follow."""

    variables: dict[bytes, bytes]


class Spawn(_SupervisorMessage, frozen=True):
    """Comes with the pipe for the command's output."""

    id: int
    argv: list[bytes]
    cwd: bytes
    env: dict[bytes, bytes]  # Beside what it inherits.
    umask: int
    stdin: bytes | None
    account: tuple[int, int, list[int]] | None  # The user, the group and the other groups.
    fence: float | None  # Set for guarded work, which must not start after this `time.monotonic()`.


class Stop(_SupervisorMessage, frozen=True):
    id: int


class Guard(_SupervisorMessage, frozen=True):
    """A worker begins guarded work, or with no fence has ended it."""

    group: int
    fence: float | None


class Fence(_SupervisorMessage, frozen=True):
    """Guarded work must not outlive this `time.monotonic()`, unless a later fence arrives."""

    deadline: float


class Ping(_SupervisorMessage, frozen=True):
    """The supervisor sends it back."""


class Spawned(_SupervisorMessage, frozen=True):
    id: int
    pid: int


class NotSpawned(_SupervisorMessage, frozen=True):
    id: int
    errno: int  # 0 if its fence had passed.
    filename: bytes = b""


class Exited(_SupervisorMessage, frozen=True):
    id: int
    returncode: int
    cpu_seconds: float
    peak_memory: int | None


Request = Inherit | Spawn | Stop | Guard | Fence | Ping
Reply = Spawned | NotSpawned | Exited | Ping


class _Child:
    def __init__(self, id: int, process: "subprocess.Popen[bytes]") -> None:
        self.id, self.process = id, process
        self.kill_on_exit = KillOnExit(process.pid)
        self.kill_at = math.inf
        self.exited: Exited | None = None


class Supervisor:
    def __init__(self, runner: Channel[Request], usual_descriptors: int) -> None:
        self._runner = runner
        self._children: dict[int, _Child] = {}  # By pid, which is also the group.
        self._stopping: set[int] = set()
        self._guarded: set[int] = set()
        self._deadline = math.inf
        self._limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._usual_limits = usual_descriptors, self._limits[1]
        self._selector = selectors.DefaultSelector()
        self._variables = ProcessVariables()  # A child takes this process's own, so that no copy is built for each.
        self._variables.prepare()

    def serve(self) -> None:
        """Returns when the runner has gone."""
        wakeups, signalled = os.pipe()
        os.set_blocking(signalled, False)
        signal.set_wakeup_fd(signalled, warn_on_full_buffer=False)
        # A signal to every process, as from systemd, is the runner's to act on.
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        self._selector.register(wakeups, selectors.EVENT_READ)
        self._selector.register(self._runner.socket, selectors.EVENT_READ)
        while True:
            for key, _ in self._selector.select(self._longest_wait()):
                if key.fd == wakeups:
                    os.read(wakeups, 4096)
                    self._reap()
                elif key.data is not None:
                    self._feed(key)
                elif (requests := self._runner.receive()) is None:
                    return
                else:
                    for request in requests:
                        self._obey(request)
            self._enforce_fence()
            self._follow_stopping()
            self._runner.flush()

    def kill_all(self) -> None:
        for group in (*self._children, *self._guarded):
            signal_group(group, signal.SIGKILL)

    def _longest_wait(self) -> float | None:
        if self._stopping or self._runner.has_unsent:
            return 0.02
        return max(self._deadline - time.monotonic(), 0) if self._guarded and self._deadline < math.inf else None

    def _obey(self, request: Request) -> None:
        if isinstance(request, Spawn):
            output = self._runner.descriptors.popleft()
            self._runner.queue(self._spawn(request, output))
            os.close(output)
        elif isinstance(request, Inherit):
            self._variables.inherit(request.variables)
        elif isinstance(request, Stop):
            for group, child in self._children.items():
                if child.id == request.id and group not in self._stopping:
                    signal_group(group, signal.SIGTERM)
                    child.kill_at = time.monotonic() + KILL_AFTER
                    self._stopping.add(group)
        elif isinstance(request, Guard):
            self._guard(request.group, request.fence)
        elif isinstance(request, Fence):
            self._deadline = request.deadline
            self._enforce_fence()
        else:
            self._runner.queue(request)

    def _spawn(self, spawn: Spawn, output: int) -> Spawned | NotSpawned:
        if spawn.fence is not None and time.monotonic() >= spawn.fence:
            return NotSpawned(spawn.id, 0)
        identity: dict[str, Any] = dict(zip(("user", "group", "extra_groups"), spawn.account or (), strict=False))
        resource.setrlimit(resource.RLIMIT_NOFILE, self._usual_limits)
        try:
            self._variables.give(spawn.env)
            process = subprocess.Popen(
                spawn.argv,
                stdin=None if spawn.stdin is None else subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=spawn.cwd,
                umask=spawn.umask,
                process_group=0,
                **identity,
            )
        except OSError as error:
            return NotSpawned(spawn.id, error.errno or -1, os.fsencode(error.filename or spawn.argv[0]))
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, self._limits)
        self._children[process.pid] = _Child(spawn.id, process)
        self._guard(process.pid, spawn.fence)
        if process.stdin:
            os.set_blocking(process.stdin.fileno(), False)
            self._selector.register(
                process.stdin, selectors.EVENT_WRITE, (process.stdin, bytearray(spawn.stdin or b""))
            )
        return Spawned(spawn.id, process.pid)

    def _feed(self, key: selectors.SelectorKey) -> None:
        stdin, text = key.data
        try:
            with suppress(BlockingIOError):
                del text[: os.write(key.fd, text)]
        except BrokenPipeError:
            text.clear()
        if not text:
            self._selector.unregister(stdin)
            stdin.close()

    def _guard(self, group: int, fence: float | None) -> None:
        if fence is None:
            self._guarded.discard(group)
        else:
            self._guarded.add(group)
            self._deadline = fence if self._deadline == math.inf else max(self._deadline, fence)

    def _enforce_fence(self) -> None:
        while self._guarded and time.monotonic() >= self._deadline:
            signal_group(self._guarded.pop(), signal.SIGKILL)

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.wait4(-1, os.WNOHANG))[0]:
                pid, status, usage = ended
                child = self._children[pid]
                child.process.returncode = code = os.waitstatus_to_exitcode(status)
                # A child's count starts from this process's own size, so a smaller peak is not known.
                known = usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
                peak = peak_bytes(usage) if known else None
                child.exited = Exited(child.id, code, usage.ru_utime + usage.ru_stime, peak)
                if pid not in self._stopping:
                    self._report(pid)

    def _follow_stopping(self) -> None:
        """A command that is being stopped has ended only when the whole of its group has."""
        for group in list(self._stopping):
            from schedtui_engine.state.process_table import group_runs

            child, now = self._children[group], time.monotonic()
            if now >= child.kill_at:
                signal_group(group, signal.SIGKILL)
            if child.exited and (now >= child.kill_at + 1 or not group_runs(group)):
                self._stopping.remove(group)
                self._report(group)

    def _report(self, group: int) -> None:
        child = self._children.pop(group)
        child.kill_on_exit.close()
        self._guarded.discard(group)
        self._runner.queue(child.exited)


def main() -> None:
    descriptor, usual_descriptors = map(int, sys.argv[1:])
    end = socket.socket(fileno=descriptor)
    end.setblocking(False)
    supervisor = Supervisor(Channel(end, msgpack.Decoder(Request)), usual_descriptors)
    try:
        supervisor.serve()
    finally:
        supervisor.kill_all()
    os._exit(0)  # There is nothing to flush, and the runner waits for this.


if __name__ == "__main__":
    main()
