"""One use of the command line: its flags, and the settings and store that they lead to."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from schedtui.cli.terminal import hint, on_terminal
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import NoState
from schedtui_engine.base.progress import upgrade_progress
from schedtui_engine.config import env_file
from schedtui_engine.config.loading import load_settings
from schedtui_engine.config.settings import Settings

if TYPE_CHECKING:
    from schedtui.cli.drawing import ProgressBar
    from schedtui_engine.operations.operator import Operator
    from schedtui_engine.processes.loader import Loader
    from schedtui_engine.store.contract import Store

_SLOW_UPGRADE = 50_000  # Records. A log is told of an upgrade only if it will delay the tick by seconds.


class Invocation:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.flags: dict[str, Any] = {}
        self.json = False
        self.headless = False
        self._store: Store | None = None
        self._upgrade_bar: _UpgradeBar | None = None

    @cached_property
    def settings(self) -> Settings:
        settings = load_settings(**self.flags)
        env_file.export(settings)
        upgrade_progress.set(self._show_upgrade)
        return settings

    @property
    def is_interactive(self) -> bool:
        streams = sys.stdin, sys.stdout, sys.stderr  # The console draws on the last.
        return not (self.headless or self.json) and all(each.isatty() for each in streams)

    @property
    def has_schedule(self) -> bool:
        return os.path.lexists(self.settings.schedule)

    @property
    def is_remote(self) -> bool:
        """Whether there is a state but no schedule here. A schedule that was named and is missing is an error."""
        return bool(self.settings.state) and not (self._is_given("schedule") or Path(self.settings.schedule).exists())

    def reader(self, *, load: bool = False) -> "Operator":
        """An operator that changes nothing. Where there is no state yet, its queries find nothing."""
        with self.reader_while_loading(load) as (_, with_schedule):
            return with_schedule()

    @contextmanager
    def reader_while_loading(self, load: bool) -> "Iterator[tuple[Operator, Callable[[], Operator]]]":
        """An operator that has no schedule yet, and a function that waits for the load and gives one that has."""
        with self._loading(load) as loader:
            from schedtui_engine.operations.operator import open_for_reading

            operator = self._operator(open_for_reading(self.settings, self.clock), None)
            yield operator, lambda: replace(operator, release=loader.whole_release()) if loader else operator

    def writer(self, *, load: bool = False) -> "Operator":
        """Before the first tick it creates the state and publishes the tasks, if the schedule is here."""
        from schedtui_engine.operations.actions.audit import refuse_another_environment
        from schedtui_engine.store.opening import Mode, open_store

        settings = self.settings
        with self._loading(load) as loader:
            try:
                store = open_store(settings.location, settings.prefix, mode=Mode.WRITE, clock=self.clock.of_the_store)
            except NoState:
                if not self.has_schedule:
                    raise
            else:
                operator = self._operator(store, loader)
                refuse_another_environment(operator, named="environment" in self.flags)
                return operator
        from schedtui_engine.operations.actions.plans import publish
        from schedtui_engine.runner.startup import open_for_runner

        with self._loading(True) as loader:
            assert loader
            operator = self._operator(open_for_runner(settings, self.clock, loader.release), loader)
        publish(operator)
        hint(f"There was no state at {operator.store.label}, so it was created. Nothing has ticked on it yet.")
        return operator

    def _show_upgrade(self, done: int, total: int) -> None:
        self._upgrade_bar = self._upgrade_bar or _UpgradeBar(drawn=on_terminal() and not self.json)
        self._upgrade_bar.show(done, total)

    def close(self) -> None:
        if self._upgrade_bar:
            self._upgrade_bar.close()
        if self._store:
            self._store.close()
            self._store = None

    def _is_given(self, setting: str) -> bool:
        return setting in self.flags or f"SCHEDTUI_{setting.upper()}" in os.environ

    def _loading(self, wanted: bool) -> "AbstractContextManager[Loader | None]":
        """The schedule loads in another process, while this one imports the store."""
        from schedtui_engine.processes.loader import Loader

        return closing(Loader(self.settings, self.clock)) if wanted else nullcontext()

    def _operator(self, store: "Store", loader: "Loader | None") -> "Operator":
        from schedtui_engine.operations.operator import Operator

        self.close()
        self._store = store
        return Operator(store, self.settings, self.clock, release=loader.whole_release() if loader else None)


class _UpgradeBar:
    """Shows how far an upgrade of the state has come, in whichever command it happens."""

    def __init__(self, *, drawn: bool) -> None:
        self._drawn = drawn
        self._begun = False
        self._bar: ProgressBar | None = None

    def show(self, done: int, total: int) -> None:
        if not self._begun and self._drawn:
            from schedtui.cli.drawing import ProgressBar

            self._bar = ProgressBar("upgrading the state")
            self._bar.extend(total)
        elif not self._begun and total >= _SLOW_UPGRADE:
            hint(f"Upgrading the state's {total:,} records to a new format. No task starts until that is done.")
        self._begun = True
        if self._bar:
            self._bar.count("upgrading the state", done)
        if done >= total:
            self.close()

    def close(self) -> None:
        if self._bar:
            self._bar.close()
            self._bar = None
