"""The workers of one release: who gets one, and when one is started or ended."""

import asyncio
import os
import socket
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from schedtui_engine.base.clock import Clock
from schedtui_engine.model.ledger import DONE
from schedtui_engine.model.release import Launch
from schedtui_engine.model.task import Kind, Task
from schedtui_engine.processes import protocol
from schedtui_engine.processes.capacity import cores, spare_memory
from schedtui_engine.processes.channel import Channel
from schedtui_engine.processes.children import Child, Children, Connection
from schedtui_engine.processes.loader import ANSWERS, LOAD_SECONDS, FirstLoad, ended_early, too_slow
from schedtui_engine.processes.protocol import Answer, Job, Ready, Result

IDLE_SECONDS = 60
SPARE_SECONDS = 5  # How long a worker that has yet to serve outlasts the slot that it was loaded for.
OLD_SECONDS = 3600  # The C library keeps each run's variables for ever, so a reused worker grows.
EXIT_SECONDS = 60

# Tasks that reuse workers get this many. More are started only while jobs are slow, since quick jobs gain nothing.
FEW_WORKERS = 12
_SLOW_SECONDS = 0.1


class NoWorker(Exception):
    """The schedule did not load in a new worker, or lacks the task."""


class WorkerNeed(NamedTuple):
    """What a job asks of its worker. A reused one serves only jobs with the same need."""

    purpose: str
    reuse: bool = False
    only: Task | None = None
    env: tuple[tuple[bytes, bytes], ...] = ()
    apart: tuple[object, ...] = ()  # What else must be the same.

    @classmethod
    def of(cls, task: Task, launch: Launch | None) -> "WorkerNeed":
        env = tuple(sorted(launch.env.items())) if launch else ()
        if not task.reuse_worker:
            return cls("run", False, task, env)
        surroundings = (launch.cwd, launch.user) if launch else (b"", "")
        # A daemon thread could print into the next run's output, which may be stored where its own is not.
        return cls("job" if task.kind is Kind.JOB else "run", True, None, env, (*surroundings, task.stores_output))


LISTENERS, SOURCE = WorkerNeed("listeners", reuse=True), WorkerNeed("source")


class Worker:
    """The runner's end of a worker."""

    def __init__(self, channel: Channel[Answer], child: Child, need: WorkerNeed | None) -> None:
        self.child, self.need = child, need  # The first worker has none until it is taken.
        self.tasks: set[str] | None = None  # The ids that it has, if it found other tasks than the runner has.
        self.is_spent = False
        self.since = time.monotonic()  # When it began to load, or was last asked.
        self.loaded_at = self.kept_until = 0.0
        self.cpu_seconds = 0.0
        self._channel, self._cut_off = channel, ""
        self._answer: asyncio.Future[Answer | None] | None = None
        self._connection = Connection(channel, self._on_answer, lambda: None)
        child.ended.add_done_callback(self._on_end)

    @property
    def is_usable(self) -> bool:
        return not (self.is_spent or self.child.is_stopping or self.child.ended.done())

    @property
    def is_slow(self) -> bool:
        """One that waits for its start to be recorded is not, since another worker would only wait too."""
        return bool(self._answer and not self._answer.done()) and time.monotonic() - self.since >= _SLOW_SECONDS

    def send(self, job: Job, output: int | None = None) -> "asyncio.Future[Answer | None]":
        """The answer is None if it ends first."""
        self._answer, self.since = asyncio.get_running_loop().create_future(), time.monotonic()
        self._connection.send(job, () if output is None else (output,))
        if self._channel.socket.fileno() < 0:
            self._answer.set_result(None)
        return self._answer

    async def ask(self, job: Job, output: int | None = None) -> Result:
        """If the worker exits after the job, the job lasts until it has exited, and fails if the exit does."""
        result = await self.send(job, output)
        assert result is None or isinstance(result, Result)
        if result is None or result.exits or self.child.is_stopping:
            ending = await asyncio.shield(self.child.ended)
            if result is None or (result.status in DONE and ending.status not in DONE):
                result = ending
            result = replace(
                result, cut_off=self._cut_off, cpu_seconds=ending.cpu_seconds, peak_memory=ending.peak_memory
            )
        if (total := result.cpu_seconds) is None:
            return result
        used, self.cpu_seconds = total - self.cpu_seconds, total
        return replace(result, cpu_seconds=max(used, 0))

    def hang_up(self) -> None:
        """Asks it to exit in good order."""
        self.is_spent = True
        with suppress(OSError):
            self._channel.socket.shutdown(socket.SHUT_WR)

    def _on_answer(self, answer: Answer | None) -> None:
        if isinstance(answer, protocol.CutOff):
            self._cut_off = f"its thread {', '.join(answer.threads)} was cut off"
        elif self._answer and not self._answer.done():
            self._answer.set_result(answer)

    def _on_end(self, _: object) -> None:
        while self._connection.is_open and self._connection.read():
            pass
        self._connection.close()
        self._channel.socket.close()
        self._on_answer(None)


class Pool:
    def __init__(
        self, load: FirstLoad, children: Children, limit: int, clock: Clock, report: Callable[[str], None]
    ) -> None:
        self.failure = ""  # Why the latest load failed, until one works.
        self.is_outdated = False  # A new worker lacked a task, so the files have changed since the first one read them.
        self.short_of_memory = False
        self._load, self._children, self._limit, self._clock, self._report = load, children, limit, clock, report
        first = Worker(load.worker, children.first, None)
        first.cpu_seconds, first.loaded_at = load.ready.cpu_seconds, clock.now()
        first.kept_until = first.loaded_at + SPARE_SECONDS
        self._idle = [first]  # The one that was used last is at the end, and is used next.
        self._busy: set[Worker] = set()
        self._loading: set[Worker] = set()
        self._leaving: dict[Worker, float] = {}  # Each with when it is killed.
        self._waiting: dict[WorkerNeed, deque[asyncio.Future[Worker]]] = {}
        self._room = 0.0, 0  # Until when this holds, and how many workers fit into memory.

    @property
    def is_at_work(self) -> bool:
        return bool(self._loading or self._leaving)

    def take(self, need: WorkerNeed) -> Worker | None:
        """A worker, if one is ready and nobody waits for it."""
        return None if need in self._waiting else self._take(need)

    async def acquire(self, need: WorkerNeed) -> Worker:
        """Raises `NoWorker`."""
        future: asyncio.Future[Worker] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(need, deque()).append(future)
        self._serve(need)
        try:
            return await future
        except asyncio.CancelledError:
            if future.done() and not future.cancelled() and not future.exception():
                self.release(future.result())
            raise

    def refuse_if_lacking(self, worker: Worker, task: Task) -> None:
        if worker.tasks is not None and not task.dynamic_source and task.definition_id not in worker.tasks:
            self.is_outdated = worker.is_spent = True
            raise NoWorker(f"{os.fsdecode(self._load.load_job.path)}: it no longer has the task {task.name}")

    def release(self, worker: Worker) -> None:
        assert worker.need
        self._busy.remove(worker)
        now = self._clock.now()
        if worker.need.reuse and worker.is_usable and abs(now - worker.loaded_at) < OLD_SECONDS:
            worker.kept_until = now + IDLE_SECONDS
            self._idle.append(worker)
        else:
            self._end(worker)
        self._serve(worker.need)

    def expect(self, needs: Mapping[WorkerNeed, int], slot: float) -> None:
        """Gets workers ready for the runs that are due at `slot`."""
        for need, count in needs.items():
            ready = [
                each for each in (*self._idle, *self._loading, *(self._busy if need.reuse else ())) if each.need == need
            ]
            for worker in ready:
                worker.kept_until = max(worker.kept_until, slot + SPARE_SECONDS)
            room = self._limit - len(self._idle) - len(self._loading) - len(self._busy)
            for worker in self._start(need, min(min(count, FEW_WORKERS) - len(ready), room)):
                worker.kept_until = slot + SPARE_SECONDS

    def end_idle(self, *, every: bool = False) -> None:
        """Those whose time is over, or `every` one."""
        now = self._clock.now()
        for worker in [each for each in self._idle if every or not each.is_usable or now > each.kept_until]:
            self._idle.remove(worker)
            self._end(worker)

    def check(self) -> None:
        """Called ten times a second while there is work."""
        now = time.monotonic()
        for worker in [each for each in self._loading if now - each.since > LOAD_SECONDS]:
            self._children.stop(worker.child, 0)
        for worker, kill_at in list(self._leaving.items()):
            if self._clock.monotonic() >= kill_at and not worker.child.is_stopping:
                self._report(f"A worker had not exited after {EXIT_SECONDS} seconds, and was killed.")
                self._children.stop(worker.child, 0)
        busy = Counter(each.need for each in self._busy)
        slow = Counter(each.need for each in self._busy if each.is_slow)
        for need in list(self._waiting):
            self._serve(need, more=max(FEW_WORKERS - busy[need], slow[need]))

    def close(self) -> None:
        """They have all ended once `is_at_work` is false."""
        self.end_idle(every=True)
        for worker in self._loading:
            self._children.stop(worker.child, 0)

    def _take(self, need: WorkerNeed) -> Worker | None:
        now = self._clock.now()
        for worker in reversed(self._idle):
            fits = worker.need == need if worker.need else not need.env
            if fits and worker.is_usable and now <= worker.kept_until:
                self._idle.remove(worker)
                self._busy.add(worker)
                worker.need = need
                return worker
        return None

    def _serve(self, need: WorkerNeed, more: int = 0) -> None:
        """Hands out what is ready, and starts a worker for each job that still waits and cannot reuse a busy one."""
        waiting = self._waiting.get(need)
        while waiting and (waiting[0].done() or (worker := self._take(need))):
            if not (future := waiting.popleft()).done():
                assert worker
                future.set_result(worker)
        if not waiting:
            self._waiting.pop(need, None)
        elif not need.reuse or more or not any(each.need == need for each in self._busy):
            wanted = min(len(waiting), max(more, 1), 2 * cores()) if need.reuse else len(waiting)
            self._start(need, wanted - sum(each.need == need for each in self._loading))

    def _start(self, need: WorkerNeed, count: int) -> list[Worker]:
        started: list[Worker] = []
        while len(started) < count and self._has_memory():
            if self._idle and len(self._idle) + len(self._loading) + len(self._busy) >= self._limit:
                self._end(self._idle.pop(0))
            ours, theirs = socket.socketpair()
            env = dict(need.env)
            worker = Worker(Channel(ours, ANSWERS), self._children.start_worker(env, theirs.detach()), need)
            only = self._load.ready.outline if need.reuse else need.only
            loading = worker.send(replace(self._load.load_job, only=only, env=env))
            loading.add_done_callback(partial(self._on_loaded, worker))
            self._loading.add(worker)
            started.append(worker)
        return started

    def _has_memory(self) -> bool:
        """There is always room for one worker, or no function could ever run."""
        if not (self._loading or self._busy):
            return True
        loaded = len(self._idle) + len(self._busy)
        if (now := time.monotonic()) >= self._room[0]:
            self._room = now + 0.1, loaded + spare_memory() // max(self._load.ready.memory, 1) - 1
        self.short_of_memory = loaded + len(self._loading) >= self._room[1]
        if self.short_of_memory and self._idle and self._waiting:
            self._end(self._idle.pop(0))
        return not self.short_of_memory

    def _on_loaded(self, worker: Worker, loading: "asyncio.Future[Answer | None]") -> None:
        assert worker.need
        self._loading.remove(worker)
        answer, need, path = loading.result(), worker.need, os.fsdecode(self._load.load_job.path)
        if isinstance(answer, Ready):
            worker.tasks = {task.id for task in answer.release.tasks} if answer.release else None
            worker.cpu_seconds, worker.loaded_at, self.failure = answer.cpu_seconds, self._clock.now(), ""
            worker.kept_until = max(worker.kept_until, worker.loaded_at + SPARE_SECONDS)
            self._idle.append(worker)
        else:
            self._end(worker)
            if isinstance(answer, protocol.Broken):
                error = answer.error
            else:
                error = too_slow(path) if worker.child.is_stopping else ended_early(path, worker.child.ended.result())
            self.failure = self.failure if need.env else error
            waiting = self._waiting.get(need) or deque()
            for _ in range(len(waiting) if need.reuse else min(len(waiting), 1)):
                if not (future := waiting.popleft()).done():
                    future.set_exception(NoWorker(error))
        self._serve(need)

    def _end(self, worker: Worker) -> None:
        if not worker.child.ended.done():
            worker.hang_up()
            self._leaving[worker] = self._clock.monotonic() + EXIT_SECONDS
            worker.child.ended.add_done_callback(lambda _: self._leaving.pop(worker))
