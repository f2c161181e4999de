"""One use of the command line: its flags, and the settings and store that they lead to."""

import os
import sys
from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from schedtui_engine.clock import Clock
from schedtui_engine.configuration import load_settings
from schedtui_engine.errors import NoState
from schedtui_engine.settings import Settings

if TYPE_CHECKING:
    from schedtui_engine.desk import Desk
    from schedtui_engine.store.contract import Store
    from schedtui_engine.store.format import Mode


class Invocation:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.flags: dict[str, Any] = {}
        self.json = False
        self.headless = False
        self._store: Store | None = None

    @cached_property
    def settings(self) -> Settings:
        return load_settings(**self.flags)

    @property
    def is_interactive(self) -> bool:
        return not (self.headless or self.json) and sys.stdin.isatty() and sys.stdout.isatty()

    @property
    def has_schedule(self) -> bool:
        return os.path.lexists(self.settings.schedule)

    @property
    def is_remote(self) -> bool:
        """Whether there is only a state to go by. A schedule that was named and is missing is an error instead."""
        named = "schedule" in self.flags or "SCHEDTUI_SCHEDULE" in os.environ
        return bool(self.settings.state) and not (named or Path(self.settings.schedule).exists())

    def reader(self, *, load: bool = False) -> "Desk":
        """Changes nothing. Where there is no state yet, it finds everything empty."""
        from schedtui_engine.queries.blank import BlankStore
        from schedtui_engine.store.opening import Mode

        def connect() -> "Store":
            try:
                return self._open(Mode.READ)
            except NoState as absence:
                return BlankStore(absence, self.clock)

        return self._desk(connect, load)

    def writer(self, *, load: bool = False) -> "Desk":
        """Before the first tick it creates the state, if the schedule is here."""
        from schedtui_engine.controls.servers import publish
        from schedtui_engine.store.opening import Mode

        try:
            return self._desk(lambda: self._open(Mode.WRITE), load)
        except NoState:
            if not self.has_schedule:
                raise
        from msgspec.structs import replace

        from schedtui_engine.running.launch import load_release

        release = load_release(self.settings, self.clock)  # First: a schedule that does not load creates nothing.
        desk = replace(self._desk(lambda: self._open(Mode.CREATE), load=False), release=release)
        publish(desk)
        return desk

    def close(self) -> None:
        if self._store:
            self._store.close()
            self._store = None

    def _desk(self, connect: Callable[[], "Store"], load: bool) -> "Desk":
        from schedtui_engine.desk import Desk

        self.close()
        if not load:
            self._store = connect()
            return Desk(self._store, self.settings, self.clock)
        from schedtui_engine.running.launch import Keeper

        with closing(Keeper(self.settings, self.clock)) as keeper:
            self._store = connect()
            return Desk(self._store, self.settings, self.clock, release=keeper.release())

    def _open(self, mode: "Mode") -> "Store":
        from schedtui_engine.store.opening import open_store

        return open_store(self.settings.location, self.settings.prefix, mode=mode)
