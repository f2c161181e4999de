"""What a running task asks of the store, on a connection of its own."""

import os
import random
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from shlex import quote
from typing import TypeVar

from msgspec.structs import replace

from schedtui_engine.api.origin import Origin
from schedtui_engine.base.errors import NoState, StoreError, StoreUnavailable
from schedtui_engine.model import transitions
from schedtui_engine.model.control import CONTROL, Control
from schedtui_engine.model.fleet import Lease, Outage
from schedtui_engine.model.ledger import RAN, OnceKey, Row, Status, once_key_id, task_id_of
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.state import process_table
from schedtui_engine.state.scans import SlotRange, outages, rows_ending_in
from schedtui_engine.store.brief import BriefStore
from schedtui_engine.store.contract import Conflict, Get, Store
from schedtui_engine.store.opening import Mode, open_store, sqlite_path
from schedtui_engine.store.retrying import RetryingStore
from schedtui_engine.text.masking import Secrets
from schedtui_engine.text.sanitising import as_typed

T = TypeVar("T")

_WAIT_FOR_STORE = 3600  # Seconds: work that is done must not go unrecorded, or it would be done again.

_stores: dict[tuple[str, str, Mode, int], Store] = {}


class KeyHeld(BaseException):
    """The work was not started, since a restore may have taken back the record that it is done.

    It does not derive from `Exception`, so that a task which catches those cannot go on as if the work were done.
    """

    def __init__(self, key: str, task: str) -> None:
        command = f"schedtui restored {quote(task)}" if task else "schedtui restored"
        done = f"If it was, run `{command} --key {quote(key)}`. " if task else ""
        super().__init__(
            f"the work for {key!r} is held, because it may have been done before the state was restored. "
            f"{done}To go ahead with what is left, run `{command} --replay`."
        )


def interrupted(origin: Origin | None, run_id: str, attempt: int) -> bool:
    """Before it answers yes it marks the run's row, so that a run which stops early is not recorded as a success."""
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
    earlier = _patient(origin, Mode.WRITE).each(rows_ending_in(SlotRange(task_id, 0, before - 1), reverse=True), 100)
    return next((row.through for row in earlier if row.status in RAN), None)


def once(origin: Origin | None, names: Sequence[str], run_id: str, key: str, work: Callable[[], T]) -> T | None:
    """Work that returns False has failed, and work that was told to stop may have: neither is recorded.

    It is recorded under the first of the task's `names`, and a record under any of them counts.
    """
    claim = _Claim(origin or _by_hand(), names, run_id, key)
    if not claim.take():
        return None
    completed = False
    try:
        result = work()
        completed = result is not False
        return result
    finally:
        claim.end(completed)


class _Claim:
    """One caller's hold on a key. The key's record carries the lease, so a key costs one read and two commits."""

    def __init__(self, origin: Origin, names: Sequence[str], run_id: str, key: str) -> None:
        self._origin, self._names, self._run_id, self._key = origin, names, run_id, key
        self._store = _patient(origin, Mode.CREATE)
        self._record = OnceKey(id=once_key_id(names[0], key), task=names[0])
        self._lease = Lease(
            id=os.urandom(8).hex(), host=origin.host, process=process_table.this_process(), expires_at=0
        )
        self._row: Row | None = None  # The caller's run, unless it was told to stop before it took the key.
        self._ended = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)

    def take(self) -> bool:
        """False if the work is done. It waits while another caller is at it."""
        pause = 0.05
        while (found := self._store.update(self._try)) is None:
            time.sleep(pause := min(pause * 1.5, 1))
        if isinstance(found, KeyHeld):
            raise found
        self._record = found
        if found.completed_at is None:
            self._renewer.start()
        return found.completed_at is None

    def end(self, completed: bool) -> None:
        self._ended.set()
        self._renewer.join()
        while True:
            changes = Changes()
            if completed := completed and not (self._row and self._row.told_to_stop):
                changes.put(self._record, holder=None, completed_at=time.time())
                if self._row:
                    changes.require(self._row)
            elif self._is_ours(self._record):
                changes.delete(self._record)
            try:
                # A claim that cannot be given up lapses by itself, so only completed work waits for the store.
                return (self._store if completed else self._store.direct).commit(changes)
            except Conflict:  # The run's row has changed, another caller took over, or the state was restored.
                self._row = self._row and self._store.get(Row, self._run_id)
                self._record = self._store.get(OnceKey, self._record.id) or replace(self._record, stamp=0)
            except StoreError:
                if completed:
                    raise
                return None

    def _try(self, changes: Changes) -> OnceKey | KeyHeld | None:
        keys = Get(OnceKey, [once_key_id(name, self._key) for name in self._names])
        control, own = Get(Control, (CONTROL,)), Get(Row, (self._run_id,))
        reading = self._store.read(keys, control, own)
        if completed := [each for each in reading[keys] if each.completed_at is not None]:
            return completed[0]
        row = reading.one(own)
        if (restore := (reading.one(control) or Control()).restore) and not (row and row.released):
            slot = row.slot if row else reading.now
            # Only a task that is still in doubt has to be read, to see whether it is new.
            if slot < restore.end_of_doubt(self._names, None):
                task = self._store.get(Task, task_id_of(self._run_id)) if self._run_id else None
                if slot < restore.end_of_doubt(self._names, task):
                    return self._hold(changes, row, task)
        record = next((each for each in reading[keys] if each.id == self._record.id), self._record)
        holder = None if self._is_ours(record) else record.holder
        if holder and process_table.lease_lives(holder, self._origin.host, reading.now, self._store.shared):
            return None
        self._row = row if row and not row.told_to_stop else None
        return changes.put(record, holder=replace(self._lease, expires_at=reading.now + self._origin.lease_seconds))

    def _hold(self, changes: Changes, row: Row | None, task: Task | None) -> KeyHeld:
        shown = (Secrets.of(os.environ) | Secrets.of(row.secret_params if row else {})).mask(self._key)
        if row and row.is_open:
            changes.put(transitions.with_key_held(row, shown))
        return KeyHeld(shown, task.name if task else "")

    def _is_ours(self, record: OnceKey) -> bool:
        return record.holder is not None and record.holder.id == self._lease.id

    def _keep_renewing(self) -> None:
        def renew(changes: Changes) -> OnceKey:
            reading = self._store.direct.read(own := Get(OnceKey, (self._record.id,)))
            if (record := reading.one(own)) and self._is_ours(record):
                return changes.put(record, holder=replace(self._lease, expires_at=reading.now + seconds))
            return self._record

        seconds = self._origin.lease_seconds
        while not self._ended.wait(seconds / 4):
            with suppress(StoreError):
                self._record = self._store.direct.update(renew)


def _by_hand() -> Origin:
    from schedtui_engine.config.loading import load_settings

    settings = load_settings()
    return Origin(as_typed(settings.location), settings.prefix, settings.host, settings.lease_seconds)


def _patient(origin: Origin, mode: Mode) -> RetryingStore:
    """Waits for a store that is away or full."""
    give_up = time.monotonic() + (_WAIT_FOR_STORE if origin.owner else 0)
    while True:
        try:
            return RetryingStore(_store(origin, mode), _WAIT_FOR_STORE)
        except StoreUnavailable:
            if time.monotonic() >= give_up:
                raise
            time.sleep(random.uniform(0.1, 0.5))


def _store(origin: Origin, mode: Mode) -> Store:
    key = origin.state, origin.prefix, mode, os.getpid()
    if key not in _stores:
        opened = partial(open_store, origin.state, origin.prefix, mode=mode)
        # A wait for a connection must end well before a key's lease does.
        _stores[key] = opened() if sqlite_path(origin.state) else BriefStore(opened, origin.lease_seconds / 8)
    return _stores[key]
