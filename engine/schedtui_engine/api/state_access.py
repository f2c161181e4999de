"""What a running task asks of the store, on a connection of its own."""

import os
import time
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from schedtui_engine.api.run import Origin
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import NoState, StoreUnavailable
from schedtui_engine.model import transitions
from schedtui_engine.model.control import CONTROL, Control
from schedtui_engine.model.fleet import Lease, Outage, is_alive
from schedtui_engine.model.ledger import Period, Row, Status
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.state import process_table
from schedtui_engine.state.lease import LeaseHolder
from schedtui_engine.state.scans import outages
from schedtui_engine.store.contract import All, Get, Store
from schedtui_engine.store.opening import Mode, open_store
from schedtui_engine.store.retrying import RetryingStore

T = TypeVar("T")

_WAIT_FOR_STORE = 3600  # Seconds: work that is done must not go unrecorded, or it would be done again.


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
        return next(iter(outages(_store(origin or _by_hand(), Mode.WRITE), start, end)), None)
    except NoState:
        return None


def once(origin: Origin | None, task: str, run_id: str, key: str, work: Callable[[], T]) -> T | None:
    """Work that returns False has failed, and work that was told to stop may have: neither is recorded."""
    origin = origin or _by_hand()
    store, id = _store(origin, Mode.CREATE), digest(f"{task}\n{key}", 16)
    lease_holder = LeaseHolder(store, origin.host, origin.lease_seconds, Clock())

    def claim(changes: Changes) -> Period | None:
        """None while another caller is at it."""
        query, leases = Get(Period, (id,)), All(Lease)
        reading = store.read(query, leases)
        period = reading.one(query) or Period(id=id, task=task, key=key[:1000])
        if period.completed_at is not None:
            return period
        for lease in (lease for lease in reading[leases] if lease.id == period.owner != lease_holder.id):
            if is_alive(lease, process_table.still_runs(lease, origin.host, store.shared), reading.now, store.shared):
                return None
        lease_holder.ensure()
        return changes.put(period, owner=lease_holder.id)

    def complete(changes: Changes) -> None:
        period = patient.get(Period, id) or Period(id=id, task=task, key=key[:1000])
        changes.put(period, owner="", completed_at=lease_holder.store_now)

    try:
        while (period := store.update(claim)) is None:
            time.sleep(0.1)
        if period.completed_at is not None:
            return None
        lease_holder.keep_renewing()
        patient = RetryingStore(store, _WAIT_FOR_STORE)
        told_before = _was_told_to_stop(patient, run_id)
        result = work()
        if result is not False and (told_before or not _was_told_to_stop(patient, run_id)):
            patient.update(complete)
        return result
    finally:
        lease_holder.end()  # With its lease gone, a period that did not complete is free again.


def _was_told_to_stop(store: Store, run_id: str) -> bool:
    row = store.get(Row, run_id)
    return row is not None and row.told_to_stop


def _by_hand() -> Origin:
    from schedtui_engine.config.loading import load_settings

    settings = load_settings()
    return Origin(settings.location, settings.prefix, settings.host, settings.lease_seconds)


def _store(origin: Origin, mode: Mode) -> Store:
    return _connection(origin.state, origin.prefix, mode, os.getpid())


@cache
def _connection(state: str, prefix: str, mode: Mode, _pid: int) -> Store:
    return open_store(state, prefix, mode=mode)
