"""A plan while it is being made: the stored state, seen through the changes so far."""

from collections import defaultdict
from typing import Any

from msgspec import Struct

from schedtui_engine.model.alert import Alert
from schedtui_engine.model.ledger import Incident, Row, Source, Status
from schedtui_engine.model.notice import Notice
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.planning.snapshot import Deployment, Intent, SlotRange, Snapshot

MOST_AT_ONCE = 200  # Runs of one task.
_MOST_QUEUED = 5  # Slots of one sub-minute task that wait for a process.


class Held(Struct, frozen=True):
    """Owed slots that a pass does not replay."""

    row: Row
    reason: Reason


class Draft:
    def __init__(self, deployment: Deployment, snapshot: Snapshot, intent: Intent) -> None:
        self.deployment = deployment
        self.settings = deployment.settings
        self.snapshot = snapshot
        self.intent = intent
        self.now = snapshot.now
        self.changes = Changes()
        self.control = snapshot.control
        self.server = snapshot.server
        self.last_tick = snapshot.last_tick
        self.cursors = {cursor.id: cursor for cursor in snapshot.due}
        self.locks = {lock.id: lock for lock in snapshot.locks}
        self.incidents = {incident.id: incident for incident in snapshot.incidents}
        self.open: dict[str, dict[str, Row]] = defaultdict(dict)  # By task, then by id.
        for row in snapshot.open:
            self.open[row.task_id][row.id] = row
        self.held: list[Held] = []
        self.notices: list[Notice] = []
        self.alerts: list[Alert] = []
        self.assumed_rows: list[str] = []
        self.assumed_spans: list[SlotRange] = []
        self._written: dict[str, dict[str, Row | None]] = defaultdict(dict)  # By task, then by id.

    def put(self, row: Row, /, **fields: Any) -> Row:
        stored = self._written[row.task_id][row.id] = self.changes.put(row, **fields)
        if stored.is_open:
            self.open[row.task_id][row.id] = stored
        else:
            self.open[row.task_id].pop(row.id, None)
        return stored

    def delete(self, row: Row) -> None:
        self.changes.delete(row)
        self._written[row.task_id][row.id] = None
        self.open[row.task_id].pop(row.id, None)

    def row(self, task_id: str, id: str) -> Row | None:
        if id in self._written[task_id]:
            return self._written[task_id][id]
        if row := self.open[task_id].get(id):
            return row
        if id not in self.snapshot.rows:
            self.assumed_rows.append(id)
        return self.snapshot.rows.get(id)

    def rows_in(self, span: SlotRange) -> list[Row]:
        if span not in self.snapshot.spans:
            self.assumed_spans.append(span)
        rows = {row.id: row for row in self.snapshot.spans.get(span, ())} | self._written[span.task_id]
        return [row for row in rows.values() if row and row.slot <= span.last and row.through >= span.first]

    def open_rows(self) -> list[Row]:
        return [row for of_task in self.open.values() for row in of_task.values()]

    def task(self, id: str) -> Task | None:
        """The task, if this runner defines it and the intent takes it in."""
        task = self.deployment.tasks.get(id)
        return task if task and self.intent.selects(task) else None

    def hold_on(self, task: Task) -> Reason | None:
        """A pause, or so many runs that hang or cannot start that more would starve other tasks of processes."""
        hold, rows = self.control.hold_on(task, self.now), self.open[task.id].values()
        if hold or len(rows) < _MOST_QUEUED:
            return hold
        if sum(row.status is Status.RUNNING for row in rows) >= MOST_AT_ONCE:
            return Reason(Cause.OVERLOAD, count=MOST_AT_ONCE)
        queued = (e for e in rows if e.status is Status.WAITING and e.owner and e.source is Source.SCHEDULED)
        if task.timing.repeat_seconds and sum(1 for _ in queued) >= _MOST_QUEUED:
            return Reason(Cause.OVERLOAD)
        return None

    def note(self, incident: Incident, alert: Alert | None) -> None:
        self.incidents[incident.id] = self.changes.put(incident)
        if alert:
            self.alert(alert)

    def alert(self, alert: Alert) -> None:
        self.alerts.append(self.changes.put(alert))

    def in_running_order(self, rows: list[Row]) -> list[Row]:
        return sorted(rows, key=lambda row: (row.slot, self.deployment.order[row.task_id]))
