"""The release that a runner plans with. Under `work` a new one is loaded while ticks go on with the old."""

import asyncio
from functools import partial

from msgspec.structs import replace

from schedtui_engine.base.errors import LoadError
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.processes.loader import Loader
from schedtui_engine.runner.dispatcher import Dispatcher
from schedtui_engine.runner.release import ActiveRelease, Code
from schedtui_engine.runner.sources import Sources
from schedtui_engine.runner.threads import in_thread
from schedtui_engine.text.counting import counted


class Releases:
    def __init__(self, dispatcher: Dispatcher, loader: Loader) -> None:
        """Raises `LoadError`."""
        self.sources = Sources(dispatcher)
        self.release = loader.release()  # Without its dynamic tasks.
        self.deployment = Deployment(self.release, dispatcher.services.settings)
        self.code: Code | None = None  # None until there is something to run, which an idle tick never has.
        self.codes: list[Code] = []  # With the earlier ones that still have work.
        self.reload_requested = self.is_loading = False
        self._dispatcher, self._services = dispatcher, dispatcher.services
        self._loader = self._latest = loader  # The one in use, and the last that was started.
        self._dynamic = self.sources.tasks.by_id()
        self.sources.use(self.release.dynamic)
        self.use_tasks()
        loop = asyncio.get_running_loop()
        self._services.lease_holder.on_deadline = lambda deadline: loop.call_soon_threadsafe(self._fence, deadline)

    async def active(self, commands: frozenset[str] | None = None) -> ActiveRelease:
        """`commands` are those that will be wanted, where that is known. Raises `LoadError`."""
        code = self.code or await self._take_over(self._loader, commands)
        return ActiveRelease(code, self.deployment, self.deployment.tasks, self._dynamic)

    def use_tasks(self) -> None:
        """After a load, or a new answer from a dynamic source."""
        release, load_error = self.sources.tasks.added_to(self.release), self.deployment.load_error
        if release is not self.deployment.release:
            self.deployment = Deployment(release, self._services.settings)
        self.deployment.load_error, self._dynamic = load_error, self.sources.tasks.by_id()

    def collect_answers(self) -> bool:
        """Takes the answers that dynamic sources have given. True if the tasks have changed."""
        if changed := self.sources.collect():
            self.use_tasks()
        elif (times := self.sources.tasks.answered_at) != self.deployment.release.answered_at:
            self.deployment.release = replace(self.deployment.release, answered_at=dict(times))
        return changed

    async def reload(self) -> bool:
        """Begins a load if one is called for, or takes up one that has ended. True if there is a new release."""
        services, pool = self._services, self.code and self.code.pool
        try:
            if self.is_loading and self._latest.has_answered():
                self.is_loading = False
                await self._take_over(self._latest, None)
                self._loader, self.release, self.deployment.load_error = self._latest, self._latest.release(), ""
                self.sources.use(self.release.dynamic)
                self.use_tasks()
                services.log.notice(f"Reloaded the schedule: {counted(len(self.deployment.tasks), 'task')}.")
                return True
            if pool and pool.is_outdated:
                pool.is_outdated, self.reload_requested = False, True
            if not self.is_loading and (self.reload_requested or self._latest.files_changed()):
                self.reload_requested = False
                self._latest, self.is_loading = Loader(services.settings, services.clock, services.log.pipe), True
                self._latest.watch_also(self._loader)
        except LoadError as failure:
            await in_thread(self._latest.close)
            if self.deployment.load_error != (error := services.secrets.mask(str(failure))):
                self.deployment.load_error = error
                services.log.problem(f"The schedule no longer loads, so the last good one stays in use. {error}")
                await in_thread(partial(services.note_load_error, error, self.deployment.name))
        return False

    def end_idle(self, *, every: bool) -> None:
        """Ends the workers that nothing needs, and the supervisor of an earlier release once its work is over."""
        for code in list(self.codes):
            code.pool.end_idle(every=every or code is not self.code)
            if code is not self.code and not code.pool.is_at_work and code not in self._dispatcher.work.values():
                self.codes.remove(code)
                code.children.close()

    async def close(self) -> None:
        """Lets the idle workers exit in good order, and kills whatever still runs."""
        self._services.lease_holder.on_deadline = lambda _: None
        for code in self.codes:
            code.pool.close()
        while any(code.pool.is_at_work for code in self.codes):
            await asyncio.sleep(0.001)
        while self.codes:
            self.codes.pop().children.close()
        self._latest.close()

    async def _take_over(self, loader: Loader, commands: frozenset[str] | None) -> Code:
        services, most_workers = self._services, self._dispatcher.functions.limit.count
        load = await in_thread(partial(loader.hand_over, commands))
        self.code = Code(load, most_workers, services.clock, services.log.pipe, services.report)
        self.code.children.fence(services.lease_holder.deadline)
        self.codes.append(self.code)
        return self.code

    def _fence(self, deadline: float) -> None:
        for code in self.codes:
            code.children.fence(deadline)
