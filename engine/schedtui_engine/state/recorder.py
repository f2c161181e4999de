"""Writes a line's starts and ends. A plain success waits to share a commit with the next start."""

from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.clock import Clock
from schedtui_engine.model.control import Control
from schedtui_engine.model.fleet import Lease, Lock
from schedtui_engine.model.ledger import DONE, FAILURES, Attempt, Cause, Entry, Source, Status, Trouble
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.planning import alarms, attempts
from schedtui_engine.planning.alarms import Alarm
from schedtui_engine.planning.plan import Plan
from schedtui_engine.planning.snapshot import Deployment
from schedtui_engine.state.lease import Tenure
from schedtui_engine.state.scans import open_rows
from schedtui_engine.store.contract import All, Conflict, Get, Store


class Bulletin(Struct):
    """What a runner last learnt from the store, for all of its lines."""

    control: Control = Control()
    troubled: set[str] = set()  # Task ids.

    def learn(self, plan: Plan) -> None:
        self.control, self.troubled = plan.control, set(plan.troubles)


class Recorded(Struct, frozen=True):
    """A row that has left the line."""

    entry: Entry
    ran: bool = False  # This line made its latest attempt, and the row holds the result.
    turned_away: bool = False
    alarm: Alarm | None = None


class _Ending(Struct, frozen=True):
    running: Entry
    result: Attempt
    lock: Lock | None
    output: Changes


class Recorder:
    def __init__(
        self,
        store: Store,
        deployment: Deployment,
        tenure: Tenure,
        bulletin: Bulletin,
        clock: Clock,
        on_recorded: Callable[[Recorded], None],
    ) -> None:
        self._store, self._tenure, self._bulletin, self._clock = store, tenure, bulletin, clock
        self._tasks, self._settings = deployment.tasks, deployment.settings
        self._on_recorded = on_recorded
        self._ending: _Ending | None = None
        self._lock: Lock | None = None

    def admit(self, entry: Entry) -> bool:
        """Turns the row away if a pause has come since it was claimed, or an earlier slot must go first."""
        task = self._tasks[entry.task_id]
        if entry.source is Source.MANUAL:
            return True
        if hold := self._bulletin.control.hold_on(task, self._clock.now()):
            self.turn_away(entry, hold.cause, hold.reason)
            return False
        if task.replay and task.replay.in_order and entry.source is not Source.BACKFILL:
            just_done = self._ending.running.id if self._ending else None
            for other in self._store.find(replace(open_rows(task.id), stop=f"open:{entry.id}")):
                if other.slot < entry.slot and other.id != just_done and not other.is_extra:
                    self.turn_away(entry, Cause.ORDER, attempts.order_in_words(other))
                    return False
        return True

    def start(self, entry: Entry, *, locking: bool = True) -> Entry | None:
        """The row as `running`, durably. None if it met its lock, or is no longer ours."""
        task = self._tasks[entry.task_id]
        while True:
            self._tenure.ensure(self._store)
            ending, changes = self._ending, Changes()
            ended = self._end(changes, ending, ending.running) if ending else None
            self._lock = None
            if locking and task.lock_minutes is not None and (holder := self._take_lock(changes, task, entry)):
                self.turn_away(entry, Cause.LOCK, attempts.lock_in_words(holder))
                return None
            running = changes.put(attempts.started(entry, task, self._settings, self._clock.now()))
            try:
                self._store.commit(changes)
            except Conflict:
                self.flush()
                if changes.in_doubt and (stored := self._as_started(running)):
                    return stored
                if not (current := self._still_ours(entry)):
                    return None
                entry = current
                continue
            self._ending = None
            if ended:
                self._on_recorded(ended)
            return running

    def finish(self, running: Entry, result: Attempt, output: Changes) -> None:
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

    def turn_away(self, entry: Entry, cause: Cause, reason: str) -> None:
        def decide(changes: Changes) -> Recorded:
            current = self._store.get(Entry, entry.id)
            if not (current and self._is_ours(current)):
                return Recorded(current or entry)
            current = changes.put(attempts.turned_away(current, self._tasks[entry.task_id], cause, reason))
            alarm = None
            if cause is Cause.LOCK and entry.source is Source.SCHEDULED:
                alarm = self._note(changes, current, alarms.after_lockout)
            return Recorded(current, turned_away=True, alarm=alarm)

        self.flush()
        self._on_recorded(self._store.update(decide))

    def put_back(self, entries: list[Entry]) -> None:
        """Leaves them waiting for the next tick."""

        def decide(changes: Changes) -> list[Entry]:
            stored = {entry.id: entry for entry in self._store.find(Get(Entry, [entry.id for entry in entries]))}
            current = (stored.get(entry.id, entry) for entry in entries)
            return [
                changes.put(each, owner="") if each.id in stored and self._is_ours(each) else each for each in current
            ]

        self.flush()
        for entry in self._store.update(decide) if entries else ():
            self._on_recorded(Recorded(entry))

    def _is_ours(self, entry: Entry) -> bool:
        return entry.owner == self._tenure.id and entry.status is Status.WAITING

    def _as_started(self, running: Entry) -> Entry | None:
        """The row, if a start that got no answer did arrive, and someone has written on the row since."""
        stored = self._store.get(Entry, running.id)
        return stored if stored and (stored.owner, stored.attempts) == (running.owner, running.attempts) else None

    def _still_ours(self, entry: Entry) -> Entry | None:
        current = self._store.get(Entry, entry.id)
        if current and self._is_ours(current):
            return current
        self._on_recorded(Recorded(current or entry))
        return None

    def _take_lock(self, changes: Changes, task: Task, entry: Entry) -> Lock | None:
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
            run_id=entry.id,
            owner=self._tenure.id,
            host=self._settings.host,
            acquired_at=reading.now,
            expires_at=reading.now + (task.lock_minutes or 0) * 60,
        )
        self._lock = changes.put(lock)
        return None

    def _end(self, changes: Changes, ending: _Ending, stored: Entry) -> Recorded:
        changes.include(ending.output)
        if ending.lock:
            changes.delete(ending.lock)
        entry = changes.put(attempts.ended(stored, ending.result, self._settings))
        alarm = None
        if entry.status in FAILURES:
            alarm = self._note(changes, entry, alarms.after_failure)
        elif entry.status in DONE and entry.task_id in self._bulletin.troubled:
            trouble = self._store.get(Trouble, entry.task_id)
            if trouble and alarms.is_over(trouble, entry):
                changes.delete(trouble)
        return Recorded(entry, ran=True, alarm=alarm)

    def _end_with_care(self, changes: Changes, ending: _Ending) -> Recorded:
        """Someone has touched the row or the lock: an operator, the task itself, or a server that took us for dead."""
        running, lock = ending.running, ending.lock
        if lock and self._store.get(Lock, lock.id) == lock:
            changes.delete(lock)
        stored = self._store.get(Entry, running.id)
        if stored is None and (task := self._store.get(Task, running.task_id)) and running.slot <= task.pruned_through:
            return Recorded(running)  # Settled and pruned meanwhile. Written again, it could be owed again.
        stored = stored or replace(running, stamp=0)  # The store came back empty.
        if not attempts.takes_result(stored, running, ending.result):
            return Recorded(stored)
        self._bulletin.troubled.add(running.task_id)
        return self._end(changes, replace(ending, lock=None, output=Changes()), stored)

    def _note(
        self,
        changes: Changes,
        entry: Entry,
        rule: Callable[[Trouble | None, Entry, float], tuple[Trouble, Alarm | None]],
    ) -> Alarm | None:
        trouble, alarm = rule(self._store.get(Trouble, entry.task_id), entry, self._clock.now())
        changes.put(trouble)
        self._bulletin.troubled.add(entry.task_id)
        return alarm
