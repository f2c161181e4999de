"""Writes a line's starts and ends. A plain success waits to share a commit with the next start."""

from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.clock import Clock
from schedtui_engine.model import transitions
from schedtui_engine.model.alert import Alert
from schedtui_engine.model.control import Control
from schedtui_engine.model.fleet import Lease, Lock
from schedtui_engine.model.ledger import DONE, FAILURES, Attempt, Incident, Row, Source, Status
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.planning import alerts
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.plan import Plan
from schedtui_engine.state.lease import LeaseHolder
from schedtui_engine.state.scans import in_the_way
from schedtui_engine.store.contract import All, Conflict, Get, Store


class Bulletin(Struct):
    """What a runner last learnt from the store, for all of its lines."""

    control: Control = Control()
    troubled: set[str] = set()  # Task ids.

    def learn(self, plan: Plan) -> None:
        self.control, self.troubled = plan.control, set(plan.incidents)


class Recorded(Struct, frozen=True):
    """A row that has left the line."""

    row: Row
    ran: bool = False  # This line made its latest attempt, and the row holds the result.
    turned_away: bool = False
    alert: Alert | None = None


class _Ending(Struct, frozen=True):
    running: Row
    result: Attempt
    lock: Lock | None
    output: Changes


class Recorder:
    def __init__(
        self,
        store: Store,
        deployment: Deployment,
        lease_holder: LeaseHolder,
        bulletin: Bulletin,
        clock: Clock,
        on_recorded: Callable[[Recorded], None],
    ) -> None:
        self._store, self._lease_holder, self._bulletin, self._clock = store, lease_holder, bulletin, clock
        self._tasks, self._settings = deployment.tasks, deployment.settings
        self._on_recorded = on_recorded
        self._ending: _Ending | None = None
        self._lock: Lock | None = None

    def admit(self, row: Row) -> bool:
        """Turns the row away if a pause has come since it was claimed, or an earlier slot must go first."""
        task = self._tasks[row.task_id]
        if row.source is Source.MANUAL:
            return True
        if hold := self._bulletin.control.hold_on(task, self._clock.now()):
            self.turn_away(row, hold)
            return False
        if reason := in_the_way(self._store, row, task, [self._ending.running.id] if self._ending else []):
            self.turn_away(row, reason)
            return False
        return True

    def start(self, row: Row, *, locking: bool = True) -> Row | None:
        """The row as `running`, durably. None if it met its lock, or is no longer ours."""
        task = self._tasks[row.task_id]
        while True:
            self._lease_holder.ensure(self._store)
            ending, changes = self._ending, Changes()
            ended = self._end(changes, ending, ending.running) if ending else None
            self._lock = None
            if locking and task.lock_minutes is not None and (holder := self._take_lock(changes, task, row)):
                self.turn_away(row, holder.as_reason())
                return None
            running = changes.put(
                transitions.started(row, task, self._settings.host, self._clock.now(), self._settings.max_attempts)
            )
            try:
                self._store.commit(changes)
            except Conflict:
                self.flush()
                if changes.in_doubt and (stored := self._as_started(running)):
                    return stored
                if not (current := self._still_ours(row)):
                    return None
                row = current
                continue
            self._ending = None
            if ended:
                self._on_recorded(ended)
            return running

    def finish(self, running: Row, result: Attempt, output: Changes) -> None:
        self._ending = _Ending(running, result, self._lock, output)
        if result.status not in DONE:
            self.flush()

    def flush(self) -> None:
        if (ending := self._ending) is None:
            return
        changes = Changes()
        recorded = self._end(changes, ending, ending.running)
        try:
            self._store.commit(changes)
        except Conflict:
            with suppress(Conflict):
                self._store.commit(ending.output)
            recorded = self._store.update(lambda changes: self._end_with_care(changes, ending))
        self._ending = None
        self._on_recorded(recorded)

    def turn_away(self, row: Row, reason: Reason) -> None:
        def decide(changes: Changes) -> Recorded:
            current = self._store.get(Row, row.id)
            if not (current and self._is_ours(current)):
                return Recorded(current or row)
            current = changes.put(transitions.turned_away(current, self._tasks[row.task_id], reason))
            alert = None
            if reason.cause is Cause.LOCK and row.source is Source.SCHEDULED:
                alert = self._note(changes, current, alerts.after_lockout)
            return Recorded(current, turned_away=True, alert=alert)

        self.flush()
        self._on_recorded(self._store.update(decide))

    def put_back(self, rows: list[Row]) -> None:
        """Leaves them waiting for the next tick."""

        def decide(changes: Changes) -> list[Row]:
            stored = {row.id: row for row in self._store.find(Get(Row, [row.id for row in rows]))}
            current = (stored.get(row.id, row) for row in rows)
            return [
                changes.put(transitions.unclaimed(each)) if each.id in stored and self._is_ours(each) else each
                for each in current
            ]

        self.flush()
        for row in self._store.update(decide) if rows else ():
            self._on_recorded(Recorded(row))

    def _is_ours(self, row: Row) -> bool:
        return row.owner == self._lease_holder.id and row.status is Status.WAITING

    def _as_started(self, running: Row) -> Row | None:
        """The row, if a start that got no answer did arrive, and someone has written on the row since."""
        stored = self._store.get(Row, running.id)
        return stored if stored and (stored.owner, stored.attempts) == (running.owner, running.attempts) else None

    def _still_ours(self, row: Row) -> Row | None:
        current = self._store.get(Row, row.id)
        if current and self._is_ours(current):
            return current
        self._on_recorded(Recorded(current or row))
        return None

    def _take_lock(self, changes: Changes, task: Task, row: Row) -> Lock | None:
        """Returns the lock that is in the way, if there is one."""
        query, leases = Get(Lock, (task.lock_id,)), All(Lease)
        reading = self._store.read(query, leases)
        held = reading.one(query)
        releasing = self._ending is not None and held == self._ending.lock
        if held and not releasing and held.expires_at > reading.now and held.owner in {e.id for e in reading[leases]}:
            return held
        lock = Lock(
            id=task.lock_id,
            stamp=held.stamp if held else 0,
            task=task.name,
            run_id=row.id,
            owner=self._lease_holder.id,
            host=self._settings.host,
            acquired_at=reading.now,
            expires_at=reading.now + (task.lock_minutes or 0) * 60,
        )
        self._lock = changes.put(lock)
        return None

    def _end(self, changes: Changes, ending: _Ending, stored: Row) -> Recorded:
        changes.include(ending.output)
        if ending.lock:
            changes.delete(ending.lock)
        row = changes.put(transitions.ended(stored, ending.result, self._settings.retry_after_minutes * 60))
        alert = None
        if row.status in FAILURES:
            alert = self._note(changes, row, alerts.after_failure)
        elif row.status in DONE and row.task_id in self._bulletin.troubled:
            incident = self._store.get(Incident, row.task_id)
            if incident and alerts.is_over(incident, row):
                changes.delete(incident)
        return Recorded(row, ran=True, alert=alert)

    def _end_with_care(self, changes: Changes, ending: _Ending) -> Recorded:
        """Someone has touched the row or the lock: an operator, the task itself, or a server that took us for dead."""
        running, lock = ending.running, ending.lock
        if lock and self._store.get(Lock, lock.id) == lock:
            changes.delete(lock)
        stored = self._store.get(Row, running.id)
        if stored is None and (task := self._store.get(Task, running.task_id)) and running.slot <= task.pruned_through:
            return Recorded(running)  # Settled and pruned meanwhile. Written again, it could be owed again.
        stored = stored or replace(running, stamp=0)  # The store came back empty.
        if not transitions.takes_result(stored, running, ending.result):
            return Recorded(stored)
        self._bulletin.troubled.add(running.task_id)
        return self._end(changes, replace(ending, lock=None, output=Changes()), stored)

    def _note(
        self,
        changes: Changes,
        row: Row,
        rule: Callable[[Incident | None, Row, float], tuple[Incident, Alert | None]],
    ) -> Alert | None:
        incident, alert = rule(self._store.get(Incident, row.task_id), row, self._clock.now())
        changes.put(incident)
        self._bulletin.troubled.add(row.task_id)
        return changes.put(alert) if alert else None
