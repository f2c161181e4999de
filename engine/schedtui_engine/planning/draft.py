"""A plan while it is being made: the stored state, seen through the changes so far."""

from collections import defaultdict
from typing import Any

from msgspec import Struct

from schedtui_engine.api.events import AnyEvent
from schedtui_engine.model.control import Hold
from schedtui_engine.model.ledger import Cause, Entry, Source, Status, Trouble
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.planning.alarms import Alarm
from schedtui_engine.planning.snapshot import Deployment, Intent, Snapshot, Span

MOST_AT_ONCE = 200  # Runs of one task.
_MOST_QUEUED = 5  # Slots of one sub-minute task that wait for a process.


class Held(Struct, frozen=True):
    """Owed slots that a pass does not replay."""

    entry: Entry
    reason: str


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
        self.troubles = {trouble.id: trouble for trouble in snapshot.troubles}
        self.open: dict[str, dict[str, Entry]] = defaultdict(dict)  # By task, then by id.
        for entry in snapshot.open:
            self.open[entry.task_id][entry.id] = entry
        self.held: list[Held] = []
        self.lost: list[Entry] = []
        self.events: list[AnyEvent] = []
        self.alarms: list[Alarm] = []
        self.assumed_rows: list[str] = []
        self.assumed_spans: list[Span] = []
        self._written: dict[str, dict[str, Entry | None]] = defaultdict(dict)  # By task, then by id.

    def put(self, entry: Entry, /, **fields: Any) -> Entry:
        stored = self._written[entry.task_id][entry.id] = self.changes.put(entry, **fields)
        if stored.is_open:
            self.open[entry.task_id][entry.id] = stored
        else:
            self.open[entry.task_id].pop(entry.id, None)
        return stored

    def delete(self, entry: Entry) -> None:
        self.changes.delete(entry)
        self._written[entry.task_id][entry.id] = None
        self.open[entry.task_id].pop(entry.id, None)

    def row(self, task_id: str, id: str) -> Entry | None:
        if id in self._written[task_id]:
            return self._written[task_id][id]
        if entry := self.open[task_id].get(id):
            return entry
        if id not in self.snapshot.rows:
            self.assumed_rows.append(id)
        return self.snapshot.rows.get(id)

    def rows_in(self, span: Span) -> list[Entry]:
        if span not in self.snapshot.spans:
            self.assumed_spans.append(span)
        rows = {entry.id: entry for entry in self.snapshot.spans.get(span, ())} | self._written[span.task_id]
        return [entry for entry in rows.values() if entry and entry.slot <= span.last and entry.through >= span.first]

    def open_rows(self) -> list[Entry]:
        return [entry for of_task in self.open.values() for entry in of_task.values()]

    def task(self, id: str) -> Task | None:
        """The task, if this runner defines it and the intent takes it in."""
        task = self.deployment.tasks.get(id)
        return task if task and self.intent.selects(task) else None

    def hold_on(self, task: Task) -> Hold | None:
        """A pause, or so many runs that hang or cannot start that more would starve other tasks of processes."""
        hold, rows = self.control.hold_on(task, self.now), self.open[task.id].values()
        if hold or len(rows) < _MOST_QUEUED:
            return hold
        if sum(entry.status is Status.RUNNING for entry in rows) >= MOST_AT_ONCE:
            return Hold(Cause.LOCK, f"{MOST_AT_ONCE} runs of it are still running")
        queued = (e for e in rows if e.status is Status.WAITING and e.owner and e.source is Source.SCHEDULED)
        if task.timing.repeat_seconds and sum(1 for _ in queued) >= _MOST_QUEUED:
            return Hold(Cause.LOCK, "its slots come faster than the server can start them")
        return None

    def note(self, trouble: Trouble, alarm: Alarm | None) -> None:
        self.troubles[trouble.id] = self.changes.put(trouble)
        self.alarms += [alarm] if alarm else []

    def in_running_order(self, entries: list[Entry]) -> list[Entry]:
        return sorted(entries, key=lambda entry: (entry.slot, self.deployment.order[entry.task_id]))
