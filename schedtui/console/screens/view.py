"""What a tab and a page have in common, and the keys that act on what is chosen in either."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, cast

from msgspec.structs import replace
from textual.content import Content
from textual.widget import Widget

from schedtui.console.copying import choices, copy_next
from schedtui.console.dialogs import acknowledging, pausing, rehearsing, running, settling
from schedtui.console.dialogs.confirm import Confirmation
from schedtui.console.dialogs.why import WhyDialog
from schedtui.console.filters import Filter, parse_filter
from schedtui.console.formatting.text import BLANK, line, message
from schedtui.console.keyboard import after_the_answer
from schedtui.console.reader import Reader
from schedtui.console.session import FEW_TASKS, Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.pane import Pane
from schedtui.console.widgets.table import ROW_GONE, Table
from schedtui_engine.base.errors import Refused

if TYPE_CHECKING:
    from schedtui.console.screens.frame import ViewScreen

_WELCOME = [
    line(("There is no schedule here yet", "bold")),
    BLANK,
    line(("schedtui init         ", "accent"), ("write a first schedule.py ", "soft")),
    line(("schedtui --state URL  ", "accent"), ("watch one on other servers", "soft")),
    line(("schedtui demo         ", "accent"), ("look around a made-up shop", "soft")),
]


_CHANGES: dict[str, Callable[[Session, Subject], Confirmation]] = {
    "pause": pausing.pause,
    "pause_all": pausing.pause_all,
    "acknowledge": acknowledging.acknowledge,
    "run": running.run,
    "backfill": running.backfill,
    "cancel": settling.cancel,
    "resolve": settling.resolve,
    "unlock": settling.unlock,
    "restore": settling.restore,
}
_NAMED_BY_VERB = ("pause", "run", "cancel", "acknowledge")  # What these do depends on what is chosen.
_MOST_CHECKED = 100
_AT_ONCE, _LONGEST_WAIT = 0.005, 2  # Seconds.


class View(Widget):
    BLANK = True  # Its panes cover it, so Textual need not draw it.
    TITLE: ClassVar[str]
    HINTS: ClassVar[str]  # The footer's keys, the most useful first.
    LABELS: ClassVar[dict[str, str]] = {}  # By key, a word that suits this view better than the usual one.
    # The filter's placeholder. It is empty if there is nothing to filter.
    FILTER_HINT: ClassVar[str] = "text, status:failed, since:2h, or output:TEXT to search what runs printed"
    FILTERS_PROBLEMS: ClassVar[bool] = True

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.filter = Filter()
        self.task_id: str | None = None  # Set if the whole view is about one task.
        self.home: Pane  # The pane that gets the focus when the view is shown.
        self._relisting: asyncio.Future[None] | None = None

    @property
    def crumb(self) -> str:
        return self.TITLE

    @property
    def frame(self) -> "ViewScreen":
        return cast("ViewScreen", self.screen)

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

    def target(self) -> Subject:
        """What a key acts on. It refuses if the chosen row has gone and another is now under the cursor."""
        if isinstance(pane := self.pane, Table) and pane.has_slid:
            raise Refused(ROW_GONE)
        return self.subject()

    def parse(self, typed: str) -> Filter:
        return parse_filter(
            typed, self.session.view.now, self.session.times.name(), problems_only=self.filter.problems_only
        )

    def refilter(self, new: Filter) -> None:
        self.filter = new
        self.update()

    async def ready(self) -> None:
        """Waits until the rows are listed as the last key asked, so that the next key acts on the right one."""

    async def relisted(self) -> None:
        """Chooses the row under the cursor once the operator has changed the list, even if its rows come later."""
        self._relisting = asyncio.ensure_future(self._choose_when_ready())
        await asyncio.wait([self._relisting], timeout=_AT_ONCE)

    async def row_chosen(self) -> None:
        if self._relisting:
            await self._relisting

    async def _choose_when_ready(self) -> None:
        """It waits only briefly for the new rows, so that a store that hangs does not block the keys."""
        await asyncio.wait([asyncio.ensure_future(self.ready())], timeout=_LONGEST_WAIT)
        if self.is_attached and self._relisting is asyncio.current_task():
            self.pane.choose()

    async def step_back(self) -> bool:
        """Drops the marks, or else the filter. Returns False if there were neither."""
        if marked := [table for table in self.query(Table) if table.marked]:
            for table in marked:
                table.unmark()
        elif self.filter:
            self.refilter(Filter())
            await self.relisted()
        else:
            return False
        return True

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
            return message(
                "Nothing matches", "Esc clears the filter. To search what runs have printed, type /output: first."
            )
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

    # Keys

    def check_pane(self, direction: int) -> None:
        if not any(pane is not self.pane and pane.can_focus and pane.is_on_show for pane in self.query(Pane)):
            raise Refused("There is no other pane to go to.")

    def action_pane(self, direction: int) -> None:
        (self.screen.focus_next if direction > 0 else self.screen.focus_previous)(Pane)
        self.pane.enter()

    def check_problems(self) -> None:
        if not self.FILTERS_PROBLEMS:
            raise Refused("! works in lists of tasks, runs, locks and servers.")

    def action_problems(self) -> None:
        self.refilter(replace(self.filter, problems_only=not self.filter.problems_only))

    def check_open(self) -> None:
        subject = self.target()
        if not (subject.is_run or subject.task or subject.outage or subject.host or subject.is_many):
            raise Refused("There is nothing to open here.")

    async def action_open(self) -> None:
        await self.frame.show(self.target())

    def check_why(self) -> None:
        self.target().chosen_task()

    async def action_why(self) -> None:
        await self.app.push_screen(WhyDialog(self.session, self.target()))

    def check_copy(self) -> None:
        if not (self.session.to_copy or choices(self.session, self.target())):
            raise Refused("There is nothing to copy here. Choose a task or a run first.")

    def action_copy(self) -> None:
        copy_next(self.app, self.session, self.subject())

    async def action_rehearse(self) -> None:
        await self.frame.confirm(rehearsing.downtime(self.session))

    def check_change(self, name: str) -> str | None:
        """A change of very many rows is checked only once its key is pressed, since the footer asks after every key."""
        if not self.session.operator and (name != "run" or self.session.fault or not self.session.view.tasks):
            raise Refused(self.session.why_closed)
        if self._may_be_very_many(name):
            return None
        confirmation = _CHANGES[name](self.session, self._to_change(name))
        return confirmation.verb if name in _NAMED_BY_VERB else None

    async def action_change(self, name: str) -> None:
        def ask() -> Confirmation:
            return _CHANGES[name](self.session, self._to_change(name))

        if is_long := self._may_be_very_many(name):
            self.session.say(("Looking through them…", "soft"))
        confirmation = await after_the_answer(ask) if is_long else ask()
        self.session.say()
        await self.frame.confirm(confirmation)

    def _may_be_very_many(self, name: str) -> bool:
        is_marked = isinstance(pane := self.pane, Table) and bool(pane.marked)
        if is_marked and len(self.session.view.tasks) > FEW_TASKS:
            return True
        subject = self._to_change(name)
        return len(subject.tasks) + len(subject.rows) > _MOST_CHECKED

    def _to_change(self, name: str) -> Subject:
        return Subject() if name == "pause_all" else self.marked() or self.target()
