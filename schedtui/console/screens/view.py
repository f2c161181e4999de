"""What a tab and a page have in common."""

from typing import Any, ClassVar

from textual.content import Content
from textual.widget import Widget

from schedtui.console.filters import Filter, parse_filter
from schedtui.console.formatting.text import BLANK, line, message
from schedtui.console.reader import Reader
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.pane import Pane
from schedtui.console.widgets.table import Table
from schedtui_engine.base.errors import Refused

_WELCOME = [
    line(("There is no schedule here yet", "bold")),
    BLANK,
    line(("schedtui init         ", "accent"), ("write a first schedule.py ", "soft")),
    line(("schedtui --state URL  ", "accent"), ("watch one on other servers", "soft")),
    line(("schedtui demo         ", "accent"), ("look around a made-up shop", "soft")),
]


class View(Widget):
    BLANK = True  # Its panes cover it, so Textual need not draw it.
    TITLE: ClassVar[str]
    FILTER_HINT: ClassVar[str] = "status:failed since:2h text"  # Empty if there is nothing to filter.
    FILTERS_PROBLEMS: ClassVar[bool] = True

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.filter = Filter()
        self.home: Pane  # The pane that gets the focus when the view is shown.

    @property
    def crumb(self) -> str:
        return self.TITLE

    @property
    def pane(self) -> Pane:
        """The pane that keys act on."""
        focused = self.screen.focused
        if isinstance(focused, Pane) and self in focused.ancestors:
            self.home = focused
        return self.home

    def enter(self, subject: Subject) -> None:
        """A tab is about to be shown, perhaps for an outage or a server."""

    def update(self) -> None:
        """Shows the session's latest overview, and asks for whatever else it needs."""
        raise NotImplementedError

    def moved(self) -> None:
        self.update()

    def subject(self) -> Subject:
        """What the cursor is on."""
        return Subject()

    def marked(self) -> Subject | None:
        """What is marked in the pane that has the focus. By default a table that can be marked holds ledger rows."""
        return Subject(rows=pane.marked_rows) if isinstance(pane := self.pane, Table) and pane.marked else None

    def open_in_place(self) -> bool:
        """Returns True if `enter` had something to do within this view."""
        return False

    def shift(self, columns: int) -> None:
        self.pane.shift(columns)

    def fold(self) -> None:
        raise Refused("# folds the tasks in tab 1.")

    def toggle_hidden(self) -> None:
        raise Refused("h shows or hides retired and finished tasks in tab 1.")

    def parse(self, typed: str) -> Filter:
        return parse_filter(typed, self.session.view.now, problems_only=self.filter.problems_only)

    def refilter(self, new: Filter) -> None:
        self.filter = new
        self.update()

    async def ready(self) -> None:
        """Waits until the rows are listed as the last key asked, so that the next key acts on the right one."""

    def reader(self) -> Reader[Any]:
        return Reader(self, self.session, lambda: self.update() if self.display else None)

    def nothing(self, headline: str, advice: str) -> list[Content]:
        """What an empty pane says."""
        session = self.session
        if session.fault and not session.operator:
            return [*message("The state is out of reach", session.fault, "bad"), line(("Trying again…", "soft"))]
        if not session.loaded:
            return [line(("Reading the state…", "soft"))]
        if self.filter:
            return message("Nothing matches", "Esc clears the filter.")
        if session.load_error:
            return message("The schedule does not load", session.load_error, "bad")
        if session.operator:
            return message(headline, advice)
        if session.view.tasks:
            return message("Nothing has ticked yet", "Start the scheduler with `schedtui work`.")
        return [*_WELCOME, BLANK, line((session.absence, "warn"))] if session.settings.state else _WELCOME

    def on_pane_moved(self) -> None:
        if self.display:
            self.moved()

    def on_descendant_focus(self) -> None:
        self.home = self.pane
