"""Dead runners: their runs are lost, their waiting rows and their locks are freed."""

from msgspec.structs import replace

from schedtui_engine.alerts import incidents, wording
from schedtui_engine.model import transitions
from schedtui_engine.model.fleet import is_alive
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.notice import Lost
from schedtui_engine.planning.draft import Draft

# With no tick from anyone for this long, the store may have been away, and nobody could have renewed.
_STORE_WAS_AWAY_AFTER = 90


def recover_from_dead_runners(draft: Draft) -> None:
    snapshot, store_was_away = draft.snapshot, draft.store_was_away
    store_was_away |= draft.last_tick is not None and draft.now - draft.last_tick > _STORE_WAS_AWAY_AFTER
    alive = {draft.intent.owner}
    # A silent runner may wake up, so its lease is deleted only together with all its rows. A plan with `only` may not
    # touch them all, so it spares such a runner.
    spared = {row.owner for row in draft.open_rows() if not draft.task(row.task_id)} if draft.intent.only else ()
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

    for row in draft.open_rows():
        if row.owner and row.owner not in alive and (not draft.intent.only or draft.task(row.task_id)):
            if row.status is Status.RUNNING:
                _lose(draft, row)
            else:
                draft.put(transitions.unclaimed(row))
    for lock in list(draft.locks.values()):
        if lock.owner not in alive or lock.expires_at <= snapshot.store_now:
            draft.changes.delete(draft.locks.pop(lock.id))


def _lose(draft: Draft, row: Row) -> None:
    running = row.attempts[-1]
    error = f"its runner on {running.host} died or went silent"
    result = replace(running, status=Status.LOST, finished_at=draft.now, error=error)
    row = draft.put(transitions.ended(row, result, draft.settings.retry_after))
    if row.status is Status.LOST:
        task = draft.deployment.tasks.get(row.task_id)
        incident = draft.incidents.get(row.task_id)
        draft.note(*incidents.after_failure(incident, row, draft.now, task.alert_after if task else 1))
        draft.notices.append(Lost(row))
    elif row.held_key:
        draft.alert(wording.of_held_key(row, draft.now))
