"""Overlap locks, and whether their holders are alive."""

from textual.app import ComposeResult

from schedtui.console.drawing import marks, runs
from schedtui.console.drawing.charts import rough
from schedtui.console.drawing.line import Line, fact
from schedtui.console.drawing.locks import verdict
from schedtui.console.filters import Filter
from schedtui.console.session import Session, Subject
from schedtui.console.widgets.log import Log
from schedtui.console.widgets.pane import Prose
from schedtui.console.widgets.runs_table import RunsTable
from schedtui.console.widgets.table import Column, Table
from schedtui.console.widgets.view import View
from schedtui_engine.model.fleet import Lock
from schedtui_engine.model.ledger import Row
from schedtui_engine.text.counting import counted

_SUSPECT_FIRST = (marks.GONE, marks.SILENT, marks.ALIVE)


class LocksTab(View):
    TITLE = "Locks"
    KEYS = ("unlock", "open", "output", "why", "cancel", "filter", "problems")
    FILTER_HINT = "task or server"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        columns: list[Column[Lock]] = [
            Column("Task", lambda lock: [(lock.task, "")], 44, least=14, is_name=True),
            Column("Holder", lambda lock: [marks.of_holder(session.view, lock).span], 8),
            Column("Server", lambda lock: [(lock.host, "")], 24, least=6),
            Column("Held for", lambda lock: [(rough(session.view.store_now - lock.acquired_at), "")], 8, right=True),
            Column(
                "Expires in", lambda lock: [(rough(lock.expires_at - session.view.store_now), "soft")], 10, right=True
            ),
            Column("Turned away", self._turned_away),
        ]
        self.pane = self.table = Table("locks", columns, lambda lock: (lock.id, lock.run_id))
        self.holder = Prose("holder")
        self.output = Log(session, "held-output")
        self.slots = RunsTable(session, "held-slots", with_task=False)

    def compose(self) -> ComposeResult:
        yield self.table
        yield self.holder
        yield self.output
        yield self.slots

    def update(self) -> None:
        view, filter = self.session.view, self.filter
        locks = [lock for lock in view.locks if filter.finds(lock.task, lock.host)]
        locks = [lock for lock in locks if not filter.problems_only or marks.of_holder(view, lock) is not marks.ALIVE]
        self.table.empty = self.nothing("No lock is held", "A task with without_overlapping() holds one while it runs.")
        self.table.show(sorted(locks, key=lambda lock: _SUSPECT_FIRST.index(marks.of_holder(view, lock))))
        self.table.entitle(("Locks", ""), (f" · {len(locks)}" * bool(locks), "not bold soft"))
        self.set_class(not locks, "-bare")
        self.moved()

    def moved(self) -> None:
        if not (lock := self.table.row):
            return
        session, run = self.session, self._run_of(lock)
        slot = f"  for the slot of {runs.slot_of(session, run)}" if run else ""
        self.holder.entitle((lock.task, ""))
        self.holder.show(
            [
                fact("Holder", *verdict(session.view, lock)),
                fact("Run", (lock.run_id, ""), (slot, "soft")),
                fact("Taken", (session.times.full(lock.acquired_at), "")),
                fact("Expires", (session.times.full(lock.expires_at), "")),
            ]
        )
        self.output.entitle(("What the holder wrote", ""))
        self.output.empty = [[("Its run has ended.", "soft")]]
        self.output.watch_run(run)
        self.slots.entitle(("The task's latest slots", ""))
        self.slots.load(Filter(), lock.run_id.partition("-")[0])
        self.slots.redraw()

    def subject(self) -> Subject:
        if self.screen.focused is self.slots and self.slots.row:
            return self.session.about(self.slots.row)
        if not (lock := self.table.row):
            return Subject()
        task, run = self.session.view.by_id.get(lock.run_id.partition("-")[0]), self._run_of(lock)
        return Subject(task=task, row=run, is_run=run is not None, lock=lock)

    def _run_of(self, lock: Lock) -> Row | None:
        return next((row for row in self.session.view.open if row.id == lock.run_id), None)

    def _turned_away(self, lock: Lock) -> Line:
        incident = self.session.view.incidents.get(lock.run_id.partition("-")[0])
        return [(counted(incident.locked_out, "slot"), "warn") if incident and incident.locked_out else ("–", "faint")]
