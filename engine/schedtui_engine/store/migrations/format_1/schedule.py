"""Converts the tasks of format 1, with their cursors, the servers that ticked them, and what operators set.

Format 1 had a cursor for each timing of a task, and one catalog with the cursors of every release that a host used.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct, convert, json
from msgspec.structs import replace

from schedtui_engine.model.alert import Alert, Incident, Topic
from schedtui_engine.model.control import Control
from schedtui_engine.model.fleet import Lease, Lock, Outage, Server
from schedtui_engine.model.ledger import OnceKey, Row, Status, once_key_id, stretch_id, task_id_of, task_position
from schedtui_engine.model.notice import Continued, Lost, Notice, OutageFound, Paused
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Record, digest, sortable
from schedtui_engine.model.schedules import Alias
from schedtui_engine.model.task import Ledger, Task
from schedtui_engine.store.contract import AFTER_ALL, Scan, Store, under
from schedtui_engine.store.migrations.format_1.history import mask
from schedtui_engine.store.migrations.format_2 import Cursor, PastTiming, schedules_of, server_of, timeline_of
from schedtui_engine.text.masking import masked_key
from schedtui_engine.timing.slots import DAY, END_OF_TIME, Timing

_USUAL_FILE = "schedule.py"


class _Leftover(Struct):
    """The slots that a timing had missed when a release without it first ticked. They have no row yet."""

    timing: Timing
    start: int
    stop: int


class _FirstCursor(Struct):
    id: str  # The task's, and a digest of the timing.
    start: int  # The next slot, or the beginning.
    due: int | None
    stretch: str = ""
    since: int = 0
    pruned_through: int = 0
    crowded_until: int = 0
    leftover: _Leftover | None = None


class _CatalogEntry(Struct):
    """A task's place in the release that ticked it last."""

    file: str
    order: int
    ticked_at: float


def convert_rest(tables: Mapping[str, Sequence[str | bytes]], store: Store) -> Iterator[Record]:
    old: dict[str, list[Any]] = {name: list(map(json.decode, bodies)) for name, bodies in tables.items()}
    servers = list(map(_server, old["servers"]))
    last_tick = max((server.last_tick or 0 for server in servers), default=0)
    cursors = defaultdict(list)
    for cursor in convert(old["cursors"], list[_FirstCursor]):
        cursors[task_id_of(cursor.id)].append(cursor)
    listings = _listings(old)
    uses = (use for server in old["servers"] for use in server.get("releases", {}).values())
    file_ticks = dict(sorted((use["file"], use["last_tick"]) for use in uses))
    before = convert(old["tasks"], list[Task])
    tasks = [_task(task, listings.get(task.id), file_ticks) for task in before]
    newest = {task.id: under(Row, "by_task", f"{task.id}:", reverse=True, limit=1) for task in tasks}
    reading = store.read(*newest.values())
    by_lock = defaultdict(list)
    for task in tasks:
        by_lock[task.lock_id].append(task)
    for task in tasks:
        for cursor in cursors[task.id]:
            yield from _leftover_rows(store, task, cursor, by_lock[task.lock_id], last_tick)
        if task.retired_at and task.since:
            past = PastTiming(task.timing, int(task.since), int(task.retired_at))
            yield from filter(None, [timeline_of(task, Cursor(), [past])])
        elif cursors[task.id] and task.retired_at is None:
            present = _cursor(task, cursors[task.id], reading.one(newest[task.id]), last_tick)
            yield from filter(None, [timeline_of(task, present, [])])
        yield task
    yield from servers
    yield from schedules_of(tasks, file_ticks)
    yield from _aliases(tasks)
    yield from _locks(convert(old["locks"], list[Lock]), before, tasks)
    yield from _once_keys(old["periods"])
    yield from convert(old["leases"], list[Lease])
    yield from convert(old["outages"], list[Outage])
    for incident in convert(old["troubles"], list[Incident]):
        failed = incident.failures > 0
        yield replace(incident, failed_slots=int(failed), alerted_failure=failed and incident.alerted_at is not None)
    for control in old["control"]:
        yield from _control(store, control, last_tick)


def _server(old: dict[str, Any]) -> Server:
    boots = {use["file"]: old["boot"] for use in old.get("releases", {}).values() if old.get("boot")}
    return server_of(old | {"load_error": mask(old.get("load_error", ""))}, boots)


def _listings(old: dict[str, list[Any]]) -> dict[str, _CatalogEntry]:
    releases = {id: ids for catalog in old["catalog"] for id, ids in catalog.get("releases", {}).items()}
    uses = [use for server in old["servers"] for use in server.get("releases", {}).items()]
    latest = dict(sorted(uses, key=lambda use: use[1]["last_tick"]))
    return {
        task_id_of(id): _CatalogEntry(use["file"], order, use["last_tick"])
        for release, use in sorted(latest.items(), key=lambda use: use[1]["last_tick"])
        for order, id in enumerate(releases.get(release, ()))
    }


def _task(old: Task, listing: _CatalogEntry | None, file_ticks: dict[str, float]) -> Task:
    key, name = masked_key(old.key, old.name)
    file, retired_at = listing.file if listing else _USUAL_FILE, old.retired_at
    # Format 1 kept a task for as long as any host's record named it, even that of a container that was long gone.
    if listing and not (retired_at or old.hosts or old.own_host) and file_ticks[file] - listing.ticked_at > DAY:
        retired_at = listing.ticked_at
    return replace(
        old,
        key=key,
        name=name,
        summary=mask(old.summary),
        description=mask(old.description),
        named=old.key in (old.name, f"{old.name}@{old.own_host}"),
        dormant="" if old.dormant == old.host_rule else old.dormant,
        schedules=(file,),
        order=listing.order if listing else 0,
        retired_at=retired_at,
    )


def _cursor(task: Task, cursors: list[_FirstCursor], newest: Row | None, last_tick: float) -> Cursor:
    timing, own_id = task.timing, _cursor_id(task)
    old = max(cursors, key=lambda cursor: (cursor.id == own_id, cursor.start))
    begins = max(old.start, old.since, old.pruned_through + 1 if old.pruned_through < last_tick else 0)
    last = timing.last(old.since, begins) if timing.fires else None
    shares_ledger = len(cursors) > 1 or old.crowded_until > old.start
    return Cursor(
        timing=timing,
        since=old.since,
        start=0 if last is None else last + 1,
        due=old.due if old.id == own_id else old.since,
        stretch=old.stretch,
        rows_until=END_OF_TIME if shares_ledger else newest.through + 1 if newest else 0,
    )


def _cursor_id(task: Task) -> str:
    return f"{task.id}-{digest(json.encode(task.timing), 4)}"


def _leftover_rows(
    store: Store, task: Task, cursor: _FirstCursor, alike: list[Task], last_tick: float
) -> Iterator[Row]:
    """The rows that format 1 would have written a few ticks later. A new timing has had its slots in their place."""
    if not (left := cursor.leftover):
        return
    start, stop = max(left.start, cursor.start), min(left.stop, int(last_tick) + 1)
    successors = [each for each in alike if each.retired_at is None and _cursor_id(each) != cursor.id]
    replaced = any(each.timing.first(start, stop) is not None for each in successors)
    later = store.find(Scan(Row, "by_task", task_position(task.id, start), f"{task.id}:{AFTER_ALL}"))
    taken = sorted((row.slot, row.through) for row in later if not row.is_extra and row.slot < stop)
    for edge, through in (*taken, (stop, stop)):
        if (first := left.timing.first(start, edge)) is not None:
            yield Row(
                id=stretch_id(task.id, first, 0),
                task_id=task.id,
                task=task.name,
                key=task.key,
                slot=first,
                through=left.timing.last(first, edge) or first,
                count=left.timing.count(first, edge),
                timing=left.timing,
                status=Status.MISSED,
                owed=task.replay is not None and not successors,
                given_up=task.replay is not None and bool(successors) and not replaced,
                reason=Reason(Cause.RETIMED if successors else Cause.REMOVED),
            )
        start = max(start, through + 1)


def _aliases(tasks: list[Task]) -> Iterator[Alias]:
    """A task whose key held a secret has another key now. Of several that come to share one, the first keeps it."""
    taken = {task.id for task in tasks}
    for task in sorted(tasks, key=lambda task: (task.retired_at is not None, -(task.retired_at or 0), task.order)):
        if task.definition_id not in taken:
            taken.add(task.definition_id)
            yield Alias(id=task.definition_id, ledgers=(Ledger(task.id, task.name),))


def _locks(locks: list[Lock], before: list[Task], tasks: list[Task]) -> Iterator[Lock]:
    ids = {old.lock_id: task.lock_id for old, task in zip(before, tasks, strict=True)}
    return (replace(lock, id=ids.get(lock.id, lock.id), task=mask(lock.task)) for lock in locks)


def _once_keys(periods: list[dict[str, Any]]) -> Iterator[OnceKey]:
    """Where two come to share an id, the one that is complete comes last, and is the one that is kept."""
    for old in sorted(periods, key=lambda period: period.get("completed_at") is not None):
        record, name = convert(old, OnceKey), mask(old["task"])
        is_whole = record.id == once_key_id(record.task, old["key"])  # A long key was stored cut short.
        yield replace(record, task=name, id=once_key_id(name, old["key"]) if is_whole else record.id)


def _control(store: Store, old: dict[str, Any], last_tick: float) -> Iterator[Record]:
    notices: list[Notice] = []
    for news in old.get("news", ()):
        name = news["task"] and mask(news["task"])
        notices.append(Paused(name, news.get("reason", "")) if news["paused"] else Continued(name))
    alarms = []
    for findings in old.get("findings", ()):
        lost = filter(None, (store.get(Row, id) for id in findings["lost"]))
        notices += [Lost(replace(row, status=Status.LOST)) for row in lost]
        notices += [OutageFound(*findings["outage"])] if findings["outage"] else []
        alarms += findings["alarms"]
    for number, (headline, detail, run_id) in enumerate(alarms):
        yield Alert(
            id=f"{sortable(last_tick)}{number:05x}-00000000",
            at=last_tick,
            topic=Topic.FAILURE if run_id else Topic.OUTAGE,
            headline=mask(headline),
            detail=mask(detail),
            task_id=task_id_of(run_id),
            run_id=run_id,
        )
    control = convert(old, Control)
    pauses = {mask(name): replace(pause, task=mask(name)) for name, pause in control.task_pauses.items()}
    yield replace(control, task_pauses=pauses, notices=tuple(notices))
