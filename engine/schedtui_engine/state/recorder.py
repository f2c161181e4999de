"""Writes what becomes of claimed rows. Starts, ends and output that are ready together share one commit."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.alerts import wording
from schedtui_engine.alerts.incidents import after_attempt, after_lockout
from schedtui_engine.base.clock import Clock
from schedtui_engine.config.settings import Settings
from schedtui_engine.model import transitions
from schedtui_engine.model.alert import Alert, Incident
from schedtui_engine.model.control import Control
from schedtui_engine.model.fleet import Lease, Lock
from schedtui_engine.model.ledger import DONE, OUTSTANDING, Attempt, Row, Status, Trigger
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.planning import waiting
from schedtui_engine.planning.plan import Plan
from schedtui_engine.planning.waiting import Need, Verdict
from schedtui_engine.state.lease import LeaseHolder
from schedtui_engine.state.locks import Locks
from schedtui_engine.state.scans import leftovers
from schedtui_engine.store.contract import All, Conflict, Get, Scan, Store

_AHEAD = 50  # Rows that one search for an earlier slot reads.


class Admit(Struct, frozen=True, gc=False):
    """Turns the row away if a pause has come since it was claimed, or if another slot must go first."""

    row: Row
    task: Task


class Start(Admit, frozen=True):
    """Admits the row, takes its task's lock and begins an attempt."""

    locking: bool = True


class TurnAway(Struct, frozen=True, gc=False):
    row: Row
    task: Task
    reason: Reason


class PutBack(Struct, frozen=True, gc=False):
    """Leaves the row waiting for the next tick."""

    row: Row


class End(Struct, frozen=True, gc=False):
    row: Row  # As its start was recorded.
    task: Task
    result: Attempt
    lock: Lock | None
    output: Changes | None = None


class Append(Struct, frozen=True, gc=False):
    """The output of a run that goes on."""

    output: Changes


Step = Admit | TurnAway | PutBack | End | Append


class Recorded(Struct, frozen=True, gc=False):
    """The row after a step."""

    row: Row
    proceeds: bool = False  # It was admitted or started, and is still this runner's.
    ran: bool = False  # This runner made its latest attempt, and the row holds the result.
    turned_away: bool = False
    waits: bool = False  # It was not turned away, but must wait for a plan to claim it again.
    lock: Lock | None = None
    alert: Alert | None = None


class Recorder:
    def __init__(self, store: Store, settings: Settings, lease_holder: LeaseHolder, clock: Clock) -> None:
        self.store, self.settings, self.lease_holder, self.clock = store, settings, lease_holder, clock
        self.control = Control()  # As the runner last saw it.
        self.troubled: set[str] = set()  # The ids of the tasks that have an incident.
        self.last_done: set[str] = set()  # The runs that succeeded last, which the next to start often needs.

    def learn(self, plan: Plan) -> None:
        self.control = plan.control
        self.troubled.update(plan.incidents)

    def write(self, steps: Sequence[Step]) -> list[Recorded | None]:
        return Writing(self, steps).finish(self.store)


class Writing:
    """Applies steps in order, durably. It reads no row unless someone else has written one of them."""

    def __init__(self, recorder: Recorder, steps: Sequence[Step]) -> None:
        self._recorder, self._steps, self._reread = recorder, steps, False
        self._output = [step.output for step in steps if isinstance(step, End | Append) and step.output]
        self._unanswered: dict[str, Recorded] = {}
        self._sent: tuple[_Batch, list[Recorded | None]] | None = None

    def finish(self, store: Store) -> list[Recorded | None]:
        """After a `StoreError` it may be called again, and then learns whether its commit arrived."""
        recorder = self._recorder
        while True:
            batch, recorded = self._sent = self._sent or self._decide(store)
            try:
                store.commit(batch.changes)
            except Conflict:
                if batch.changes.in_doubt:
                    self._unanswered |= {each.row.id: each for each in recorded if each and each.proceeds}
                self._write_output(store)
                self._output, self._reread, self._sent = [], True, None
                continue
            recorder.last_done = batch.done or recorder.last_done
            for task_id, incident in batch.incidents.items():
                (recorder.troubled.add if incident else recorder.troubled.discard)(task_id)
            return recorded

    def _decide(self, store: Store) -> tuple["_Batch", list[Recorded | None]]:
        if Start in map(type, self._steps):
            self._recorder.lease_holder.ensure(store)
        batch = _Batch(self._recorder, store, self._steps, self._reread, self._unanswered)
        recorded = [batch.apply(step) for step in self._steps]
        for each in self._output:
            batch.changes.include(each)
        return batch, recorded

    def _write_output(self, store: Store) -> None:
        """Output conflicts only if it has arrived already, or if the store has lost the chunks that it replaces."""
        together = Changes()
        for each in self._output:
            together.include(each)
        try:
            store.commit(together)
        except Conflict:
            for each in self._output:
                with suppress(Conflict):
                    store.commit(each)


class _Batch:
    """One try at a commit: the records that it depends on, seen through its changes so far.

    It is also the `Facts` that the rules of waiting ask about a row that is about to start.
    """

    def __init__(
        self, recorder: Recorder, store: Store, steps: Sequence[Step], reread: bool, unanswered: dict[str, Recorded]
    ) -> None:
        self.changes = Changes()
        self.incidents: dict[str, Incident | None] = {}
        self._recorder, self._store, self._settings = recorder, store, recorder.settings
        self._owner, self._now = recorder.lease_holder.id, recorder.clock.now()
        self._steps, self._reread, self._unanswered = steps, reread, unanswered
        self._rows: dict[str, Row] = {}
        self._locks = Locks(self.changes, self._owner, self._settings.host)
        self.done: set[str] = set()  # The runs whose success is in this commit, or that its rows have needed.
        self._is_locking = False
        self._read(steps)

    def apply(self, step: Step) -> Recorded | None:
        if isinstance(step, Append):
            return None
        if isinstance(step, End):
            return self._end(step)
        row = self._rows.get(step.row.id) if self._reread else step.row
        if row is None or row.owner != self._owner or row.status is not Status.WAITING:
            # A start that got no answer may have arrived, and someone may have written on the row since.
            sent = self._unanswered.get(step.row.id)
            if (
                sent
                and row
                and row.status is Status.RUNNING
                and (row.owner, row.attempts) == (self._owner, sent.row.attempts)
            ):
                return replace(sent, row=row)
            return Recorded(row or step.row)
        if isinstance(step, PutBack):
            return Recorded(self.changes.put(transitions.unclaimed(row)))
        self._is_locking = isinstance(step, Start) and step.locking
        if isinstance(step, TurnAway):
            return self._turn_away(row, step.task, waiting.of_filter(step.reason))
        if verdict := waiting.decide(row, step.task, self, waiting.AT_START):
            return self._turn_away(row, step.task, verdict)
        return self._start(row, step) if isinstance(step, Start) else Recorded(row, proceeds=True)

    def _read(self, steps: Sequence[Step]) -> None:
        rows, locks, incidents = [], [], []
        for step in steps:
            if self._reread and not isinstance(step, Append):
                rows.append(step.row.id)
            if isinstance(step, Start) and step.locking and step.task.lock_minutes is not None:
                locks.append(step.task.lock_id)
                incidents.append(step.task.id)
            elif isinstance(step, End):
                if self._reread or step.result.status not in DONE or step.task.id in self._recorder.troubled:
                    incidents.append(step.task.id)
                if step.lock and self._reread:
                    locks.append(step.lock.id)
                elif step.lock:
                    self._locks.assume(step.lock)
        if not (rows or locks or incidents):
            return
        of_rows, of_locks, of_incidents, leases = Get(Row, rows), Get(Lock, locks), Get(Incident, incidents), All(Lease)
        reading = self._store.read(of_rows, of_locks, of_incidents, leases)
        self._rows = {row.id: row for row in reading[of_rows]}
        self._locks.learn(locks, reading[of_locks], reading[leases], reading.now)
        self.incidents = dict.fromkeys(incidents) | {incident.id: incident for incident in reading[of_incidents]}

    def pause_reason(self, task: Task) -> Reason | None:
        return self._recorder.control.pause_reason(task, self._now)

    def unmet_needs(self, row: Row, _task: Task, /) -> list[Need]:
        ids = [id for id in row.after if id not in self.done and id not in self._recorder.last_done]
        ahead = [self._ahead[id] for id in ids if id in self._ahead]
        unmet = [Need(other.task, other.slot, other) for other in ahead if other.status not in DONE]
        self.done.update(() if unmet else row.after)
        return unmet

    @cached_property
    def _ahead(self) -> dict[str, Row]:
        ids = [id for step in self._steps if isinstance(step, Admit) for id in step.row.after]
        return {row.id: row for row in self._store.find(Get(Row, ids))}

    def earlier_slot(self, row: Row) -> Row | None:
        scans = [Scan(Row, "unsettled", e.prefix(row.task_id), e.prefix(row.id), limit=_AHEAD) for e in OUTSTANDING]
        reading = self._store.read(*scans)
        earlier = (each for scan in scans for each in reading[scan] if each.slot < row.slot)
        return min((each for each in earlier if each.id not in self.done), key=lambda each: each.slot, default=None)

    def lock_holder(self, _row: Row, task: Task, /) -> Reason | None:
        return self._locks.holder(task) if self._is_locking else None

    def next_slot_has_come(self, _row: Row, _task: Task, /) -> bool:
        """Always false here, since only a plan may drop a slot for that reason."""
        return False

    def _start(self, row: Row, step: Start) -> Recorded:
        task = step.task
        lock = self._locks.take(row, task) if step.locking else None
        running = transitions.started(row, task, self._settings.host, self._now, self._settings.max_attempts)
        return Recorded(self.changes.update(row, running), proceeds=True, lock=lock)

    def _turn_away(self, row: Row, task: Task, verdict: Verdict) -> Recorded:
        row, alert = self.changes.put(waiting.applied(row, verdict, self._now)), None
        if row.status is Status.WAITING:
            return Recorded(row, waits=True)
        if verdict.reason.cause is Cause.LOCK and row.trigger is Trigger.SCHEDULED:
            alert = self._note(task, *after_lockout(self.incidents.get(task.id), row, self._now))
        return Recorded(row, turned_away=True, alert=alert)

    def _end(self, step: End) -> Recorded:
        running = stored = step.row
        if step.lock:
            self._locks.release(step.lock)
        if self._reread:  # An operator, the task itself, or a server that took us for dead may have touched it.
            if running.id not in self._rows and self._was_pruned(running):
                return Recorded(running)  # Writing a pruned row again could make its slot owed again.
            stored = self._rows.get(running.id) or replace(running, stamp=0)  # The store may have come back empty.
            if not transitions.takes_result(stored, running, step.result):
                return Recorded(stored)
        row = self.changes.update(stored, transitions.ended(stored, step.result, self._settings.retry_after))
        if row.status in DONE:
            self.done.add(row.id)
        alert = None
        if row.status is Status.DEFERRED:
            alert = self.changes.put(wording.of_held_key(row, self._now))
        elif step.task.id in self.incidents:
            known, left = self.incidents[step.task.id], partial(leftovers, self._store, settled=[row])
            alert = self._note(step.task, *after_attempt(known, row, step.task, self._now, left))
        if running.secret_params:  # The store may have dropped them, but hooks and listeners have yet to run.
            row = replace(row, secret_params=running.secret_params)
        return Recorded(row, ran=True, alert=alert)

    def _was_pruned(self, row: Row) -> bool:
        task = self._store.get(Task, row.task_id)
        return task is not None and row.slot <= task.pruned_through

    def _note(self, task: Task, incident: Incident | None, alert: Alert | None) -> Alert | None:
        known = self.incidents.get(task.id)
        if incident is not known:
            if incident is None and known:
                self.changes.delete(known)
            self.incidents[task.id] = incident and self.changes.put(incident)
        return alert and self.changes.put(alert)
