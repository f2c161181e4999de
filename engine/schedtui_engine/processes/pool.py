"""The runner's workers: who gets one, and when one is started, renewed or ended."""

import asyncio
import math
import os
import signal
import time
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress

from schedtui_engine.base.clock import Clock
from schedtui_engine.model.ledger import Status
from schedtui_engine.processes.connection import Connection, kill, wait_until
from schedtui_engine.processes.groups import KILL_AFTER, signal_group
from schedtui_engine.processes.limits import Limit, cores, has_idle_cores, spare_memory
from schedtui_engine.processes.loader import LOAD_SECONDS, Code, WorkerProcess, ended_early, too_slow
from schedtui_engine.processes.protocol import Answer, Broken, Job, Ready, Result
from schedtui_engine.processes.results import result_of_exit
from schedtui_engine.state.process_table import group_runs

IDLE_SECONDS = 300  # Firewalls and databases drop a connection that is idle for longer.
OLD_SECONDS = 3600
EXIT_SECONDS = 60

_FEW_WORKERS = 8  # For short runs, more would not repay the time that they take to load while slots wait.
_RUNS_PER_WORKER = 60  # In a large crowd, more workers let more starts share a commit.
_CROWD_LOAD_SECONDS = 10  # The most that their loads may take together.
_BUSY_LOAD_COST = 4  # With no core free, a load is slower, and it slows the runs too.
_SHORT_RUN, _BLOCKED_RUN, _LONG_RUN = 0.005, 0.2, 3  # Seconds.
_REVIEW_SECONDS = 0.05
_RETRY_SECONDS = 10  # After a load has failed.

Begin = Callable[[Coroutine[None, None, None]], None]


class NoWorker(Exception):
    """There is none, and none can be started: the schedule no longer loads, or the machine is full."""


class PooledWorker:
    """The runner's end of a worker."""

    def __init__(self, process: WorkerProcess, code: Code, now: float, begin: Begin) -> None:
        self.process, self.code = process, code
        self.loaded_at = self.used_at = now
        self.stale = False  # It serves only while no new worker can be loaded.
        self.spent = False
        self.taken_at = self._asked_at = 0.0  # On `time.monotonic()`.
        self._took = 0.0, 0.0  # Its last two jobs. One slow job may only have imported or connected.
        self._begin = begin
        self._stopping = False
        self._answer: asyncio.Future[Answer] | None = None
        self._last_result: Result | None = None
        self._connection = Connection(process.channel, self._on_answer, self._on_end)

    @property
    def usable(self) -> bool:
        return not self.spent and self.process.poll() is None and not self.process.was_stopped

    def is_held_up(self, now: float, cores_are_free: bool) -> bool:
        """Whether a busy worker's runs take long, so that another worker would get more done.

        On a machine with no core free, even short runs take a while, and more workers would make that worse.
        """
        held = now - max(self.taken_at, self._asked_at)
        if held > _LONG_RUN or min(self._took) > (_SHORT_RUN if cores_are_free else _BLOCKED_RUN):
            return True
        # One that has no job yet is asleep too, but only because the runner is busy.
        return held > _BLOCKED_RUN and self._answer is not None and _is_asleep(self.process.pid)

    def answer(self) -> "asyncio.Future[Answer]":
        """Its next message. If it dies or is stopped, that is a `Result` which says so."""
        self._answer = asyncio.get_running_loop().create_future()
        if not self._connection.is_open:
            self._on_end()
        return self._answer

    def ask(self, job: Job, output: int | None = None) -> "asyncio.Future[Answer]":
        self._asked_at = time.monotonic()
        self._connection.send(job, output)
        return self.answer()

    def stop(self) -> None:
        """The answer comes when the whole of its process group has ended."""
        if not self._stopping:
            self._stopping = self.spent = True
            self._begin(self._stop())

    async def close(self, clock: Clock, seconds: float) -> bool:
        """Whether it exited in good order within that time."""
        process = self.process
        self._connection.close()
        process.hang_up()
        await wait_until(lambda: process.poll() is not None or process.was_stopped, seconds, clock.monotonic)
        in_order = process.poll() is not None or process.was_stopped
        if process.poll() is None:
            await kill(process)
        process.close()
        return in_order

    def _on_answer(self, answer: Answer) -> None:
        if isinstance(answer, Result):
            self.spent |= answer.spent
            self.stale |= answer.grown
            self._took = self._took[1], answer.seconds
            if self._stopping:
                self._last_result = answer
                return
        self._settle(answer)

    def _on_end(self) -> None:
        self.spent = True
        if self._answer and not self._stopping:
            self._stopping = True
            self._begin(self._after_death())

    def _settle(self, answer: Answer) -> None:
        future, self._answer = self._answer, None
        if future and not future.done():
            future.set_result(answer)

    async def _after_death(self) -> None:
        await wait_until(lambda: self.process.poll() is not None, KILL_AFTER)
        if self.process.poll() != 0:
            await kill(self.process)  # What it started must not go on without its lock.
        self._settle(self._ending())

    async def _stop(self) -> None:
        process = self.process
        process.hang_up()
        for number, seconds in ((signal.SIGTERM, KILL_AFTER), (signal.SIGKILL, 1)):
            signal_group(process.pid, number)
            if await wait_until(lambda: process.poll() is not None and not group_runs(process.pid), seconds):
                break
        if self._connection.is_open:
            self._connection.read()
        self._settle(self._last_result or self._ending())

    def _ending(self) -> Result:
        returncode = self.process.poll()
        return Result(Status.FAILED, None, "its worker died") if returncode is None else result_of_exit(returncode)


class _Workers:
    """Those of one load of the schedule."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.idle: list[PooledWorker] = []  # The one that was used last is at the end, and is used next.
        self.busy: set[PooledWorker] = set()
        self.loading: set[PooledWorker] = set()
        self.waiting: deque[tuple[asyncio.Future[PooledWorker], bool]] = deque()  # Each with whether its job is brief.
        self.served = 0  # Since the last review.
        self.preloaded = 0  # How many should be ready for the slots that are coming.
        self.crowd_loads_until = 0.0  # After that, only a few are loaded ahead.
        self.error = ""  # Why the latest load failed.
        self.failed_at = -math.inf

    @property
    def fresh(self) -> int:
        return sum(not worker.stale for worker in (*self.idle, *self.busy))


class Pool:
    def __init__(
        self,
        limit: Limit,
        clock: Clock,
        output: int,
        report: Callable[[str], None],
        begin: Begin,
        unclaimed: Callable[[], int],
    ) -> None:
        """A server with peers claims only what it has room for, so the rest of its backlog is `unclaimed`."""
        self.limit, self._unclaimed = limit, unclaimed
        self.short_of_memory = False
        self._clock, self._output, self._report, self._begin = clock, output, report, begin
        self._of: dict[Code, _Workers] = {}
        self._review: asyncio.TimerHandle | None = None
        self._reviewed = 0.0, 0.0
        self._closing = 0

    @property
    def is_full(self) -> bool:
        return sum(len(workers.busy) for workers in self._of.values()) + 1 >= self.limit.count

    def adopt(self, code: Code, process: WorkerProcess) -> None:
        self._of[code] = workers = _Workers(code)
        worker = PooledWorker(process, code, self._clock.now(), self._begin)
        is_crontab = not code.request.source
        if is_crontab and len(code.programs.by_id) == len(code.release.tasks):  # No task will need it.
            self._end(worker)
        else:
            workers.idle.append(worker)

    def retire(self, code: Code) -> None:
        """Ends its workers, none of which is busy."""
        workers = self._of.pop(code)
        for worker in workers.loading:
            worker.process.kill()
        while workers.idle:
            self._end(workers.idle.pop())

    def failure(self, code: Code) -> str:
        """Why no function of this code can start, if that is so."""
        workers = self._of[code]
        has_none = workers.error and not (workers.idle or workers.busy)
        return f"no function can start: {workers.error}" if has_none else ""

    def take(self, code: Code, *, brief: bool = False) -> PooledWorker | None:
        """A worker, if one is free and nobody waits for it."""
        workers = self._of[code]
        return None if workers.waiting and not brief else self._take(workers, brief)

    async def acquire(self, code: Code, *, brief: bool = False) -> PooledWorker:
        """Hooks and listeners are `brief`, and go first. Raises `NoWorker`."""
        workers = self._of[code]
        future: asyncio.Future[PooledWorker] = asyncio.get_running_loop().create_future()
        (workers.waiting.appendleft if brief else workers.waiting.append)((future, brief))
        if brief or len(workers.waiting) == 1:
            self._serve(workers)
        try:
            return await future
        except asyncio.CancelledError:
            if future.done() and not future.cancelled() and not future.exception():
                self.release(future.result())
            raise

    def release(self, worker: PooledWorker) -> None:
        workers = self._of[worker.code]
        workers.busy.remove(worker)
        worker.used_at = self._clock.now()
        if worker.spent:
            self._end(worker)
        else:
            workers.idle.append(worker)
            if worker.stale:
                self._drop_stale(workers)
        self._serve(workers)

    def expect(self, code: Code, count: int) -> None:
        """Gets workers ready for the next minute, in which up to `count` will be wanted at once."""
        workers, soon = self._of[code], self._clock.now() + 60
        workers.preloaded = max(min(count, _FEW_WORKERS), count // _RUNS_PER_WORKER)
        workers.crowd_loads_until = time.monotonic() + _CROWD_LOAD_SECONDS
        for worker in list(workers.idle):
            worker.stale |= _is_stale(worker, soon)
            if not worker.usable:
                workers.idle.remove(worker)
                self._end(worker)
        self._drop_stale(workers)
        self._preload(workers)

    async def close(self) -> None:
        for code, workers in list(self._of.items()):
            for worker in workers.busy:
                worker.process.kill()
            self.retire(code)
        await wait_until(lambda: not self._closing, math.inf)

    def _take(self, workers: _Workers, brief: bool) -> PooledWorker | None:
        # The last worker is kept for listeners, or a full pool would hold up every command that they hear of.
        if not brief and workers.code.release.listened_events and len(workers.busy) + 1 >= self.limit.count > 2:
            return None
        now = self._clock.now()
        for position in range(len(workers.idle) - 1, -1, -1):
            worker = workers.idle[position]
            worker.stale |= _is_stale(worker, now)
            if not worker.usable:
                self._end(workers.idle.pop(position))
            elif not worker.stale or workers.error:
                workers.busy.add(workers.idle.pop(position))
                workers.served += 1
                worker.taken_at = time.monotonic()
                return worker
        return None

    def _serve(self, workers: _Workers) -> None:
        while workers.waiting:
            future, brief = workers.waiting[0]
            if not future.done():
                if not (worker := self._take(workers, brief)):
                    break
                future.set_result(worker)
            workers.waiting.popleft()
        if not workers.waiting:
            return
        if not workers.loading and not workers.busy:
            self._load(workers, 1)
            if not workers.loading:
                self._turn_away(workers)
        if not self._review:
            self._reviewed = time.monotonic(), time.process_time()
            self._review = asyncio.get_running_loop().call_later(_REVIEW_SECONDS, self._grow)

    def _turn_away(self, workers: _Workers) -> None:
        """No new worker can be loaded, so a stale one serves if there is one."""
        if workers.idle:
            self._serve(workers)
        while workers.waiting and not workers.busy:
            if not (future := workers.waiting.popleft()[0]).done():
                future.set_exception(NoWorker(workers.error))

    def _grow(self) -> None:
        """Adds workers where runs block. Short runs keep the runner itself busy, and more workers would only cost."""
        self._review = None
        seconds = (now := time.monotonic()) - self._reviewed[0]
        runner_is_busy = time.process_time() - self._reviewed[1] > seconds / 2
        for workers in self._of.values():
            served, workers.served = workers.served, 0
            cores_are_free = bool(workers.waiting) and has_idle_cores()
            load_seconds = workers.code.load_seconds * (1 if cores_are_free else _BUSY_LOAD_COST)
            backlog = len(workers.waiting) + self._unclaimed() if workers.waiting else 0
            if (left_after_a_load := backlog - served / seconds * load_seconds) > 0:
                held_up = sum(worker.is_held_up(now, cores_are_free) for worker in workers.busy)
                quick = len(workers.busy) - held_up
                useful = 0 if runner_is_busy and quick else _FEW_WORKERS - quick
                useful = max(useful, held_up) if held_up > quick else useful
                wanted = min(math.ceil(left_after_a_load), useful, max(cores(), held_up))
                self._load(workers, wanted - len(workers.loading))
            self._serve(workers)

    def _preload(self, workers: _Workers) -> None:
        if not workers.waiting:  # Once slots wait, `_grow` judges whether a load is worth the processor's time.
            in_time = time.monotonic() < workers.crowd_loads_until
            wanted = workers.preloaded if in_time else min(workers.preloaded, _FEW_WORKERS)
            self._load(workers, min(wanted - workers.fresh, cores()) - len(workers.loading))

    def _load(self, workers: _Workers, count: int) -> None:
        if count <= 0 or time.monotonic() < workers.failed_at + _RETRY_SECONDS:
            return
        every = self._of.values()
        loading = sum(len(each.loading) for each in every)
        held = loading + sum(len(each.busy) + sum(not worker.stale for worker in each.idle) for each in every)
        if workers.busy or workers.loading or workers.fresh:  # A release always gets its first worker.
            count = min(count, self.limit.count - held)
            if count > 0:
                fitting = spare_memory() // max(workers.code.memory, 1) - loading - 1
                self.short_of_memory, count = fitting < count, min(count, fitting)
        else:
            count = min(count, max(self.limit.count - held, 1))
        for _ in range(count):
            try:
                process = WorkerProcess(workers.code.request, self._output)
            except OSError as error:
                self._failed(workers, f"no process can be started: {error.strerror}")
                return
            workers.loading.add(worker := PooledWorker(process, workers.code, self._clock.now(), self._begin))
            self._closing += 1
            self._begin(self._await_load(workers, worker))

    async def _await_load(self, workers: _Workers, worker: PooledWorker) -> None:
        code = workers.code
        # A stale worker is better than a long wait for a new one.
        patience = max(code.load_seconds * 5, _RETRY_SECONDS) if workers.idle else LOAD_SECONDS
        answer = worker.answer()
        if not (await asyncio.wait([answer], timeout=min(patience, LOAD_SECONDS)))[0] and patience < LOAD_SECONDS:
            workers.error = "a new worker is slow to load"
            self._serve(workers)
            await asyncio.wait([answer], timeout=LOAD_SECONDS - patience)
        error = _load_error(worker, answer.result() if answer.done() else None)
        workers.loading.remove(worker)
        self._closing -= 1
        if error or code not in self._of:
            if not answer.done():
                worker.process.kill()
            self._end(worker)
        if code not in self._of:
            return
        if error:
            self._failed(workers, error)
        else:
            code.load_seconds = time.monotonic() - worker.process.started
            workers.error, workers.failed_at = "", -math.inf
            worker.loaded_at = worker.used_at = self._clock.now()
            workers.idle.append(worker)
            self._drop_stale(workers)
        self._serve(workers)
        self._preload(workers)

    def _failed(self, workers: _Workers, error: str) -> None:
        if error != workers.error:
            self._report(f"No new worker could be started. {error}")
        workers.error, workers.failed_at = error, time.monotonic()

    def _drop_stale(self, workers: _Workers) -> None:
        """One stale worker stays until a fresh one has loaded, since it may hold the last good schedule."""
        stale = [worker for worker in workers.idle if worker.stale]
        for worker in stale if workers.fresh else stale[:-1]:
            workers.idle.remove(worker)
            self._end(worker)

    def _end(self, worker: PooledWorker) -> None:
        async def end() -> None:
            try:
                if not await worker.close(self._clock, EXIT_SECONDS):
                    self._report(f"A worker had not exited after {EXIT_SECONDS} seconds, and was killed.")
            finally:
                self._closing -= 1

        self._closing += 1
        self._begin(end())


def _is_asleep(pid: int) -> bool:
    """More workers cannot help one that only waits for a core."""
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid).status() != psutil.STATUS_RUNNING
    return False


def _is_stale(worker: PooledWorker, now: float) -> bool:
    return now - worker.used_at > IDLE_SECONDS or now - worker.loaded_at > OLD_SECONDS


def _load_error(worker: PooledWorker, answer: Answer | None) -> str:
    code, path = worker.code, os.fsdecode(worker.code.request.path)
    if isinstance(answer, Broken):
        return answer.error
    if not isinstance(answer, Ready):
        return ended_early(path, worker.process.poll()) if answer else too_slow(path)
    if answer.release and {task.id for task in code.release.tasks} - {task.id for task in answer.release.tasks}:
        code.outdated = True
        return f"{path}: it no longer has the tasks that it had when it was loaded"
    return ""
