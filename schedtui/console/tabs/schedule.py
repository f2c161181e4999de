"""What needs attention, every task, and what the chosen one is doing."""

from collections import Counter

from textual.app import ComposeResult
from textual.containers import Horizontal

from schedtui.console.aftermaths import Aftermaths
from schedtui.console.drawing import marks, runs, tasks
from schedtui.console.drawing.charts import rough
from schedtui.console.drawing.line import Line
from schedtui.console.session import Session, Subject
from schedtui.console.widgets.attention import Attention
from schedtui.console.widgets.log import Log
from schedtui.console.widgets.pane import Sketch
from schedtui.console.widgets.table import Column, Table
from schedtui.console.widgets.view import View
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.task import Task
from schedtui_engine.operations.queries import ledger
from schedtui_engine.operations.queries.overview import TaskState

_RECENT = 12
_ROOMY = 100  # Columns.
_MOST_KEPT = 300  # Tasks whose recent rows are remembered.
_COUNTED = {TaskState.RUNNING: "busy", TaskState.FAILING: "bad", TaskState.OWED: "warn", TaskState.PAUSED: "held"}


class ScheduleTab(View):
    TITLE = "Schedule"
    KEYS = ("open", "output", "why", "dry_run", "pause", "run", "filter", "problems", "backfill", "unlock", "next_pane")
    FILTER_HINT = "status:failing text"

    def __init__(self, session: Session, aftermaths: Aftermaths) -> None:
        super().__init__(session)
        columns: list[Column[Task]] = [
            Column(
                "Task",
                lambda task: [(task.name, ""), (f" @{task.own_host}" * bool(task.own_host), "faint")],
                44,
                14,
                is_name=True,
            ),
            Column("State", self._state, 13, least=10),
            Column("When", lambda task: tasks.timing(session, task), 44, least=12),
            Column(f"Last {_RECENT}", lambda task: marks.strip(self._of(task), _RECENT), _RECENT, from_width=_ROOMY),
            Column("Last 8", lambda task: marks.strip(self._of(task), 8), 8, below_width=_ROOMY),
            Column("Next", self._next, 7, right=True, from_width=_ROOMY),
            Column("Next", lambda task: self._next(task, units=1), 4, right=True, below_width=_ROOMY),
            Column("At", self._at, 21, least=5, from_width=110),
            Column("Took", lambda task: tasks.activity(session, task, self._of(task)), least=17, from_width=_ROOMY),
            Column(
                "Took", lambda task: tasks.activity(session, task, self._of(task), "of"), least=10, below_width=_ROOMY
            ),
        ]
        self.attention = Attention(session, aftermaths)
        self.pane = self.table = Table("tasks", columns, lambda task: task.id)
        self.facts = Sketch(self._facts, "facts")
        self.output = Log(session, "tail")
        self.output.can_focus = self.output.wraps = False
        self._recent: dict[str, list[Row]] = {}
        self._fresh: dict[str, object] = {}  # The pulse at which each task's rows were asked for.
        self._counted: object = None

    def compose(self) -> ComposeResult:
        yield self.attention
        yield self.table
        with Horizontal(id="chosen"):
            yield self.facts
            yield self.output

    def update(self) -> None:
        session = self.session
        self.set_class(not session.view.tasks and not session.operator, "-bare")
        self.attention.update()
        self.table.empty = self.nothing("The schedule has no tasks", "Add one to schedule.py.")
        self.table.show(self.tasks())
        if self._counted != (state := (session.pulse, len(self.table.rows), self.app.theme)):
            self._counted = state
            self.table.entitle(("Tasks", ""), *self._summary())
        self.moved()

    def moved(self) -> None:
        self._read_recent()
        subject, session = self.subject(), self.session
        task = subject.task or self.table.row
        recent = self._of(task) if task else []
        self.facts.entitle((task.name if task else "Task", ""))
        self.facts.redraw()
        run = tasks.latest_run([*session.view.unsettled(task.id), *recent]) if task else None
        run = subject.row if subject.is_run else run
        advice = [("R", "warn"), (" runs it now.", "soft")] if session.operator and not session.read_only else []
        known = task and (task.id in self._recent or not session.operator)
        self.output.empty = [[("No recent run. ", "soft"), *advice]] if known else []
        self.output.watch_run(run)
        about = [(f" · {runs.slot_of(session, run)} ", "not bold soft"), marks.of_row(run).span] if run else []
        self.output.entitle(("Output", ""), *about)

    def subject(self) -> Subject:
        if self.screen.focused is self.attention and self.attention.rows:
            return self.attention.subject()
        task = self.table.row
        return self.session.about_task(task, self._of(task)) if task else Subject()

    def _read_recent(self) -> None:
        session, top, room = self.session, self.table.top, self.table.room
        chosen = self.subject().task
        wanted = [*self.table.in_sight, *([chosen] if chosen else [])]
        due = {task.id for task in wanted if self._fresh.get(task.id, self) != session.pulse}
        if not due or session.errands.busy(self) or session.fault:
            return
        near = self.table.rows[max(top - room // 2, 0) : top + room * 3 // 2]
        due.update(task.id for task in near if task.id not in self._recent)
        pulse = session.pulse

        def arrived(found: dict[str, list[Row]]) -> None:
            if len(self._recent) > _MOST_KEPT:
                self._recent = {task.id: self._of(task) for task in self.table.in_sight}
                self._fresh = {}
            self._recent |= found
            self._fresh |= dict.fromkeys(found, pulse)
            self.table.redraw()
            self.moved()

        session.read(self, lambda operator: ledger.recent(operator, due, _RECENT), arrived)

    def _facts(self, width: int, height: int) -> list[Line]:
        task = self.subject().task or self.table.row
        return tasks.facts(self.session, task, self._of(task)) if task else []

    def _summary(self) -> Line:
        view, shown = self.session.view, len(self.table.rows)
        states = Counter(map(view.state_of, view.tasks))
        count = f"{shown:,} of {len(view.tasks):,}" if self.filter else f"{shown:,}"
        parts = [(f"{states[state]:,} {state}", tone) for state, tone in _COUNTED.items() if states[state]]
        parts = [(count, "soft"), *parts] if view.tasks else []
        return [span for text, tone in parts for span in ((" · ", "not bold faint"), (text, f"not bold {tone}"))]

    def _of(self, task: Task) -> list[Row]:
        return self._recent.get(task.id, [])

    def _state(self, task: Task) -> Line:
        return [marks.of_task(self.session.view, task, next(iter(self._of(task)), None)).span]

    def _next_slot(self, task: Task) -> int | None:
        view = self.session.view
        slot = next(iter(view.next_runs(task)), None)
        return None if slot is None or view.control.hold_on(task, slot) else slot

    def _next(self, task: Task, units: int = 2) -> Line:
        slot = self._next_slot(task)
        if slot is None:
            return [("–", "faint")]
        return [(" ".join(rough(task.start_of(slot) - self.session.view.now).split()[:units]), "")]

    def _at(self, task: Task) -> Line:
        slot = self._next_slot(task)
        return [] if slot is None else [(self.session.times.slot(slot, task), "soft")]
