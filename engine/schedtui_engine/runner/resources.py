"""What the dispatcher's lines draw on: places to run, workers, the supervisor and the way to the store."""

import asyncio
import subprocess
from collections import Counter
from collections.abc import Callable, Coroutine
from weakref import WeakValueDictionary

from schedtui_engine.processes.commands import Commands
from schedtui_engine.processes.limits import Limit, capacity
from schedtui_engine.processes.loader import Code
from schedtui_engine.processes.pool import Pool
from schedtui_engine.runner.commits import Commits, in_thread
from schedtui_engine.runner.context import Context
from schedtui_engine.runner.output import Capture, OutputPipes
from schedtui_engine.runner.progress_files import ProgressFiles
from schedtui_engine.runner.watch import Watch
from schedtui_engine.state.recorder import Append

_OUTPUT_AT_ONCE = 256 * 1024  # Characters of live output in one commit, so that a start never waits for much.


class Resources:
    """It belongs to the dispatcher's thread."""

    def __init__(self, context: Context, on_work: Callable[[], None]) -> None:
        self.context = context
        self.most_running, most_workers = capacity(context.settings)
        self.places = asyncio.Semaphore(self.most_running.count)
        self.pool = Pool(
            most_workers, context.clock, context.log.pipe, self._report, self.in_background, lambda: context.unclaimed
        )
        self.commands = Commands(context.log.pipe, self._report, self.in_background)
        self.watches: set[Watch] = set()
        self.commits = Commits(context, self._note_if_idle, self.watches)
        self.pipes, self.progress_files = OutputPipes(), ProgressFiles()
        self.unstored: dict[Capture, None] = {}  # Those with news, the one that has waited longest first.
        self.daemon_readers: list[subprocess.Popen[bytes]] = []
        self._on_work = on_work
        self._loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Task[None]] = set()
        self._working = 0
        self._users: Counter[Code] = Counter()
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._appending = 0

    @property
    def busy(self) -> bool:
        return bool(self._working or self.commits.outstanding)

    def begin(self, work: Coroutine[None, None, None], code: Code | None = None) -> "asyncio.Task[None]":
        """For work that the runner must wait for. Its `code` keeps its workers until then."""

        def done(task: "asyncio.Task[None]") -> None:
            self._on_done(task)
            if code:
                self.let_go(code)
            self._working -= 1
            self._note_if_idle()

        self._working += 1
        if code:
            self.keep(code)
        self._tasks.add(task := self._loop.create_task(work))
        task.add_done_callback(done)
        self._on_work()
        return task

    def begin_in_thread(self, call: Callable[[], object]) -> None:
        async def work() -> None:
            await in_thread(call)

        self.begin(work())

    def in_background(self, work: Coroutine[None, None, None]) -> None:
        self._tasks.add(task := self._loop.create_task(work))
        task.add_done_callback(self._on_done)

    def keep(self, code: Code) -> None:
        self._users[code] += 1

    def let_go(self, code: Code) -> None:
        self._users[code] -= 1
        if not self._users[code]:
            del self._users[code]
            self.pool.retire(code)

    def share_of(self, task_id: str, limit: Limit) -> asyncio.Semaphore:
        """One task may have half of `limit`, so that its runs cannot crowd out all others."""
        if (share := self._shares.get(task_id)) is None:
            share = self._shares[task_id] = asyncio.Semaphore(max(limit.count // 2, 1))
        return share

    def store_output(self) -> None:
        """Sends live output on its way. While the store is slow or away, it waits in its capture."""
        room = 0 if self._appending or self.context.store_away else _OUTPUT_AT_ONCE
        while self.unstored and room > 0:
            del self.unstored[capture := next(iter(self.unstored))]
            size = capture.unstored
            if news := capture.take_news():
                room -= size
                self._appending += 1
                self.commits.write_later(Append(news), size, self._appended)

    async def close(self) -> None:
        await asyncio.gather(self.commands.close(), self.pool.close())
        self.commits.close()
        self.pipes.close()
        self.progress_files.sweep()

    def _appended(self, _: object) -> None:
        self._appending -= 1

    def _report(self, text: str) -> None:
        self.context.log.problem(self.context.secrets.mask(text))

    def _on_done(self, task: "asyncio.Task[None]") -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.context.fail(error)

    def _note_if_idle(self) -> None:
        if not self.busy:
            self.context.wake()
