"""Starting a worker, and the first worker of a release, from which the runner learns the schedule."""

import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePath

from msgspec import Struct, msgpack
from msgspec.structs import replace

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import LoadError
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.release import Release
from schedtui_engine.processes.channel import Channel
from schedtui_engine.processes.dynamic import SOURCE_SECONDS, DynamicTasks
from schedtui_engine.processes.groups import KILL_AFTER, KillOnExit, signal_group
from schedtui_engine.processes.limits import usual_descriptors
from schedtui_engine.processes.protocol import Answer, Broken, ListPrograms, Load, Programs, ReadSource, Ready
from schedtui_engine.processes.results import result_of_exit

LOAD_SECONDS = 120

_ANSWERS: "msgpack.Decoder[Answer]" = msgpack.Decoder(Answer)
_FileState = tuple[int, int, int] | None


class ChildProcess:
    """A worker or a supervisor, in a process group of its own. Raises `OSError` if the machine has no room for it."""

    def __init__(self, module: str, *arguments: str, output: int) -> None:
        self.started = time.monotonic()
        self.socket, theirs = socket.socketpair()
        with theirs:
            try:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-u", "-m", module, str(theirs.fileno()), *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            except OSError:
                self.socket.close()
                raise
        self.pid = self._process.pid
        self.was_stopped = False  # By SIGSTOP or its like.

    def poll(self) -> int | None:
        """Its return code, once it has ended."""
        if self._process.returncode is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
            if pid and (os.WIFSTOPPED(status) or os.WIFCONTINUED(status)):
                self.was_stopped = os.WIFSTOPPED(status)
            elif pid:
                self._process.returncode = os.waitstatus_to_exitcode(status)
        return self._process.returncode

    def hang_up(self) -> None:
        """Asks it to exit in good order."""
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_WR)

    def kill(self) -> None:
        signal_group(self.pid, signal.SIGKILL)

    def wait(self, seconds: float) -> int | None:
        give_up = time.monotonic() + seconds
        while self.poll() is None and time.monotonic() < give_up:
            time.sleep(0.001)
        return self.poll()


class WorkerProcess(ChildProcess):
    """Starts loading the schedule at once. It dies with this process."""

    def __init__(self, request: Load, output: int) -> None:
        super().__init__("schedtui_engine.processes", output=output)
        self._kill_on_exit = KillOnExit(self.pid)
        self.channel = Channel(self.socket, _ANSWERS)
        self.channel.send(request)

    def close(self) -> None:
        """For one that has ended. A daemon that a task left in its group may stay."""
        self._kill_on_exit.close()
        self.socket.close()


class Code(Struct, eq=False):
    """One load of the schedule: what it takes to run its tasks, and to start more workers like the first."""

    release: Release
    request: Load
    programs: Programs
    memory: int  # Bytes that a worker takes.
    load_seconds: float
    outdated: bool = False  # A later worker found other tasks in the files.


class Loader:
    """Loads the schedule in a worker, while the caller goes on."""

    def __init__(self, settings: Settings, clock: Clock, output: int = subprocess.DEVNULL) -> None:
        self._path = settings.schedule
        self._files = _states([self._path])  # Taken first, so that a change during the load is not missed.
        self._request = Load(
            os.fsencode(self._path),
            settings.environment,
            settings.host,
            clock.now(),
            usual_descriptors(),
            settings.secrets,
        )
        self._ready: Ready | None = None
        self._load_seconds = 0.0
        try:
            self._worker: WorkerProcess | None = WorkerProcess(self._request, output)
        except OSError as error:
            raise LoadError(f"{self._path}: no process could be started to load it: {error.strerror}") from None

    def has_answered(self) -> bool:
        if self._ready or not self._worker:
            return True
        return _readable(self._worker, 0) or time.monotonic() >= self._worker.started + LOAD_SECONDS

    def release(self) -> Release:
        """Waits for the load, and raises `LoadError` if it failed."""
        if self._ready is None:
            assert self._worker
            answer = self._answer(self._worker, self._worker.started + LOAD_SECONDS)
            assert isinstance(answer, Ready) and answer.release
            self._ready, self._load_seconds = answer, time.monotonic() - self._worker.started
            self._files = _states(answer.release.watched_files) | self._files
        assert self._ready.release
        return self._ready.release

    def whole_release(self) -> Release:
        """With the tasks that its dynamic sources give now. A source that fails is named in `unread_sources`."""
        if not (release := self.release()).dynamic:
            return release
        assert self._worker
        dynamic, give_up = DynamicTasks(), time.monotonic() + SOURCE_SECONDS
        for source in release.dynamic:
            self._worker.channel.send(ReadSource(source.name, self._request.now, frozenset()))
            with suppress(LoadError):
                dynamic.take(source, self._answer(self._worker, give_up))
        return dynamic.added_to(release)

    def hand_over(self, programs: list[str] | None) -> tuple[Code, WorkerProcess]:
        """Gives up the worker. `programs` are the commands to learn now, so that they need no worker; None is all."""
        release, worker = self.release(), self._worker
        assert worker and self._ready
        worker.channel.send(ListPrograms(programs))
        found = self._answer(worker, time.monotonic() + LOAD_SECONDS)
        assert isinstance(found, Programs)
        self._worker = None
        # Later workers read the same folder, wherever a deploy has moved the symlink since.
        path = os.fsencode(PurePath(os.fsdecode(self._ready.folder), PurePath(self._path).name))
        request = replace(self._request, path=path, expected=release.id, source=self._ready.source)
        return Code(release, request, found, self._ready.memory, self._load_seconds), worker

    def files_changed(self) -> bool:
        return _states(self._files) != self._files

    def watch_also(self, earlier: "Loader") -> None:
        """A load that fails names no files, and the fault may be in one of them."""
        self._files = _states(earlier._files) | self._files

    def close(self) -> None:
        """Ends the worker and all that its import started, unless it was handed over."""
        if worker := self._worker:
            self._worker = None
            worker.hang_up()
            worker.wait(KILL_AFTER if self._ready or _readable(worker, 0) else 0)
            worker.kill()
            worker.wait(1)
            worker.close()

    def _answer(self, worker: WorkerProcess, give_up: float) -> Answer:
        while True:
            if not _readable(worker, give_up - time.monotonic()):
                worker.kill()
                raise LoadError(too_slow(self._path))
            if (answers := worker.channel.receive()) is None:
                raise LoadError(ended_early(self._path, worker.wait(KILL_AFTER)))
            for answer in answers:
                if isinstance(answer, Broken):
                    worker.wait(KILL_AFTER)
                    raise LoadError(answer.error)
                return answer


def too_slow(path: str) -> str:
    return f"{path}: it has not finished loading after {LOAD_SECONDS} seconds"


def ended_early(path: str, returncode: int | None) -> str:
    ending = result_of_exit(-signal.SIGKILL if returncode is None else returncode)
    return f"{path}: loading it ended the process ({ending.error or f'exit {ending.exit_code}'})"


def _readable(worker: WorkerProcess, seconds: float) -> bool:
    poll = select.poll()
    poll.register(worker.socket, select.POLLIN)
    return bool(poll.poll(max(seconds, 0) * 1000))


def _states(paths: Iterable[str]) -> dict[str, _FileState]:
    states: dict[str, _FileState] = dict.fromkeys(paths)
    for path in states:
        with suppress(OSError):
            found = os.stat(path)  # noqa: PTH116  # Asked every second.
            states[path] = found.st_ino, found.st_mtime_ns, found.st_size
    return states
