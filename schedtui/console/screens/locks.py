"""Overlap locks, and whether their holders are alive."""

from textual.app import ComposeResult

from schedtui.console.filters import Filter
from schedtui.console.formatting import rows
from schedtui.console.formatting.text import Part, fact, line
from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.log import RunLog
from schedtui.console.widgets.pane import TextPane
from schedtui.console.widgets.rows_table import LedgerTable
from schedtui.console.widgets.table import Column, Table
from schedtui.presentation import marks
from schedtui.presentation.formats import rough
from schedtui_engine.model.fleet import Lock
from schedtui_engine.model.ledger import Row, task_id_of
from schedtui_engine.text.counting import counted

_SUSPECT_FIRST = (marks.GONE, marks.SILENT, marks.ALIVE)


class LocksTab(View):
    TITLE = "Locks"
    HINTS = "U enter l w X / !"
    FILTER_HINT = "task or server"

    def __init__(self, session: Session) -> None:
        super().__init__(session)

        def since(instant: float) -> str:
            return rough(abs(session.view.store_now - instant))

        columns: list[Column[Lock]] = [
            Column("Task", lambda lock: lock.task, 18, is_name=True),
            Column(
                "Holder", lambda lock: marks.of_holder(session.view, lock).span, order=self._suspicion, is_state=True
            ),
            Column("Server", lambda lock: lock.host, 8),
            Column("Held for", lambda lock: since(lock.acquired_at), right=True, order=lambda lock: lock.acquired_at),
            Column(
                "Expires in",
                lambda lock: (since(lock.expires_at), "soft"),
                right=True,
                order=lambda lock: lock.expires_at,
            ),
            Column("Turned away", self._turned_away),
        ]
        self.home = self.table = Table("locks", columns, lambda lock: (lock.id, lock.run_id))
        self.holder = TextPane("holder")
        self.output = RunLog(session, "held-output")
        self.slots = LedgerTable(session, "held-slots", with_task=False)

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
        self.table.show(sorted(locks, key=self._suspicion))
        self.table.entitle("Locks", f"{len(locks):,}" if locks else "")
        self.set_class(not locks, "-bare")
        self.slots.redraw()
        self.moved()

    def moved(self) -> None:
        if not (lock := self.table.row):
            return
        session, run = self.session, self._run_of(lock)
        slot = f"  for the slot of {rows.slot_of(session, run)}" if run else ""
        self.holder.entitle(lock.task)
        self.holder.show(
            [
                fact("Holder", rows.holder_in_words(session.view, lock)),
                fact("Run", lock.run_id, (slot, "soft")),
                fact("Taken", session.times.full(lock.acquired_at)),
                fact("Expires", session.times.full(lock.expires_at)),
            ]
        )
        self.output.entitle("What the holder wrote")
        self.output.empty = [line(("Its run has ended.", "soft"))]
        self.output.show(run)
        self.slots.entitle("The task's latest slots", self.slots.marks_note)
        self.slots.load(Filter(), task_id_of(lock.run_id))

    def subject(self) -> Subject:
        if self.pane is self.slots and self.slots.row:
            return self.session.about(self.slots.row)
        if not (lock := self.table.row):
            return Subject()
        task, run = self.session.view.by_id.get(task_id_of(lock.run_id)), self._run_of(lock)
        return Subject(task=task, row=run, is_run=run is not None, lock=lock)

    def _suspicion(self, lock: Lock) -> int:
        return _SUSPECT_FIRST.index(marks.of_holder(self.session.view, lock))

    def _run_of(self, lock: Lock) -> Row | None:
        return next(
            (row for row in self.session.view.unsettled(task_id_of(lock.run_id)) if row.id == lock.run_id), None
        )

    def _turned_away(self, lock: Lock) -> Part:
        incident = self.session.view.incidents.get(task_id_of(lock.run_id))
        return (counted(incident.locked_out, "slot"), "warn") if incident and incident.locked_out else ("–", "faint")
