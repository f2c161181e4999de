"""The process that starts a release's commands and workers. It holds no user code, and it never waits for the runner.

It has imported all that a worker needs of schedtui, so a worker is a fork of it. It kills its children when the runner
dies. It also kills guarded work when the runner's lease is about to lapse, which a frozen runner could not do itself.
"""

import gc
import math
import os
import pwd
import resource
import select
import signal
import time
from contextlib import suppress
from typing import NoReturn

from msgspec import msgpack

from schedtui_engine.processes import protocol
from schedtui_engine.processes.accounts import become
from schedtui_engine.processes.capacity import peak_bytes
from schedtui_engine.processes.channel import Channel
from schedtui_engine.processes.groups import KillOnExit, signal_group
from schedtui_engine.processes.protocol import Exited, Instruction, NotSpawned, Spawn, SpawnWorker, Variables

_HANDLED = signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP
_IGNORED_BY_PYTHON = signal.SIGPIPE, signal.SIGXFSZ


class _Forked(BaseException):
    """Takes a new worker out of the supervisor's loop, so that it can end as any Python program does."""


class _Child:
    def __init__(self, pid: int, kill_on_exit: KillOnExit, is_worker: bool) -> None:
        self.pid, self.kill_on_exit, self.is_worker = pid, kill_on_exit, is_worker  # The pid is also its group's.
        self.exited: Exited | None = None


class Supervisor:
    def __init__(self, runner: Channel[Instruction], usual_descriptors: int) -> None:
        self._runner = runner
        self._children: dict[int, _Child] = {}  # By the id that the runner gave.
        self._ids: dict[int, int] = {}  # By pid.
        self._kill_at: dict[int, float] = {}  # By id, for those that are being stopped.
        self._guarded: set[int] = set()
        self._deadline = math.inf
        self._limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._usual_limits = usual_descriptors, self._limits[1]
        self._own_variables = dict(os.environb)
        self._inherited = protocol.Inherit({}, 0)

    def serve(self) -> None:
        """Returns when the runner has gone."""
        signals, signalled = os.pipe()
        os.set_blocking(signalled, False)
        signal.set_wakeup_fd(signalled, warn_on_full_buffer=False)
        for number in _HANDLED:  # If every process gets a signal, it is the runner that acts on it.
            signal.signal(number, lambda *_: None)
        poll = select.poll()
        poll.register(signals, select.POLLIN)
        poll.register(self._runner.socket, select.POLLIN)
        while True:
            for descriptor, _ in poll.poll(self._longest_wait()):
                if descriptor == signals:
                    if signal.SIGTERM in os.read(signals, 1 << 16):
                        self._runner.queue(protocol.Signalled())
                    self._reap()
                elif (instructions := self._runner.receive()) is None:
                    return
                else:
                    for instruction in instructions:
                        self._obey(instruction)
            self._enforce_fence()
            self._follow_stopping()
            self._runner.flush()

    def kill_all(self) -> None:
        for child in self._children.values():
            signal_group(child.pid, signal.SIGKILL)

    def _longest_wait(self) -> float | None:
        """In milliseconds."""
        if self._kill_at or self._runner.unsent:
            return 20
        is_fenced = self._guarded and self._deadline < math.inf
        return max(self._deadline - time.monotonic(), 0) * 1000 if is_fenced else None

    def _obey(self, instruction: Instruction) -> None:
        if isinstance(instruction, Spawn | SpawnWorker):
            count = (3 if instruction.has_input else 2) if isinstance(instruction, Spawn) else 1
            descriptors = [self._runner.descriptors.popleft() for _ in range(count)]
            self._runner.queue(self._start(instruction, descriptors))
            for descriptor in descriptors:
                os.close(descriptor)
        elif isinstance(instruction, protocol.Stop):
            self._stop(instruction.id, instruction.grace)
        elif isinstance(instruction, protocol.Guard):
            self._guard(instruction.id, instruction.fence)
        elif isinstance(instruction, protocol.Fence):
            self._deadline = instruction.deadline
            self._enforce_fence()
        elif isinstance(instruction, protocol.Inherit):
            self._inherited = instruction
        else:
            self._runner.queue(instruction)

    def _start(self, spawn: Spawn | SpawnWorker, descriptors: list[int]) -> protocol.Spawned | NotSpawned:
        fence = spawn.fence if isinstance(spawn, Spawn) else None
        if fence is not None and time.monotonic() >= fence:
            return NotSpawned(spawn.id, 0)
        kill_on_exit = KillOnExit()
        resource.setrlimit(resource.RLIMIT_NOFILE, self._usual_limits)
        try:
            pid = self._command(spawn, *descriptors) if isinstance(spawn, Spawn) else self._worker(spawn, *descriptors)
        except OSError as error:
            resource.setrlimit(resource.RLIMIT_NOFILE, self._limits)
            kill_on_exit.close()
            return NotSpawned(spawn.id, error.errno or -1, os.fsencode(error.filename or ""))
        kill_on_exit.arm(pid)
        resource.setrlimit(resource.RLIMIT_NOFILE, self._limits)
        self._children[spawn.id], self._ids[pid] = _Child(pid, kill_on_exit, isinstance(spawn, SpawnWorker)), spawn.id
        self._guard(spawn.id, fence)
        return protocol.Spawned(spawn.id, pid)

    def _command(self, spawn: Spawn, output: int, errors: int, stdin: int = 0) -> int:
        env = spawn.env if spawn.user else self._inherited.environment | spawn.env
        streams = {0: stdin, 1: output, 2: errors}
        umask = os.umask(self._inherited.umask)
        os.putenv("PATH", env.get(b"PATH", os.defpath))  # `posix_spawnp` searches this process's own.
        try:
            os.chdir(spawn.cwd)
            if not spawn.user:
                return _spawn(spawn.argv, env, streams)
            if not (pid := _fork(streams)):
                _execute_as(spawn.user, spawn.argv, env)
            return pid
        finally:
            os.umask(umask)
            os.putenv("PATH", self._own_variables.get(b"PATH", os.defpath))

    def _worker(self, spawn: SpawnWorker, socket: int) -> int:
        if spawn.env:  # Python itself, and many libraries, read their variables only as they start.
            return _spawn(protocol.arguments_for("worker"), self._own_variables | spawn.env, {0: socket})
        if pid := _fork({0: socket}):
            return pid
        self._runner.socket.detach()
        os.closerange(3, self._limits[0])
        raise _Forked

    def _stop(self, id: int, grace: float) -> None:
        if child := self._children.get(id):
            if id not in self._kill_at:
                signal_group(child.pid, signal.SIGTERM if grace else signal.SIGKILL)
            self._kill_at[id] = min(time.monotonic() + grace, self._kill_at.get(id, math.inf))

    def _guard(self, id: int, fence: float | None) -> None:
        if fence is None:
            self._guarded.discard(id)
        elif id in self._children:
            self._guarded.add(id)
            self._deadline = fence if self._deadline == math.inf else max(self._deadline, fence)

    def _enforce_fence(self) -> None:
        while self._guarded and time.monotonic() >= self._deadline:
            signal_group(self._children[self._guarded.pop()].pid, signal.SIGKILL)

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.wait4(-1, os.WNOHANG))[0]:
                pid, status, usage = ended
                child = self._children[id := self._ids.pop(pid)]
                # A command's count starts from this process's own size, so a smaller peak is not known.
                known = child.is_worker or usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
                peak = peak_bytes(usage) if known else None
                child.exited = Exited(id, os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, peak)
                if child.is_worker and status and id not in self._kill_at:
                    self._stop(id, 0)  # It crashed, and what it started must not go on without its lock.
                if id not in self._kill_at:
                    self._report(id)

    def _follow_stopping(self) -> None:
        """A child that is being stopped has ended only when the whole of its group has."""
        for id, kill_at in list(self._kill_at.items()):
            from schedtui_engine.state.process_table import group_runs

            child, now = self._children[id], time.monotonic()
            if now >= kill_at:
                signal_group(child.pid, signal.SIGKILL)
            if child.exited and (now >= kill_at + 1 or not group_runs(child.pid)):
                del self._kill_at[id]
                self._report(id)

    def _report(self, id: int) -> None:
        child = self._children.pop(id)
        child.kill_on_exit.close()
        self._guarded.discard(id)
        self._runner.queue(child.exited)


def _spawn(argv: list[bytes], env: Variables, streams: dict[int, int]) -> int:
    actions = [(os.POSIX_SPAWN_DUP2, given, standard) for standard, given in streams.items() if given != standard]
    return os.posix_spawnp(argv[0], argv, env, file_actions=actions, setpgroup=0, setsigdef=_IGNORED_BY_PYTHON)


def _fork(streams: dict[int, int]) -> int:
    """Both sides set the group, since either may run first."""
    # Otherwise the child could get a signal while it still has our handlers.
    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, _HANDLED)
    try:
        pid = os.fork()
        with suppress(OSError):
            os.setpgid(pid, pid)
        if not pid:
            signal.set_wakeup_fd(-1)
            for number in _HANDLED:
                signal.signal(number, signal.SIG_DFL)
            for standard, given in streams.items():
                os.dup2(given, standard)
        return pid
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)


def _execute_as(user: str, argv: list[bytes], env: Variables) -> NoReturn:
    """`posix_spawn` cannot change the user. A failure is told as a shell tells it."""
    try:
        for number in _IGNORED_BY_PYTHON:
            signal.signal(number, signal.SIG_DFL)
        become(pwd.getpwnam(user))
        os.execvpe(argv[0], argv, env)
    except BaseException as error:
        os.write(2, b"cannot start %b: %b\n" % (argv[0], os.fsencode(getattr(error, "strerror", None) or str(error))))
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


def main(usual_descriptors: int) -> None:
    supervisor = Supervisor(runner := Channel.on_standard_input(msgpack.Decoder(Instruction)), usual_descriptors)
    runner.socket.setblocking(False)
    gc.freeze()  # A collection in a worker would otherwise copy every page that it shares with this process.
    try:
        supervisor.serve()
    except _Forked:
        return
    except BaseException:
        supervisor.kill_all()
        raise
    supervisor.kill_all()
    os._exit(0)  # There is nothing to flush, and the runner waits for this.
