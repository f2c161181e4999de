"""Dead runners: their runs are lost, their waiting rows and their locks are freed."""

from msgspec.structs import replace

from schedtui_engine.model.fleet import is_alive
from schedtui_engine.model.ledger import Entry, Status
from schedtui_engine.planning import alarms, attempts
from schedtui_engine.planning.draft import Draft

# With no tick from anyone for this long, the store may have been away, and nobody could have renewed.
_STORE_WAS_AWAY_AFTER = 90


def reap(draft: Draft, store_was_away: bool) -> None:
    snapshot = draft.snapshot
    store_was_away |= draft.last_tick is not None and draft.now - draft.last_tick > _STORE_WAS_AWAY_AFTER
    alive = {draft.intent.owner}
    # A silent runner may wake. It loses its lease only together with every row, which `only` forbids.
    spared = {entry.owner for entry in draft.open_rows() if not draft.task(entry.task_id)} if draft.intent.only else ()
    for lease in snapshot.leases:
        if lease.id == draft.intent.owner:
            continue
        process_runs = snapshot.processes[lease.id]
        if snapshot.shared and store_was_away and process_runs is not False and not lease.reprieved:
            expires_at = max(lease.expires_at, snapshot.store_now + draft.settings.lease_seconds)
            draft.changes.put(lease, expires_at=expires_at, reprieved=True)
        elif not is_alive(lease, process_runs, snapshot.store_now, snapshot.shared) and (
            process_runs is False or lease.id not in spared
        ):
            draft.changes.delete(lease)
            continue
        alive.add(lease.id)

    for entry in draft.open_rows():
        if entry.owner and entry.owner not in alive and (not draft.intent.only or draft.task(entry.task_id)):
            if entry.status is Status.RUNNING:
                _lose(draft, entry)
            else:
                draft.put(entry, owner="")
    for lock in snapshot.locks:
        if lock.owner not in alive or lock.expires_at <= snapshot.store_now:
            draft.changes.delete(draft.locks.pop(lock.id))


def _lose(draft: Draft, entry: Entry) -> None:
    running = entry.attempts[-1]
    error = f"its runner on {running.host} died or went silent"
    result = replace(running, status=Status.LOST, finished_at=draft.now, error=error)
    entry = draft.put(attempts.ended(entry, result, draft.settings))
    if entry.status is Status.LOST:
        draft.note(*alarms.after_failure(draft.troubles.get(entry.task_id), entry, draft.now))
        draft.lost.append(entry)
