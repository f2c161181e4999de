"""Who asks, and of which state: what every query and action needs."""

import getpass
import os
from typing import Any

from msgspec import Struct

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import NoState
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.record import Changes
from schedtui_engine.model.release import Release
from schedtui_engine.store.contract import Query, Reading, Store
from schedtui_engine.store.opening import Mode, open_store


class Operator(Struct, frozen=True):
    store: Store
    settings: Settings
    clock: Clock
    via: str = "cli"
    release: Release | None = None  # The schedule on this machine, if it was loaded. It beats the published one.
    user: str = ""

    @property
    def name(self) -> str:
        return self.user or os.environ.get("SUDO_USER") or _login_name()


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return f"uid {os.getuid()}"


class BlankStore(Store):
    """What queries read before the first tick, so that none of them has to create the state."""

    label = ""
    shared = False

    def __init__(self, absence: NoState, clock: Clock) -> None:
        self.absence = absence
        self._clock = clock

    def read(self, *queries: Query[Any]) -> Reading:
        return Reading(self._clock.now(), {query: [] for query in queries})

    def _write(self, changes: Changes) -> None:
        raise self.absence

    def close(self) -> None:
        pass


def open_for_reading(settings: Settings, clock: Clock) -> Store:
    try:
        return open_store(settings.location, settings.prefix, mode=Mode.READ, clock=clock.of_the_store)
    except NoState as absence:
        return BlankStore(absence, clock)
