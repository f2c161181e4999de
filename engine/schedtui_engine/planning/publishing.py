"""Keeping the stored tasks and cursors in step with the releases that are in use."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from schedtui_engine.base.clock import start_of_minute
from schedtui_engine.base.errors import LoadError
from schedtui_engine.model.alert import Topic, new_alert
from schedtui_engine.model.cursor import Cursor, task_id_of
from schedtui_engine.model.fleet import Server, Use
from schedtui_engine.model.task import Task
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.leftovers import account_for_leftover, note_leftover
from schedtui_engine.planning.snapshot import Deployment, Inventory, Purpose, Snapshot
from schedtui_engine.timing.slots import DAY, END_OF_TIME

_REPLACED_AFTER_TICKS = 3  # Fewer, and two releases that tick in turn would drop each other after an outage.


def releases_after(server: Server, deployment: Deployment, now: float) -> dict[str, Use]:
    """The releases that the host uses once it has ticked this one."""
    own, file = deployment.release.id, deployment.file
    uses = {}
    for id, use in server.releases.items():
        if use.file == file:
            use = replace(use, passed_over=use.passed_over + 1)
        if use.passed_over <= _REPLACED_AFTER_TICKS or now - use.last_tick < deployment.settings.outage_after:
            uses[id] = use
    return {**uses, own: Use(file, max(now, server.last_tick or 0))}  # A small step back repeats no time.


def went_on_without(use: Use, snapshot: Snapshot) -> float:
    """For how long others have ticked since `use` did. In that time its tasks may have had other timings."""
    last_tick, outage = snapshot.last_tick or 0, snapshot.last_outage
    nobody = min(outage.end, last_tick) - outage.start if outage and outage.start >= use.last_tick else 0
    return last_tick - use.last_tick - nobody


def record_use(draft: Draft) -> None:
    deployment, (file, failed_at) = draft.deployment, draft.server.load_failure or ("", 0)
    if deployment.load_error:
        load_error, load_failure = deployment.load_error, (deployment.file, draft.now)
    elif file and file != deployment.file and draft.now - failed_at < draft.settings.outage_after:
        load_error, load_failure = draft.server.load_error, (file, failed_at)  # Another schedule's, on this state.
    else:
        load_error, load_failure = "", None
    draft.server = draft.changes.put(
        draft.server,
        releases=releases_after(draft.server, draft.deployment, draft.now),
        schedule_path=draft.settings.schedule,
        schedule_digest=draft.deployment.release.schedule_digest,
        rules=draft.settings.rules,
        sends_alerts=bool(draft.settings.alerts),
        uid=draft.snapshot.uid,
        load_error=load_error,
        load_failure=load_failure,
    )


def publish(draft: Draft, inventory: Inventory) -> None:
    """Adds what this release brings, and retires what no release has any more."""
    release, uses = draft.deployment.release, draft.server.releases
    _refuse_anothers_tasks(draft, inventory)
    listed = tuple(task.id if task.dormant else task.cursor_id for task in release.tasks)
    in_use = {id for server in inventory.servers if server.id != draft.server.id for id in server.releases}
    releases = {id: ids for id, ids in inventory.catalog.releases.items() if id in in_use or id in uses}
    releases[release.id] = listed
    draft.changes.put(inventory.catalog, releases=releases)

    defined = {id for ids in releases.values() for id in ids}
    _start_cursors(draft, inventory, listed)
    tasks, own = {task.id: task for task in inventory.tasks}, set(listed)
    dropped = {id for each in _earlier_releases(draft) for id in inventory.catalog.releases.get(each, ())} - own
    for cursor in inventory.cursors:
        if cursor.id in dropped and cursor.id in defined and release.id not in draft.snapshot.server.releases:
            note_leftover(draft, cursor, tasks[cursor.task_id])
        elif cursor.id not in defined:
            account_for_leftover(draft, cursor, tasks[cursor.task_id])
            draft.changes.delete(cursor)
            draft.cursors.pop(cursor.id, None)
    _mark_crowded(draft, inventory, defined)
    _store_tasks(draft, inventory, defined)


def _earlier_releases(draft: Draft) -> list[str]:
    return [id for id, use in draft.snapshot.server.releases.items() if use.file == draft.deployment.file]


def _refuse_anothers_tasks(draft: Draft, inventory: Inventory) -> None:
    """Schedules in one folder share the default state. Under one key, only one of two commands would run."""
    own, stored = draft.deployment.tasks, {task.id: task for task in inventory.tasks}
    for release, use in draft.server.releases.items():
        if use.file not in inventory.neighbours or draft.now - use.last_tick >= draft.settings.outage_after:
            continue
        for id in map(task_id_of, inventory.catalog.releases.get(release, ())):
            if id in own and own[id].summary != stored[id].summary:
                raise LoadError(
                    f"{own[id].place}: {use.file} ticks on the same state, and has another task called "
                    f"{own[id].name!r}. Rename one, or give each schedule its own `state` or `prefix`."
                )


def _start_cursors(draft: Draft, inventory: Inventory, listed: tuple[str, ...]) -> None:
    cursors = {cursor.id: cursor for cursor in inventory.cursors}
    tasks = {task.id: task for task in inventory.tasks}
    attended_at, schedule_ticked_at = _attendance(draft, inventory)

    # A timing that this release dropped hands its place to the next one under the same name.
    handed_over: dict[str, int] = defaultdict(int)
    history_ends: dict[str, int] = defaultdict(int)
    for id in (attended_at.keys() & cursors.keys()).difference(listed):
        task = tasks.get(task_id_of(id))
        if task and (task.hosts or task.own_host or schedule_ticked_at - attended_at[id] < draft.settings.outage_after):
            place = min(cursors[id].start, max(int(attended_at[id]) + 1, cursors[id].caught_up))
            handed_over[task.lock_id] = max(handed_over[task.lock_id], place)
            history_ends[task.lock_id] = max(history_ends[task.lock_id], cursors[id].since)

    for task, id in zip(draft.deployment.release.tasks, listed, strict=True):
        if task.dormant:
            continue
        cursor = cursors.get(id)
        # The schedule went on without this timing, as before a rollback: that time was not downtime.
        left_out = schedule_ticked_at - attended_at.get(id, 0) >= draft.settings.outage_after
        if cursor and (task.hosts or task.own_host or not left_out):
            continue
        period = task.timing.repeat_seconds
        beginning = int(draft.now) // period * period if period else start_of_minute(draft.now)
        inherited = handed_over.get(task.lock_id) if handed_over else None
        if cursor and not inherited and draft.deployment.release.id in draft.snapshot.server.releases:
            continue  # The host was down, and nobody ran the task in its place.
        if not (inherited or cursor or draft.intent.purpose is Purpose.TICK):
            continue  # A new task owes nothing from before its first tick.
        start = max(inherited or beginning, cursor.start if cursor else 0)
        cursor = cursor or Cursor(id=id, start=0, due=0)
        pruned_through = tasks.get(task.id, task).pruned_through
        since = max(inherited or beginning, cursor.since, history_ends[task.lock_id])
        draft.cursors[id] = draft.changes.put(
            cursor, start=start, due=start, since=since, pruned_through=pruned_through
        )


def _mark_crowded(draft: Draft, inventory: Inventory, defined: set[str]) -> None:
    """A task's timings share a ledger. Each must look for the others' rows while they exist, and for a day after."""
    stored = {cursor.id: cursor for cursor in inventory.cursors if cursor.id in defined}
    cursors, known = stored | draft.cursors, {task.id for task in inventory.tasks if task.since}
    timings = Counter(map(task_id_of, cursors))
    for id, cursor in cursors.items():
        if timings[cursor.task_id] > 1:
            draft.cursors[id] = draft.changes.put(cursor, crowded_until=END_OF_TIME)
        elif cursor.crowded_until == END_OF_TIME or (id not in stored and cursor.task_id in known):
            until = int(max(draft.now, draft.last_tick or 0)) + DAY
            draft.cursors[id] = draft.changes.put(cursor, crowded_until=until)


def _attendance(draft: Draft, inventory: Inventory) -> tuple[dict[str, float], float]:
    """When each cursor's release last ticked, and when any release of this schedule did."""
    file = draft.deployment.file
    uses = [(id, use) for server in inventory.servers for id, use in server.releases.items()]
    attended_at: dict[str, float] = {}
    schedule_ticked_at = 0.0
    for id, use in sorted(uses, key=lambda each: each[1].last_tick):
        ids = inventory.catalog.releases.get(id, ())
        attended_at.update(dict.fromkeys(ids, use.last_tick))
        if use.file == file and any(task_id_of(each) in draft.deployment.tasks for each in ids):
            schedule_ticked_at = use.last_tick
    return attended_at, schedule_ticked_at


def _store_tasks(draft: Draft, inventory: Inventory, defined: set[str]) -> None:
    stored = {task.id: task for task in inventory.tasks}
    ticked = {task_id_of(id) for id in defined if id != task_id_of(id)}
    first_tick = start_of_minute(draft.now) if draft.intent.purpose is Purpose.TICK else 0
    for task in draft.deployment.release.tasks:
        known = stored.get(task.id)
        if known is None:
            draft.changes.put(task, since=first_tick)
        elif not (task.dormant and task.id in ticked):
            task = replace(
                task, stamp=known.stamp, since=known.since or first_tick, pruned_through=known.pruned_through
            )
            if task != known:
                draft.changes.put(task)
    for id in stored.keys() - {task_id_of(id) for id in defined}:
        if stored[id].retired_at is None:
            _retire(draft, stored[id])


def _retire(draft: Draft, task: Task) -> None:
    draft.changes.put(task, retired_at=draft.now)
    if incident := draft.incidents.pop(task.id, None):
        draft.changes.delete(incident)
    if owed := sum(row.count for row in draft.open[task.id].values() if row.owed):
        detail = "No server defines it now. Put it back to replay them, or give them up with `schedtui cancel`."
        draft.alert(new_alert(draft.now, Topic.DEPLOY, f"{task.name} was retired with {owed} slots owed", detail))
