"""Every state that an operator can reach: those with a name, and the other prefixes in this database."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import NoState, SchedtuiError
from schedtui_engine.config.loading import load_settings, state_names
from schedtui_engine.config.settings import Settings
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.health import Problem, problems
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.store.opening import Mode, open_store, prefixes_at
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import WhenIn, local

_AT_ONCE = 16  # A state that does not answer takes seconds, and must not hold up the others.


class KnownState(Struct, frozen=True):
    name: str  # From the user's config.toml, or else its prefix.
    settings: Settings | None  # None if they cannot be read, or the database cannot be asked for its states.
    error: str = ""

    def is_at(self, settings: Settings) -> bool:
        own = self.settings
        return own is not None and (own.location, own.prefix) == (settings.location, settings.prefix)

    def open(self, clock: Clock) -> Operator:
        """For reading. The caller closes its store."""
        if (settings := self.settings) is None:
            raise SchedtuiError(self.error)
        store = open_store(settings.location, settings.prefix, mode=Mode.READ, clock=clock.of_the_store)
        return Operator(store, settings, clock)


class StateHealth(Struct, frozen=True):
    state: KnownState
    view: Overview | None = None  # None if it cannot be read.
    problems: list[Problem] = []
    error: str = ""

    @property
    def is_healthy(self) -> bool:
        return self.view is not None and not any(problem.urgent for problem in self.problems)

    @property
    def words(self) -> str:
        if self.view is None:
            return "unreachable"
        return "healthy" if self.is_healthy else counted(sum(each.urgent for each in self.problems), "problem")


def named_states(settings: Settings) -> list[KnownState]:
    """It asks no database. Raises `BadInput` if the user's config.toml has a mistake."""
    found = []
    for name in state_names():
        try:
            found.append(KnownState(name, load_settings(schedule=settings.schedule, state=name)))
        except SchedtuiError as error:
            found.append(KnownState(name, None, str(error)))
    return found


def known_states(settings: Settings) -> list[KnownState]:
    """A default state that does not exist is left out, as on a laptop, unless there is no other."""
    found = named_states(settings)
    try:
        prefixes = prefixes_at(settings.location, settings.prefix)
    except NoState:
        prefixes = []
    except SchedtuiError as error:
        is_named = any(each.is_at(settings) for each in found)
        return found if is_named else [*found, KnownState(settings.prefix, None, str(error))]
    for prefix in prefixes or ([settings.prefix] if settings.state or not found else []):
        beside = replace(settings, prefix=prefix)
        if not any(each.is_at(beside) for each in found):
            found.append(KnownState(prefix, beside))
    return found


def health_of(states: list[KnownState], clock: Clock, when: WhenIn = local) -> list[StateHealth]:
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        return list(threads.map(partial(_health, clock=clock, when=when), states))


def _health(state: KnownState, clock: Clock, when: WhenIn) -> StateHealth:
    try:
        with (operator := state.open(clock)).store:
            view = overview(operator)
            return StateHealth(state, view, problems(operator, view, lambda instant: when(instant, view.zone)))
    except SchedtuiError as error:
        return StateHealth(state, error=str(error))
