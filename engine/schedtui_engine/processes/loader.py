"""Loads the schedule in a new supervisor's first worker, from which the caller learns the tasks."""

import os
import select
import signal
import socket
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePath

from msgspec import DecodeError, Struct, msgpack
from msgspec.structs import replace

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import LoadError
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.release import Release
from schedtui_engine.processes import protocol
from schedtui_engine.processes.capacity import usual_descriptors
from schedtui_engine.processes.channel import Channel, In
from schedtui_engine.processes.dynamic import SOURCE_SECONDS, DynamicTasks
from schedtui_engine.processes.groups import KILL_AFTER
from schedtui_engine.processes.protocol import Answer, Load, Ready, Reply, Result

LOAD_SECONDS = 120
ANSWERS: "msgpack.Decoder[Answer]" = msgpack.Decoder(Answer)
FIRST_WORKER = 0  # Its id at the supervisor.

_FileState = tuple[int, int, int] | None


class SupervisorProcess:
    """It leads a session of its own. Raises `OSError` if the machine has no room for it."""

    def __init__(self, output: int) -> None:
        ours, theirs = socket.socketpair()
        self.channel: Channel[Reply] = Channel(ours, msgpack.Decoder(Reply))
        argv = protocol.arguments_for("supervisor", str(usual_descriptors()))
        with theirs:
            try:
                self._process = subprocess.Popen(
                    argv, stdin=theirs.fileno(), stdout=output, stderr=output, start_new_session=True
                )
            except OSError:
                ours.close()
                raise
        self.pid = self._process.pid

    @property
    def was_stopped(self) -> bool:
        """By SIGSTOP or its like, since this was last asked."""
        if self._process.returncode is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG | os.WUNTRACED)
            if pid and not os.WIFSTOPPED(status):
                self._process.returncode = os.waitstatus_to_exitcode(status)
            return bool(pid) and os.WIFSTOPPED(status)
        return False

    def close(self, seconds: float = 1) -> None:
        """It kills its children and exits, or else is killed after `seconds`."""
        with suppress(OSError), self.channel.socket as end:
            end.shutdown(socket.SHUT_WR)
            give_up = time.monotonic() + seconds
            while _readable(give_up, end) and end.recv(1 << 16):
                pass
        self._process.kill()
        self._process.wait()


class FirstLoad(Struct, frozen=True):
    """What it takes to run a release's tasks, and to start more workers like the first."""

    supervisor: SupervisorProcess
    worker: Channel[Answer]
    pid: int
    ready: Ready
    load_job: Load
    launches: protocol.Launches


class Loader:
    """The load begins at once, and goes on while the caller does something else."""

    def __init__(self, settings: Settings, clock: Clock, output: int = subprocess.DEVNULL) -> None:
        self._path = path = settings.schedule
        self._files = _states([path])  # Taken first, so that a change during the load is not missed.
        self._load_job = Load(
            os.fsencode(path), settings.environment, settings.host, clock.now(), settings.secrets, settings.per_host
        )
        self._ready: Ready | None = None
        self._ending: Result | None = None
        self._pid, self._has_spoken = 0, False
        self._is_foreign = False  # Whether its processes run another release of schedtui, whose messages differ.
        self._give_up = time.monotonic() + LOAD_SECONDS
        try:
            self._supervisor: SupervisorProcess | None = SupervisorProcess(output)
        except OSError as error:
            raise LoadError(f"{path}: no process could be started to load it: {error.strerror}") from None
        ours, self._theirs = socket.socketpair()
        self._supervisor.channel.send(protocol.SpawnWorker(FIRST_WORKER, {}), [self._theirs.fileno()])
        self._worker = Channel(ours, ANSWERS)
        self._worker.send(self._load_job)

    def has_answered(self) -> bool:
        """Whether `release` would return at once."""
        assert self._supervisor
        if not self._pid and _readable(0, self._supervisor.channel.socket):
            self._hear_supervisor()
        return _readable(0, self._worker.socket) or time.monotonic() >= self._give_up

    def release(self) -> Release:
        """Waits for the load, and raises `LoadError` if it failed."""
        if self._ready is None:
            answer = self._answer(self._give_up)
            assert isinstance(answer, Ready) and answer.release
            self._ready, self._files = answer, _states(answer.release.watched_files) | self._files
        assert self._ready.release
        return self._ready.release

    def whole_release(self) -> Release:
        """With the tasks that its dynamic sources give now. A source that fails is named in `unread_sources`.

        Nothing more can be asked of the worker, which exits while the caller goes on.
        """
        release, dynamic, give_up = self.release(), DynamicTasks(), time.monotonic() + SOURCE_SECONDS
        for source in release.dynamic:
            self._worker.send(protocol.ReadSource(source.name, self._load_job.now, frozenset()))
            with suppress(LoadError):
                answer = self._answer(give_up)
                assert isinstance(answer, Result)
                dynamic.take(source, answer, self._load_job.now)
        self._dismiss_worker()
        return dynamic.added_to(release)

    def hand_over(self, commands: frozenset[str] | None) -> FirstLoad:
        """Gives up the processes. `commands` are those to learn now, so that they need no worker; None is all."""
        release = self.release()
        self._worker.send(protocol.ListLaunches(commands))
        launches = self._answer(time.monotonic() + LOAD_SECONDS)
        assert self._supervisor and self._ready and isinstance(launches, protocol.Launches)
        supervisor, self._supervisor = self._supervisor, None
        # Later workers read the same folder, wherever a deploy has moved the symlink since.
        path = os.fsencode(PurePath(os.fsdecode(self._ready.folder), PurePath(self._path).name))
        load_job = replace(self._load_job, path=path, expected=release.id, bytecode=self._ready.bytecode)
        return FirstLoad(supervisor, self._worker, self._pid, self._ready, load_job, launches)

    def files_changed(self) -> bool:
        return _states(self._files) != self._files

    def watch_also(self, earlier: "Loader") -> None:
        """A load that fails names no files, and the fault may be in one of them."""
        self._files = _states(earlier._files) | self._files

    def close(self) -> None:
        """Ends the processes, unless they were handed over. A worker that has answered may exit in good order."""
        if supervisor := self._supervisor:
            self._dismiss_worker()
            give_up = time.monotonic() + (KILL_AFTER if self._has_spoken else 0)
            while not self._ending and _readable(give_up, supervisor.channel.socket):
                self._hear_supervisor()
            self._supervisor = None
            supervisor.close()
            self._worker.socket.close()
            self._theirs.close()

    def _dismiss_worker(self) -> None:
        with suppress(OSError):
            self._worker.socket.shutdown(socket.SHUT_WR)

    def _answer(self, give_up: float) -> Answer:
        assert self._supervisor
        supervisor, worker = self._supervisor.channel.socket, self._worker.socket
        while not self._pid and not self._ending and _readable(give_up, supervisor):
            self._hear_supervisor()
        if not _readable(give_up, worker):
            raise LoadError(too_slow(self._path))
        answers = self._receive(self._worker)
        while not (answers or self._ending or self._is_foreign) and _readable(
            time.monotonic() + KILL_AFTER, supervisor
        ):
            self._hear_supervisor()
        if self._is_foreign:
            raise LoadError(f"{self._path}: schedtui itself has changed since this runner started, so restart it")
        if not answers:
            raise LoadError(ended_early(self._path, self._ending or protocol.result_of_exit(-signal.SIGKILL)))
        self._has_spoken = True
        if isinstance(answers[0], protocol.Broken):
            raise LoadError(answers[0].error)
        return answers[0]

    def _receive(self, channel: Channel[In]) -> list[In] | None:
        try:
            return channel.receive()
        except DecodeError:
            self._is_foreign = True
            return None

    def _hear_supervisor(self) -> None:
        assert self._supervisor
        gone = protocol.Exited(FIRST_WORKER, -signal.SIGKILL, 0, None)
        for reply in self._receive(self._supervisor.channel) or [gone]:
            if isinstance(reply, protocol.Spawned):
                self._pid = reply.pid
            elif isinstance(reply, protocol.Exited | protocol.NotSpawned):
                self._ending = protocol.result_of(reply)
        self._theirs.close()


def too_slow(path: str) -> str:
    return f"{path}: it has not finished loading after {LOAD_SECONDS} seconds"


def ended_early(path: str, ending: Result) -> str:
    return f"{path}: loading it ended the process ({ending.error or f'exit {ending.exit_code}'})"


def _readable(give_up: float, end: socket.socket) -> bool:
    poll = select.poll()
    poll.register(end, select.POLLIN)
    return bool(poll.poll(max(give_up - time.monotonic(), 0) * 1000))


def _states(paths: Iterable[str]) -> dict[str, _FileState]:
    states: dict[str, _FileState] = dict.fromkeys(paths)
    for path in states:
        with suppress(OSError):
            found = os.stat(path)  # noqa: PTH116  # Asked every second.
            states[path] = found.st_ino, found.st_mtime_ns, found.st_size
    return states
