"""What queries read before the first tick, so that none of them has to create the state."""

from typing import Any

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import NoState
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.record import Changes
from schedtui_engine.store.contract import Query, Reading, Store
from schedtui_engine.store.opening import Mode, open_store


class BlankStore(Store):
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
