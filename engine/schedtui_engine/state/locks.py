"""Taking and releasing the locks of `without_overlapping`. A lock changes in the commit that starts or ends its run.

`planning/waiting.py` says what becomes of a slot that meets a lock, and `planning/recovery.py` frees those of the dead.
"""

from collections.abc import Iterable

from schedtui_engine.model.fleet import Lease, Lock
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.reason import Reason
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task


class Locks:
    """The locks that one commit depends on, as they are after its changes so far."""

    def __init__(self, changes: Changes, owner: str, host: str) -> None:
        self._changes, self._owner, self._host = changes, owner, host
        self._locks: dict[str, Lock] = {}
        self._leases = {owner}
        self._store_now = 0.0

    def assume(self, lock: Lock) -> None:
        """For a lock that this runner took. It need not be read, since the commit conflicts if it has changed."""
        self._locks[lock.id] = lock

    def learn(self, ids: list[str], found: Iterable[Lock], leases: Iterable[Lease], store_now: float) -> None:
        """Takes the answer to a read of the locks with these ids."""
        self._locks = {id: lock for id, lock in self._locks.items() if id not in ids}
        self._locks |= {lock.id: lock for lock in found}
        self._leases.update(lease.id for lease in leases)
        self._store_now = store_now

    def holder(self, task: Task) -> Reason | None:
        """A lock that has expired, or whose runner has no lease, does not count."""
        held = self._locks.get(task.lock_id)
        is_alive = held and held.expires_at > self._store_now and held.owner in self._leases
        return held.as_reason() if held and is_alive else None

    def take(self, row: Row, task: Task) -> Lock | None:
        """None if the task has no lock. It replaces one that `holder` does not count."""
        if task.lock_minutes is None:
            return None
        stale = self._locks.get(task.lock_id)
        lock = Lock(
            id=task.lock_id,
            stamp=stale.stamp if stale else 0,
            task=task.name,
            run_id=row.id,
            owner=self._owner,
            host=self._host,
            acquired_at=self._store_now,
            expires_at=self._store_now + task.lock_minutes * 60,
            of_backfill=row.backfill is not None,
        )
        self._locks[lock.id] = stored = self._changes.put(lock)
        return stored

    def release(self, lock: Lock) -> None:
        """Does nothing if an operator has cleared it, or another run has taken it since."""
        if self._locks.get(lock.id) == lock:
            self._changes.delete(self._locks.pop(lock.id))
