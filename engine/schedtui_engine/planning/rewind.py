"""Starting again at once after a clock that ran far ahead is put right."""

from msgspec.structs import replace

from schedtui_engine.base.clock import start_of_minute
from schedtui_engine.model.ledger import Status
from schedtui_engine.planning import stretches
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import Future, Inventory, Snapshot
from schedtui_engine.timing.slots import DAY

CORRECTION_SECONDS = 3 * 3600  # As in Debian's cron. After a smaller step back, ticks wait for the clock.


def is_needed(snapshot: Snapshot) -> bool:
    return snapshot.last_tick is not None and snapshot.last_tick - snapshot.now > CORRECTION_SECONDS


def rewind(draft: Draft, inventory: Inventory, future: Future) -> Inventory:
    """Returns the inventory as it then is."""
    now, put = draft.now, draft.changes.put
    resume = start_of_minute(now)
    for row in future.rows:
        if row.attempts or row.is_extra or row.status in (Status.RESOLVED, Status.CANCELLED):
            continue
        if past := stretches.part_of(row, 0, resume):
            draft.put(past)
        else:
            draft.delete(row)
    for row in draft.open_rows():
        if row.retry_at and row.retry_at > now:
            draft.put(row, retry_at=now)
    for outage in future.outages:
        if outage.end > now:
            draft.changes.delete(outage)

    cursors, pruned = [], {task.id: task.pruned_through for task in inventory.tasks}
    for cursor in inventory.cursors:
        if cursor.start > resume:
            crowded_until = max(cursor.crowded_until, min(cursor.start, int(draft.last_tick or 0) + DAY))
            pruned_through = pruned.get(cursor.task_id, 0)
            cursor = replace(cursor, caught_up=min(cursor.caught_up, resume))
            cursor = put(cursor, start=resume, due=resume, pruned_through=pruned_through, crowded_until=crowded_until)
        if cursor.leftover and cursor.leftover.stop > resume:
            cursor = put(cursor, leftover=replace(cursor.leftover, stop=resume))
        cursors.append(cursor)
    draft.cursors.update((each.id, each) for each in cursors)
    servers = []
    for server in inventory.servers:
        if (server.last_tick or 0) > now:
            uses = {id: replace(use, last_tick=min(use.last_tick, now)) for id, use in server.releases.items()}
            server = put(server, first_tick=min(server.first_tick or now, now), last_tick=now, releases=uses)
        if server.id == draft.server.id:
            draft.server = server
        servers.append(server)
    tasks = [put(task, since=resume) if task.since > now else task for task in inventory.tasks]
    draft.last_tick = now
    return replace(inventory, cursors=cursors, servers=servers, tasks=tasks)
