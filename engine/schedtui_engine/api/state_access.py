"""What a running task asks of the store, on a connection of its own."""

import os
import random
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from shlex import quote
from typing import Any, TypeVar

from schedtui_engine.api.lost_keys import may_be_lost
from schedtui_engine.api.origin import Origin
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import NoState, Refused, StoreUnavailable
from schedtui_engine.model import transitions
from schedtui_engine.model.control import CONTROL, Control
from schedtui_engine.model.fleet import Lease, Outage, is_alive
from schedtui_engine.model.ledger import Period, Row, Status, period_id, task_id_of
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.state import process_table
from schedtui_engine.state.lease import LeaseHolder
from schedtui_engine.state.scans import SlotRange, outages, rows_ending_in
from schedtui_engine.store.contract import All, Get, Query, Reading, Store
from schedtui_engine.store.opening import Mode, open_store
from schedtui_engine.store.retrying import RetryingStore
from schedtui_engine.text.masking import masked

T = TypeVar("T")

_WAIT_FOR_STORE = 3600  # Seconds: work that is done must not go unrecorded, or it would be done again.

_stores: dict[tuple[str, str, Mode, int], Store] = {}


class KeyHeld(Refused):
    """The work was not started, since a restore may have taken back the record that it is done."""

    def __init__(self, key: str, *, run_is_held: bool, task: str) -> None:
        command = f"schedtui restored {quote(task)}" if task else "schedtui restored"
        done = f"If it was, run `{command} --resolve --key {quote(key)}`. " * run_is_held
        super().__init__(
            f"the work for {key!r} is held, because it may have been done before the state was restored. "
            f"{done}To go ahead with all that is held, run `{command} --replay`."
        )
        self.run_is_held = run_is_held


def interrupted(origin: Origin | None, run_id: str, attempt: int) -> bool:
    """A yes is written to the run's row first, so that a run which then stops early cannot pass for a success."""
    if origin is None or not origin.owner:
        return False

    def decide(changes: Changes) -> bool:
        control, lease, asked = Get(Control, (CONTROL,)), Get(Lease, (origin.owner,)), Get(Row, (run_id,))
        reading = store.read(control, lease, asked)
        row, held = reading.one(asked), reading.one(lease)
        if (reading.one(control) or Control()).interrupts <= origin.interrupts and not (held and held.stopping):
            return False
        ours = row and len(row.attempts) == attempt and row.attempts[-1].status in (Status.RUNNING, Status.LOST)
        if row and ours and not row.told_to_stop:
            changes.put(transitions.told_to_stop(row))
        return True

    try:
        store = _store(origin, Mode.WRITE)
        return store.update(decide)
    except StoreUnavailable:
        return False


def first_outage(origin: Origin | None, start: float, end: float) -> Outage | None:
    try:
        return next(iter(outages(_patient(origin or _by_hand(), Mode.WRITE), start, end)), None)
    except NoState:
        return None


def last_success(origin: Origin | None, task_id: str, before: int) -> int | None:
    if origin is None or not task_id:
        return None
    for page in _patient(origin, Mode.WRITE).pages(
        rows_ending_in(SlotRange(task_id, 0, before - 1), reverse=True), 100
    ):
        for row in page:
            if row.status in (Status.SUCCEEDED, Status.QUEUED):
                return row.through
    return None


def once(origin: Origin | None, names: Sequence[str], run_id: str, key: str, work: Callable[[], T]) -> T | None:
    """Work that returns False has failed, and work that was told to stop may have: neither is recorded.

    It is recorded under the first of the task's `names`, and a record under any of them counts.
    """
    origin = origin or _by_hand()
    store, ids = _patient(origin, Mode.CREATE), [period_id(name, key) for name in names]
    blank = Period(id=ids[0], task=names[0], key=key[:1000])
    lease_holder = LeaseHolder(store.direct, origin.host, origin.lease_seconds, Clock())

    def claim(changes: Changes) -> Period | KeyHeld | None:
        """None while another caller is at it."""
        periods, leases, control, own = Get(Period, ids), All(Lease), Get(Control, (CONTROL,)), Get(Row, (run_id,))
        reading = store.read(periods, leases, control, own)
        if completed := [period for period in reading[periods] if period.completed_at is not None]:
            return completed[0]
        period = next((period for period in reading[periods] if period.id == blank.id), blank)
        lost, row = (reading.one(control) or Control()).lost_keys, reading.one(own)
        if lost:
            held = store.get(Row, period.held_run) if period.held_run else None
            if held and held.status is Status.RESOLVED:
                return changes.put(period, owner="", held_run="", completed_at=reading.now)
            task = store.get(Task, task_id_of(run_id)) if run_id else None
            if may_be_lost(lost, key, names, int(reading.now), row, task):
                return _hold(changes, period, row, task)
        for lease in (lease for lease in reading[leases] if lease.id == period.owner != lease_holder.id):
            if is_alive(lease, process_table.still_runs(lease, origin.host, store.shared), reading.now, store.shared):
                return None
        lease_holder.ensure(store)
        return changes.put(period, owner=lease_holder.id, held_run="")

    def complete(changes: Changes) -> None:
        changes.put(store.get(Period, blank.id) or blank, owner="", completed_at=lease_holder.store_now)

    try:
        pause = 0.05
        while (period := store.update(claim)) is None:
            time.sleep(pause := min(pause * 1.5, 1))
        if isinstance(period, KeyHeld):
            raise period
        if period.completed_at is not None:
            return None
        lease_holder.keep_renewing()
        told_before = _was_told_to_stop(store, run_id)
        result = work()
        if result is not False and (told_before or not _was_told_to_stop(store, run_id)):
            store.update(complete)
        return result
    finally:
        lease_holder.end()  # With its lease gone, a period that did not complete is free again.


def disconnect() -> None:
    """For a worker between two runs, so that an idle one holds no connection."""
    for (*_, pid), store in _stores.items():
        if pid == os.getpid():
            store.close()


class _BriefStore(Store):
    """Connects for each call, so that many tasks at once do not use up a server's connections."""

    def __init__(self, store: Store) -> None:
        self.label, self.shared, self._store = store.label, store.shared, store

    def read(self, *queries: Query[Any]) -> Reading:
        with closing(self):
            return self._store.read(*queries)

    def _write(self, changes: Changes) -> None:
        with closing(self):
            self._store.commit(changes)

    def close(self) -> None:
        if self.shared:
            self._store.close()


def _hold(changes: Changes, period: Period, row: Row | None, task: Task | None) -> KeyHeld:
    run_is_held = bool(row and row.is_open)
    if row and run_is_held:
        changes.put(transitions.with_key_held(row, masked(period.key)))
        changes.put(period, held_run=row.id)
    return KeyHeld(period.key, run_is_held=run_is_held, task=task.name if task else "")


def _was_told_to_stop(store: Store, run_id: str) -> bool:
    row = store.get(Row, run_id)
    return row is not None and row.told_to_stop


def _by_hand() -> Origin:
    from schedtui_engine.config.loading import load_settings

    settings = load_settings()
    return Origin(settings.location, settings.prefix, settings.host, settings.lease_seconds)


def _patient(origin: Origin, mode: Mode) -> RetryingStore:
    """Waits for a store that is away or full."""
    give_up = time.monotonic() + (_WAIT_FOR_STORE if origin.owner else 0)
    while True:
        try:
            return RetryingStore(_BriefStore(_store(origin, mode)), _WAIT_FOR_STORE)
        except StoreUnavailable:
            if time.monotonic() >= give_up:
                raise
            time.sleep(random.uniform(0.1, 0.5))


def _store(origin: Origin, mode: Mode) -> Store:
    key = origin.state, origin.prefix, mode, os.getpid()
    if key not in _stores:
        _stores[key] = open_store(origin.state, origin.prefix, mode=mode)
    return _stores[key]
