"""A plan while it is being made: the stored state, seen through the changes so far."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, TypeVar

from msgspec import Struct

from schedtui_engine.model.alert import Alert, Incident
from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import Row, Status, Trigger, Unsettled, task_position
from schedtui_engine.model.notice import Notice
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Changes, Record, digest
from schedtui_engine.model.schedules import KnownSchedule
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.snapshot import ById, ByRange, Intent, Lookup, Purpose, Snapshot
from schedtui_engine.planning.waiting import Verdict, lock_place, resource_places
from schedtui_engine.store.contract import AFTER_ALL

R = TypeVar("R", bound=Record)

MOST_AT_ONCE = 200  # Runs of one task.
_MOST_QUEUED = 5  # Slots of one sub-minute task that wait for a process.
_ROWS_NEARBY = 200  # How far a search for one slot's row looks past runs by hand.


class Unanswered(Exception):
    """The plan cannot go on until its lookups are answered."""


class NotStarted(Struct, frozen=True):
    """Owed slots that a plan does not start, with the reason why they wait or are dropped."""

    row: Row
    reason: Reason


class Pass(Struct):
    """What one catch-up pass does."""

    replays: list[Row] = []  # Claimed, in running order.
    deferred: list[Row] = []  # Met an overlap lock.
    remaining: int = 0  # Past the cap.


class Draft:
    def __init__(self, deployment: Deployment, snapshot: Snapshot, intent: Intent, store_was_away: bool) -> None:
        self.deployment = deployment
        self.settings = deployment.settings
        self.snapshot = snapshot
        self.intent = intent
        self.store_was_away = store_was_away
        self.now = snapshot.now

        self.control = snapshot.control
        self.server = snapshot.server
        self.last_tick = snapshot.last_tick
        self.schedules = {schedule.name: schedule for schedule in snapshot.schedules}
        self.timelines = {timeline.id: timeline for timeline in snapshot.due}
        self.locks = {lock.id: lock for lock in snapshot.locks}
        self.incidents = {incident.id: incident for incident in snapshot.incidents}
        self.open: dict[str, dict[str, Row]] = defaultdict(dict)  # By task, then by id. Most parked rows are absent.
        # Keyed in the same way. It includes the offers.
        self._written: dict[str, dict[str, Row | None]] = defaultdict(dict)
        self.include(snapshot.open)
        self.unanswered: list[Lookup] = []
        self._taken_by_others = _taken_by_others(self.schedule)

        self.changes = Changes()
        self.indivisible: set[str] = set()  # Tasks whose changes must share a commit with the control record's.
        self.more = False  # No further step runs, and the same plan is made again once this much is committed.
        self.passes = intent.purpose in (Purpose.TICK, Purpose.CATCH_UP, Purpose.PREVIEW)  # Over the backlog.
        self.offers: dict[str, Row] = {}  # By id: new slots and replays, until `claims` decides and writes them.
        self.from_backlog: set[str] = set()  # Those of them that the pass has taken.
        self.verdicts: dict[str, Verdict] = {}  # By the id of each row that this plan has found to wait.
        self.woken: set[str] = set()  # Parked rows whose wait may be over.
        self.reviews = False  # It has woken all the parked rows of its schedule.
        self.queues_read: set[str] = set()  # The keys of those that it has read to their end.
        self.lines: list[list[Row]] = []
        self.catch_up = Pass()
        self.not_started: list[NotStarted] = []
        self.blocked = False
        self.unclaimed = 0
        self.next_upcoming: int | None = None  # When a plan must next take in a run for later.
        self.missed: Counter[str] = Counter()  # Slots that no tick reached, by task name.
        self.published: dict[str, Task] = {}  # By id: the tasks that this plan stores.
        self.watched: dict[str, Task] = {}  # By id: the tasks that are due, and whose schedule is down.
        self.newly_held: dict[str, Task] = {}  # By id: the tasks for which this plan records slots as held.
        self.outage: Outage | None = None
        self.prune_as_of: float | None = None
        self.notices: list[Notice] = []
        self.alerts: list[Alert] = []

    @property
    def horizon(self) -> int:
        """Now, or the last tick if the clock has fallen back. Nothing begins in time that has been ticked."""
        return int(max(self.now, self.last_tick or 0))

    @property
    def schedule(self) -> KnownSchedule:
        name, host = self.deployment.name, self.settings.host if self.settings.per_host else ""
        return self.schedules.get(name) or KnownSchedule(id=digest(name), name=name, host=host)

    def is_live(self, schedule: str) -> bool:
        return schedule in self.schedules and not self.schedules[schedule].down

    def live_schedules(self, task: Task) -> list[str]:
        return [name for name in task.schedules if self.is_live(name)] if task.retired_at is None else []

    def other_schedules(self, task: Task) -> list[str]:
        """Those that keep the task if this one gives it up. One that is down loses it, unless this one is forgotten."""
        keeps = self.schedules.__contains__ if self.intent.purpose is Purpose.FORGET else self.is_live
        return [name for name in task.schedules if name != self.deployment.name and keeps(name) and not task.retired_at]

    def look(self, lookup: Lookup) -> list[Any]:
        """Returns [] if it has not been fetched. The plan is made again if it then exists."""
        found = self.snapshot.found.get(lookup)
        if found is None:
            self.unanswered.append(lookup)
        return found or []

    def require(self, lookups: Iterable[Lookup]) -> list[Any]:
        """For lookups that are likely to find something, so that a plan made without them would be wasted."""
        before = len(self.unanswered)
        found = [record for lookup in lookups for record in self.look(lookup)]
        if len(self.unanswered) > before:
            raise Unanswered
        return found

    def stored(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        return {record.id: record for record in self.require(ById(kind, id) for id in ids)}

    def timeline(self, task_id: str) -> Timeline | None:
        return self.timelines.get(task_id) or self.stored(Timeline, [task_id]).get(task_id)

    def row(self, task_id: str, id: str) -> Row | None:
        if id in self._written[task_id]:
            return self._written[task_id][id]
        return self.open[task_id].get(id) or next(iter(self.look(ById(Row, id))), None)

    def rows_in(self, task_id: str, first: int, last: int) -> list[Row]:
        """The rows of slots that reach into the range, runs by hand aside. Both ends count."""
        within = ByRange(Row, "by_task", task_position(task_id, first), task_position(task_id, last + 1))
        return [row for row in self._rows_up_to(task_id, last, within) if row.through >= first]

    def latest_rows(self, task_id: str, slot: int) -> list[Row]:
        """The last few rows that begin at or before `slot`, runs by hand aside."""
        start, stop = task_position(task_id, 0), task_position(task_id, slot + 1)
        return self._rows_up_to(task_id, slot, ByRange(Row, "by_task", start, stop, True, _ROWS_NEARBY))

    def _rows_up_to(self, task_id: str, last: int, within: ByRange) -> list[Row]:
        # The index goes by a row's last slot, so a stretch that ends later may still reach back.
        beyond = ByRange(Row, "by_task", within.stop, f"{task_id}:{AFTER_ALL}", False, _ROWS_NEARBY)
        rows = {row.id: row for row in self.look(within) + self.look(beyond)} | self._written[task_id]
        return [row for row in rows.values() if row and row.slot <= last and not row.is_extra]

    def first_stored(self, kind: Unsettled, task_id: str) -> list[Row]:
        """The task's first slots that are parked, or given up, and any that this plan has given up."""
        prefix = kind.prefix(f"{task_id}-")
        stored = self.look(ByRange(Row, "unsettled", prefix, prefix + AFTER_ALL, False, 1))
        in_hand = self.open[task_id].keys() | self._written[task_id].keys()
        if stored and stored[0].id in in_hand:  # This plan may start or drop those, so it must see one beyond them.
            stored = self.look(ByRange(Row, "unsettled", prefix, prefix + AFTER_ALL, False, len(in_hand) + 1))
        return [*stored, *(row for row in self._written[task_id].values() if row and row.given_up)]

    def latest_version(self, row: Row) -> Row | None:
        return self._written[row.task_id].get(row.id, row)

    def include(self, rows: Iterable[Row]) -> list[Row]:
        """Adds stored rows to `open`. Returns those that are still open, as this plan has left them."""
        found = []
        for stored in rows:
            if (row := self.latest_version(stored)) and row.is_open:
                found.append(self.open[row.task_id].setdefault(row.id, row))
        return found

    def read_parked(self, task_ids: Iterable[str] = ("",)) -> list[Row]:
        """Adds the parked rows of some tasks to `open`, or by default all."""
        prefixes = [Unsettled.PARKED.prefix(id) for id in task_ids if self.snapshot.has_parked]
        return self.include(self.require(ByRange(Row, "unsettled", each, each + AFTER_ALL) for each in prefixes))

    def read_given_up(self, task_ids: Iterable[str]) -> list[Row]:
        prefixes = map(Unsettled.GIVEN_UP.prefix, task_ids)
        rows = self.require(ByRange(Row, "unsettled", each, each + AFTER_ALL) for each in prefixes)
        return [row for row in map(self.latest_version, rows) if row and row.given_up]

    def queued_rows(self, task: Task) -> list[Row]:
        """Some of the task's parked rows that `open` lacks, if they may be in the queue of a place."""
        queues = self.control.queues
        if not queues or all(place.key not in queues for place in (*resource_places(task), lock_place(task))):
            return []
        prefix = Unsettled.PARKED.prefix(f"{task.id}-")
        rows = self.look(ByRange(Row, "unsettled", prefix, prefix + AFTER_ALL, True, MOST_AT_ONCE))
        return [row for row in rows if row.id not in self.open[task.id] and row.id not in self._written[task.id]]

    def open_rows(self) -> list[Row]:
        return [row for of_task in self.open.values() for row in of_task.values()]

    def task(self, id: str) -> Task | None:
        """The task, if it runs on this host and the intent takes it in."""
        if id in self._taken_by_others:
            return None
        task = self.deployment.tasks.get(id)
        if task and task.dynamic_source and id in self.timelines and self.timelines[id].away:
            return None  # A newer answer than this runner's has dropped it.
        return task if task and self.intent.selects(task) else None

    def leaves_unwritten(self, task: Task, row: Row) -> bool:
        return row.slot >= self.intent.unwritten_from and not (task.needs or task.id in self.deployment.gating)

    def overload(self, task: Task) -> Reason | None:
        """A reason if so many of the task's runs hang or wait that more would take the processes of other tasks."""
        rows = [*self.open[task.id].values(), *self.queued_rows(task)]
        if len(rows) < _MOST_QUEUED:
            return None
        if sum(row.status is Status.RUNNING for row in rows) >= MOST_AT_ONCE:
            return Reason(Cause.OVERLOAD, count=MOST_AT_ONCE)
        queued = sum(row.status is Status.WAITING and row.trigger is Trigger.SCHEDULED for row in rows)
        if queued >= (_MOST_QUEUED if task.timing.most_per_minute > 1 else MOST_AT_ONCE):
            return Reason(Cause.OVERLOAD, note=self.deployment.stalled)
        return None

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

    def save(self, row: Row) -> Row:
        """Puts the row unless the store has it just so."""
        return self.put(row) if row.id in self.offers or row != self.open[row.task_id].get(row.id) else row

    def offer(self, row: Row) -> None:
        self.offers[row.id] = self.open[row.task_id][row.id] = self._written[row.task_id][row.id] = row

    def forget(self, row: Row) -> None:
        """Leaves an offer unwritten."""
        del self.open[row.task_id][row.id], self._written[row.task_id][row.id]

    def note_verdict(self, row: Row, verdict: Verdict) -> None:
        self.verdicts[row.id] = verdict
        self.not_started.append(NotStarted(row, verdict.reason))

    def serialise(self, task_ids: Iterable[str], **fields: Any) -> None:
        """Rewrites the control record in one commit with these tasks' changes.

        If two plans do so at once, one conflicts and is made again.
        """
        self.set_control(**fields)
        self.indivisible.update(task_ids)

    def set_control(self, **fields: Any) -> None:
        self.control = self.changes.put(self.control, **fields)

    def set_server(self, **fields: Any) -> None:
        self.server = self.changes.put(self.server, **fields)

    def set_schedule(self, schedule: KnownSchedule, /, **fields: Any) -> None:
        self.schedules[schedule.name] = self.changes.put(schedule, **fields)
        self._taken_by_others = _taken_by_others(self.schedule)

    def note(self, incident: Incident, alert: Alert | None) -> None:
        self.incidents[incident.id] = self.changes.put(incident)
        if alert:
            self.alert(alert)

    def alert(self, alert: Alert) -> None:
        """It names this host unless it is about another, since any runner may be the one that sends it."""
        self.alerts.append(self.changes.put(alert, host=alert.host or self.settings.host))


def _taken_by_others(schedule: KnownSchedule) -> set[str]:
    """The ids of its tasks whose name stands for another schedule's command."""
    return {id for id, clash in schedule.clashes.items() if not clash.same_command}
