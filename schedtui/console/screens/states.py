"""Every state that the console can switch to, each with its health."""

from functools import partial
from typing import TYPE_CHECKING, cast

from textual.app import ComposeResult

from schedtui.console.formatting.text import Part, line, message
from schedtui.console.reader import Reader
from schedtui.console.screens.view import View
from schedtui.console.session import Session, location_name
from schedtui.console.widgets.table import REST, Column, Table
from schedtui.presentation import marks
from schedtui.presentation.formats import rough
from schedtui_engine.base.errors import Refused
from schedtui_engine.operations.queries.states import KnownState, StateHealth, health_of, known_states

if TYPE_CHECKING:
    from schedtui.console.app import ConsoleApp

_CHECK_EVERY = 30  # Seconds.
_ADVICE = "Name more states in ~/.config/schedtui/config.toml."


class StatesPage(View):
    TITLE = "States"
    HINTS = "enter esc"
    LABELS = {"enter": "switch to it"}
    FILTER_HINT = ""
    FILTERS_PROBLEMS = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        columns: list[Column[KnownState]] = [
            Column("State", self._named, 20),
            Column("Health", self._verdict, width=13),
            Column("Last tick", self._last_tick, width=10, right=True),
            Column("First problem", self._first_problem, 12, REST),
        ]
        self.home = self.table = Table("states", columns, lambda state: state.name)
        self._states: Reader[list[KnownState]] = self.reader()
        self._healths: dict[str, Reader[list[StateHealth]]] = {}  # One each, so that a slow state holds up no other.

    def compose(self) -> ComposeResult:
        yield self.table

    async def ready(self) -> None:
        await self._states.wait()

    def update(self) -> None:
        session, settings = self.session, self.session.first_settings
        states = self._states.compute(None, lambda: known_states(settings), 0) or []
        states = [each for each in states if not session.is_demo or each.is_at(settings)]
        for state in (each for each in states if not self._is_read(each)):
            reader = self._healths.get(state.name) or self._healths.setdefault(state.name, self.reader())
            reader.compute(None, partial(health_of, [state], session.clock), session.clock.now() // _CHECK_EVERY)
        error = self._states.error
        self.table.empty = message("The states cannot be listed", error, "bad") if error else []
        self.table.show(states)
        self.table.entitle("States", _ADVICE if len(states) == 1 else "")

    def moved(self) -> None:
        pass

    def check_open(self) -> None:
        if (state := self.table.row) and not state.settings:
            raise Refused(state.error)

    async def action_open(self) -> None:
        await self.relisted()
        if (state := self.table.row) and state.settings:
            await cast("ConsoleApp", self.app).switch_to(self.session.on(state.name, state.settings))

    def _is_read(self, state: KnownState) -> bool:
        """The console's own state needs no second reading of all its tasks."""
        return state.is_at(self.session.settings) and bool(self.session.operator) and not self.session.fault

    def _health(self, state: KnownState) -> StateHealth | None:
        if self._is_read(state):
            return StateHealth(state, self.session.view, self.session.problems)
        reader = self._healths.get(state.name)
        return reader.value[0] if reader and reader.value else None

    def _named(self, state: KnownState) -> Part:
        name = location_name(state.settings) if state.settings and state.name == state.settings.prefix else state.name
        return line(name, (" (this one)" if state.is_at(self.session.settings) else "", "accent"))

    def _verdict(self, state: KnownState) -> Part:
        if not (health := self._health(state)):
            return "asking…", "soft"
        mark = marks.OK if health.is_healthy else marks.PROBLEM if health.view else marks.SILENT
        return mark.saying(health.words).span

    def _last_tick(self, state: KnownState) -> Part:
        view = health.view if (health := self._health(state)) else None
        return (f"{rough(view.now - view.last_tick)} ago" if view and view.last_tick else "", "soft")

    def _first_problem(self, state: KnownState) -> Part:
        health = self._health(state)
        return health.error or next((each.line for each in health.problems if each.urgent), "") if health else ""
