"""The process that has the schedule loaded. It forks workers, and kills them if the runner dies."""

import gc
import math
import os
import resource
import selectors
import signal
import socket
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from schedtui_engine.base.errors import LoadError
from schedtui_engine.definition.loaded import Loaded
from schedtui_engine.definition.loading import load
from schedtui_engine.processes.channel import Channel
from schedtui_engine.processes.descriptors import allow_many_lines
from schedtui_engine.processes.exits import signal_group
from schedtui_engine.processes.messages import TO_KEEPER, TO_WORKER, Broken, Died, Fence, Fork, Perform, Ready, Tell
from schedtui_engine.processes.slate import SPAWNING, Slate
from schedtui_engine.processes.tether import Tether
from schedtui_engine.processes.worker import Worker


class Child(NamedTuple):
    channel: Channel[Perform | Tell]
    slate: Slate
    tether: Tether  # A worker that outlived the keeper would have nobody to stop it.


class Keeper:
    def __init__(self, runner: Channel[Fork | Fence]) -> None:
        self._runner = runner
        self._children: dict[int, Child] = {}
        self._deadline = math.inf
        self._wakeups = socket.socketpair()
        self._selector = selectors.PollSelector()  # epoll's state would be shared with each fork.

    def serve(self) -> Child | None:
        """Returns in each new worker with what it is to serve, and in the keeper with None when the runner is gone."""
        for end in self._wakeups:
            end.setblocking(False)
        signal.set_wakeup_fd(self._wakeups[1].fileno(), warn_on_full_buffer=False)
        # A signal to every process, as from systemd, is the runner's to act on.
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        usual_limits = allow_many_lines()
        self._selector.register(self._wakeups[0], selectors.EVENT_READ)
        self._selector.register(self._runner.socket, selectors.EVENT_READ)
        while True:
            for key, _ in self._selector.select(self._patience()):
                if key.fileobj is self._wakeups[0]:
                    self._wakeups[0].recv(4096)
                    self._reap()
                    continue
                message, descriptor = self._runner.receive()
                if message is None:
                    signal.set_wakeup_fd(-1)  # Its socket closes before the last SIGCHLD comes.
                    self._kill(guarded_only=False)
                    return None
                if isinstance(message, Fence):
                    self._deadline = message.deadline
                elif descriptor is not None and (child := self._fork(descriptor)):
                    resource.setrlimit(resource.RLIMIT_NOFILE, usual_limits)
                    return child
            if time.monotonic() >= self._deadline:
                self._kill(guarded_only=True)

    def _patience(self) -> float | None:
        return max(self._deadline - time.monotonic(), 0.05) if self._children and self._deadline < math.inf else None

    def _fork(self, descriptor: int) -> Child | None:
        with ExitStack() as undo:
            end = undo.enter_context(socket.socket(fileno=descriptor))
            try:
                child = Child(Channel(end, TO_WORKER), Slate(), undo.enter_context(closing(Tether())))
                pid = os.fork()
            except OSError:
                return None
            undo.pop_all()
        child.tether.keep_end(holder=bool(pid))
        with suppress(OSError):  # On both sides, so that the group exists before either goes on.
            os.setpgid(pid, pid)
        if pid:
            self._children[pid] = child
            return None
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for end in (self._runner.socket, *self._wakeups, *(each.channel.socket for each in self._children.values())):
            end.close()
        for sibling in self._children.values():
            sibling.tether.close()
        return child

    def _reap(self) -> None:
        while self._children:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if not pid:
                return
            if child := self._children.pop(pid, None):
                child.tether.close()
                if child.slate.command_group > 0:
                    signal_group(child.slate.command_group, signal.SIGKILL)
                with child.channel.socket, suppress(OSError):
                    child.channel.send(Died(os.waitstatus_to_exitcode(status)))

    def _kill(self, guarded_only: bool) -> None:
        for pid, (_, slate, _) in self._children.items():
            if slate.guarded or not guarded_only:
                give_up = time.monotonic() + 1
                while slate.command_group == SPAWNING and time.monotonic() < give_up:
                    time.sleep(0.001)
                if (group := slate.command_group) > 0:
                    signal_group(group, signal.SIGKILL)
                signal_group(pid, signal.SIGKILL)


def _load(path: str, environment: str, host: str, now: float) -> Loaded:
    os.environ["PATH"] = os.pathsep.join((str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)))
    with suppress(OSError):  # `load` says what is missing.
        os.chdir(Path(path).parent)
    sys.argv[:] = [path]
    return load(path, environment=environment, host=host, now=now)


def main() -> None:
    descriptor, path, environment, host, now = sys.argv[1:]
    runner = Channel(socket.socket(fileno=int(descriptor)), TO_KEEPER)
    runner.socket.set_inheritable(False)
    child = None
    with suppress(ConnectionError):
        try:
            loaded = _load(path, environment, host, float(now))
        except LoadError as error:
            runner.send(Broken(str(error).encode(errors="replace").decode()))
            return
        runner.send(Ready(loaded.release))
        gc.freeze()  # Workers then share these pages and never copy them.
        gc.enable()
        child = Keeper(runner).serve()
    if child:
        Worker(loaded, child.channel, child.slate, child.tether).serve()
        gc.unfreeze()  # Or the files that a task left open would not be flushed.
    else:
        # Whoever reads the runner's output need not wait for this interpreter to wind down.
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
