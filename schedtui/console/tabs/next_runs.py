"""The timeline, and each task's next slot in the order in which they come."""

from textual.app import ComposeResult

from schedtui.console.drawing import marks, tasks
from schedtui.console.drawing.charts import rough
from schedtui.console.drawing.line import Line, joined
from schedtui.console.session import Session, Subject
from schedtui.console.widgets.lanes import AHEAD, ZOOMS, Lanes
from schedtui.console.widgets.pane import Prose
from schedtui.console.widgets.table import Column, Table
from schedtui.console.widgets.view import View
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.queries.outages import Fate
from schedtui_engine.timing.moments import span
from schedtui_engine.timing.slots import Timing

Coming = tuple[Task, int]

_LEGEND = [
    *marks.legend(marks.DONE_DOT, marks.REPLAYED_DOT, marks.FATES[Fate.FAILED], marks.OWED),
    *marks.legend(marks.STATUSES[Status.MISSED], AHEAD),
    ("░░", "rule on shade"),
    (" outage", "soft"),
]


class NextRunsTab(View):
    TITLE = "Next runs"
    KEYS = (
        "zoom_in",
        "zoom_out",
        "left",
        "right",
        "open",
        "next_pane",
        "why",
        "pause",
        "run",
        "filter",
        "problems",
        "zone",
    )
    FILTER_HINT = "status:failing text"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        columns: list[Column[Coming]] = [
            Column("In", lambda row: [(rough(row[0].start_of(row[1]) - session.view.now), "accent")], 7, right=True),
            Column("At", lambda row: [(session.times.slot(row[1], row[0]), "")], 24, least=5),
            Column("Task", lambda row: [(row[0].name, "")], 44, least=14, is_name=True),
            Column("When", lambda row: tasks.timing(session, row[0]), 44, least=12, from_width=110),
            Column("Then", self._then),
        ]
        self.pane = self.lanes = Lanes(session, "lanes")
        self.legend = Prose("legend", wraps=False)
        self.coming = Table("coming", columns, lambda row: row[0].id)
        self._next: dict[Timing, int | None] = {}

    def compose(self) -> ComposeResult:
        yield self.lanes
        yield self.legend
        yield self.coming

    def update(self) -> None:
        view, shown = self.session.view, self.tasks()
        self.lanes.empty = self.coming.empty = self.nothing("Nothing is due", "No task has a slot to come.")
        self.lanes.show(shown)
        self.legend.show([_LEGEND])
        live = (task for task in shown if not task.dormant and task.id not in view.retired)
        slots = ((task, self._next_slot(task.timing)) for task in live)
        self.coming.show(
            sorted(((task, slot) for task, slot in slots if slot), key=lambda row: row[0].start_of(row[1]))
        )
        self.coming.entitle(("Coming up", ""))
        self.moved()

    def moved(self) -> None:
        lanes, steps = self.lanes, self.lanes.steps
        lanes.entitle(("Timeline", ""), (f" · {ZOOMS[lanes.length]} · {span(steps.size)} a column", "not bold soft"))
        lanes.load(self)

    def subject(self) -> Subject:
        if self.screen.focused is self.coming and (row := self.coming.row):
            return Subject(task=row[0], slot=row[1])
        return self.session.about_task(self.lanes.row, []) if self.lanes.row else Subject()

    def act(self, action: str) -> str | None:
        if not self.lanes.zoom(-1 if action == "zoom_in" else 1):
            return (
                f"The timeline goes no {'closer' if action == 'zoom_in' else 'wider'} than {ZOOMS[self.lanes.length]}."
            )
        self.lanes.move(0)
        return None

    def _next_slot(self, timing: Timing) -> int | None:
        now = self.session.view.now
        if (slot := self._next.get(timing, 0)) is not None and slot <= now:
            slot = self._next[timing] = timing.first(int(now) + 1)
        return slot

    def _then(self, row: Coming) -> Line:
        task, slot = row
        if hold := self.session.view.control.hold_on(task, slot):
            return [(f"{marks.PAUSED.symbol} {hold.words()}", "held")]
        return joined([[(self.session.times.slot(each, task), "soft")] for each in task.timing.upcoming(slot, 3)], ", ")
