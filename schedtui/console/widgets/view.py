"""What a tab and a page have in common."""

from collections.abc import Callable, Hashable
from typing import ClassVar, TypeVar

from textual.widget import Widget

from schedtui.console.drawing.line import Line
from schedtui.console.filters import Filter, parse_filter
from schedtui.console.session import Session, Subject
from schedtui.console.widgets.pane import Pane
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator

T = TypeVar("T")


class View(Widget):
    TITLE: ClassVar[str]
    KEYS: ClassVar[tuple[str, ...]]  # The actions that the footer offers, the most useful first.
    FILTER_HINT: ClassVar[str | None] = "status:failed since:2h text"  # None if there is nothing to filter.

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.filter = Filter()
        self.pane: Pane  # The one that has the focus when the view comes back.
        self._asked: dict[str, Hashable] = {}

    @property
    def crumb(self) -> str:
        return self.TITLE

    @property
    def offered(self) -> tuple[str, ...]:
        return self.KEYS

    def enter(self, subject: Subject) -> None:
        """It is about to be shown for `subject`."""

    def update(self) -> None:
        """Shows the session's latest overview, and asks for whatever else it needs."""
        raise NotImplementedError

    def moved(self) -> None:
        self.update()

    def subject(self) -> Subject:
        return Subject()

    def act(self, action: str) -> str | None:
        """Carries out an action that works only in this view. It may return something to say."""
        return None

    def parse(self, typed: str) -> Filter:
        return parse_filter(typed, self.session.view.now, problems_only=self.filter.problems_only)

    def refilter(self, new: Filter) -> None:
        self.filter = new
        self.update()

    def need(self, name: str, inputs: Hashable, query: Callable[[Operator], T], then: Callable[[T], object]) -> None:
        """Reads only if the inputs or the ledger have changed since the last time."""
        asked = (inputs, self.session.pulse)
        if self._asked.get(name) != asked:
            self._asked[name] = asked
            self.session.read((self, name), query, then)

    def tasks(self) -> list[Task]:
        return self.filter.tasks(self.session.view, {problem.task_id for problem in self.session.problems})

    def nothing(self, headline: str, advice: str) -> list[Line]:
        """What an empty pane says."""
        session = self.session
        if session.fault and not session.operator:
            return [[("The state is out of reach", "bold bad")], [(session.fault, "")], [("Trying again…", "soft")]]
        if not session.loaded:
            return [[("Reading the state…", "soft")]]
        if self.filter:
            headline, advice = "Nothing matches", "Esc clears the filter."
        elif session.load_error:
            return [[("The schedule does not load", "bold bad")], [(session.load_error, "")]]
        elif not session.operator and not session.view.tasks:
            return [*_WELCOME, [], [(session.absence, "warn")]] if session.settings.state else _WELCOME
        elif not session.operator:
            headline, advice = "Nothing has ticked yet", "Start the scheduler with `schedtui work`."
        return [[(headline, "bold")], [(advice, "soft")]]

    def on_moved(self) -> None:
        if self.display:
            self.moved()

    def on_descendant_focus(self) -> None:
        if isinstance(pane := self.screen.focused, Pane) and self in pane.ancestors:
            self.pane = pane


_WELCOME: list[Line] = [
    [("There is no schedule here yet", "bold")],
    [],
    [("schedtui init         ", "accent"), ("write a first schedule.py ", "soft")],
    [("schedtui --state URL  ", "accent"), ("watch one on other servers", "soft")],
    [("schedtui demo         ", "accent"), ("look around a made-up shop", "soft")],
]
