"""Calls the dynamic sources when they are due, and keeps a source's last answer in memory for as long as it fails."""

import asyncio
from functools import partial

from schedtui_engine.alerts.wording import source_failure_in_words
from schedtui_engine.base.errors import LoadError
from schedtui_engine.model.release import SourceSpec
from schedtui_engine.processes.dynamic import DynamicTasks
from schedtui_engine.processes.pool import SOURCE
from schedtui_engine.processes.protocol import ReadSource, Result
from schedtui_engine.runner import timeouts
from schedtui_engine.runner.dispatcher import Dispatcher
from schedtui_engine.runner.release import Code
from schedtui_engine.runner.threads import in_thread


class Sources:
    """Each call of a source has a process to itself."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.tasks = DynamicTasks()
        self._dispatcher, self._services = dispatcher, dispatcher.services
        self._specs: tuple[SourceSpec, ...] = ()
        self._called_at: dict[str, float] = {}
        self._pending: dict[SourceSpec, asyncio.Task[Result]] = {}
        self._errors: dict[str, str] = {}
        self._noted: dict[str, str] | None = {}
        self._compiled: set[str] = set()  # The sources whose tasks the present code has made.

    @property
    def pending(self) -> bool:
        return bool(self._pending)

    def use(self, specs: tuple[SourceSpec, ...]) -> None:
        """For each load of the schedule. A source that is still there keeps its tasks until it has been called."""
        names = {spec.name for spec in specs}
        self._specs, self._called_at, self._pending, self._compiled = specs, {}, {}, set()
        self._errors = {name: error for name, error in self._errors.items() if name in names}
        self.tasks.keep_only(names)

    def call_due(self, code: Code) -> None:
        clock = self._services.clock
        for spec in self._specs:
            last = self._called_at.get(spec.name)
            if spec not in self._pending and (last is None or abs(clock.now() - last) >= spec.refresh_seconds):
                self._called_at[spec.name] = clock.now()
                known = self.tasks.by_source[spec.name] if spec.name in self._compiled else ()
                call = self._dispatcher.ask(
                    code, SOURCE, ReadSource(spec.name, clock.now(), frozenset(known)), timeouts.SOURCE
                )
                self._pending[spec] = self._dispatcher.begin(call, code)
                self._pending[spec].add_done_callback(lambda _: self._dispatcher.wakeup.set())

    def collect(self) -> bool:
        """Takes the answers that have come. True if the tasks have changed."""
        changed = False
        for spec in [spec for spec, answer in self._pending.items() if answer.done()]:
            try:
                changed |= self.tasks.take(spec, self._pending.pop(spec).result(), self._called_at[spec.name])
                self._compiled.add(spec.name)
                self._errors[spec.name] = ""
            except LoadError as failure:
                if self._dispatcher.stopping:
                    continue
                error = self._services.secrets.mask(str(failure))
                if error != self._errors.get(spec.name):
                    effect = source_failure_in_words(has_answered=spec.name in self.tasks.by_source)
                    self._services.log.problem(f"The dynamic source {spec.name} failed, so {effect}. {error}")
                self._errors[spec.name] = error
        return changed

    async def note_errors(self, schedule: str) -> None:
        if self._errors != self._noted:
            is_noted = await in_thread(
                partial(self._services.note_source_errors, schedule, dict(self._errors), set(self.tasks.by_source))
            )
            self._noted = dict(self._errors) if is_noted else None
