"""Converts a state of format 2. A field that was added since gets its default, and every index is built anew."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from msgspec import Struct, convert, json
from msgspec.structs import replace

from schedtui_engine.model.alert import Alert, Breach, Incident
from schedtui_engine.model.control import Audit, Control
from schedtui_engine.model.fleet import Lease, Lock, Outage, ServedSchedule, Server
from schedtui_engine.model.ledger import OnceKey, Row, Status
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Record, digest
from schedtui_engine.model.schedules import Alias, Catalog, KnownSchedule, catalog_id
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.store.contract import Store
from schedtui_engine.store.migrations.migration import Document, Migration, PagedTable, Stored
from schedtui_engine.timing.slots import END_OF_TIME, Timing

_UNCHANGED: tuple[type[Record], ...] = (Lease, Lock, Outage, Incident, Alert, Alias, Breach)
_JSON_COLUMNS = ("timing", "reason", "params", "secret_params", "uses", "after", "earlier_attempts")
_ATTEMPT_COLUMNS = (
    "host", "started_at", "finished_at", "exit_code", "error", "summary", "output_size", "cpu_seconds", "peak_memory",
)  # fmt: skip


class Cursor(Struct):
    """How far the ticks had come with a task, under its present timing."""

    timing: Timing | None = None  # None once its removal was final.
    since: int = 0
    start: int = 0  # Just after the last recorded slot.
    due: int | None = None
    stretch: str = ""
    rows_until: int = 0
    skip_until: int = 0
    skip_reason: Reason | None = None
    deadline_from: int = 0
    deadline_at: int = 0
    gone_at: int = 0  # When its removal was to become final.


class PastTiming(Struct):
    timing: Timing
    since: int
    until: int
    host: str = ""
    made_up: int = 0  # This and `skip_until` concern the timing that followed.
    skip_until: int = 0


def convert_row(stored: Stored, _: Store) -> Row:
    old = _from_columns(stored) if isinstance(stored, dict) else json.decode(stored)
    return convert(_row(old), Row, strict=False)  # SQLite and MySQL give 0 and 1 for booleans.


def _from_columns(row: Document) -> Document:
    for name in _JSON_COLUMNS:
        if not row[name]:
            del row[name]
        elif isinstance(row[name], str):  # PostgreSQL's driver has decoded it already.
            row[name] = json.decode(row[name])
    if isinstance(row["id"], bytes):
        row["id"] = row["id"].decode()
    last = (
        [{name: row[name] for name in _ATTEMPT_COLUMNS} | {"status": row["attempt_status"]}] if row["attempts"] else []
    )
    row["attempts"] = row.get("earlier_attempts", []) + last
    return row


def _row(old: Document) -> Document:
    if old["status"] == Status.CANCELLED:
        old.pop("secret_params", None)
    if old.get("reason", {}).get("cause") == Cause.RELEASED:
        old["released"] = True
    return _renamed(old, source="trigger")


def convert_audit(stored: Any, _: Store) -> Audit:
    return json.decode(stored, type=Audit)


def convert_key(stored: Any, store: Store) -> OnceKey:
    """A key that a restore held counted as done once an operator had resolved its run."""
    old, key = json.decode(stored), json.decode(stored, type=OnceKey)
    held = store.get(Row, old["held_run"]) if old.get("held_run") and key.completed_at is None else None
    return replace(key, completed_at=held.slot) if held and held.status is Status.RESOLVED else key


def convert_rest(tables: Mapping[str, Sequence[Any]], _: Store) -> Iterator[Record]:
    old = {name: list(map(json.decode, bodies)) for name, bodies in tables.items()}
    for kind in _UNCHANGED:
        yield from (convert(each, kind) for each in old[kind.TABLE])
    ticks: dict[str, float] = defaultdict(float)  # By file.
    for server in old["servers"]:
        files = server.get("files", {})
        yield server_of(server, boots={file: e["boot"] for file, e in files.items() if e.get("boot")})
        ticks |= {file: max(ticks[file], each["at"]) for file, each in files.items()}
    cursors, tasks = {each["id"]: convert(each, Cursor) for each in old["cursors"]}, []
    for each in old["tasks"]:
        task = convert(_renamed(each, source="dynamic_source") | {"schedules": [each.get("file", "")]}, Task)
        tasks.append(task)
        past = convert(each.get("timings", []), list[PastTiming])
        if timeline := timeline_of(task, cursors.get(task.id, Cursor()), past, each.get("timing_since", 0)):
            yield timeline
    yield from tasks
    yield from schedules_of(tasks, ticks)
    yield from (_control(each, max(ticks.values(), default=0)) for each in old["control"])


def timeline_of(task: Task, cursor: Cursor, past: list[PastTiming], timing_since: int = 0) -> Timeline | None:
    """Time that the task was away and came back from has no rows, and stays a period without a timing."""
    if cursor.timing and not (cursor.gone_at and past):
        since = min(timing_since or cursor.since, cursor.since)
        past = [*past, PastTiming(cursor.timing, since, int(task.retired_at or cursor.gone_at or END_OF_TIME))]
    if not past:
        return None
    timeline = Timeline(id=task.id, host=task.own_host)
    for before, each in zip([None, *past], past, strict=False):
        # A timing began at the start of a minute in which the one before may have had a slot.
        start = max(each.since, (timeline.last(each.since + 60, each.since, skipped=True) or 0) + 1)
        timeline = timeline.with_period(start, END_OF_TIME if each is past[-1] else each.until + 1, each.timing)
        if before and before.skip_until:
            skip = Reason(Cause.PERIOD_DONE, note="period", at=timeline.last(start) or 0)
            timeline = timeline.with_period(start, min(before.skip_until, each.until + 1), each.timing, skip)
        if before and before.made_up:
            timeline = timeline.with_period(before.made_up, before.made_up + 1, each.timing)
    latest, begins = past[-1], max(cursor.start, cursor.since)
    if cursor.timing and cursor.skip_reason and cursor.skip_reason.cause is Cause.PERIOD_DONE:
        timeline = timeline.with_period(begins, cursor.skip_until, cursor.timing, cursor.skip_reason)
    if cursor.gone_at or not cursor.timing:
        note = task.dynamic_source or task.dormant
        cause = Cause.LEFT_OUT if note or task.merged_into else Cause.AWAY
        timeline = replace(timeline, away=Reason(cause, note=note, host=latest.host, at=latest.until))
        begins = max(begins, latest.until + 1)
    deadlines_from = (cursor.deadline_from if cursor.deadline_at else begins) if task.done_by else 0
    fields = {"due": cursor.due, "stretch": cursor.stretch, "rows_until": cursor.rows_until}
    return replace(timeline.recorded_to(begins), retires_at=cursor.gone_at, deadlines_from=deadlines_from, **fields)


def server_of(old: Document, boots: dict[str, str]) -> Server:
    """Earlier formats kept one schedule for each server, and apart from that, one file that did not load."""
    server, path, schedules = convert(old, Server), old.get("schedule_path", ""), {}
    if path:
        schedules[PurePath(path).name] = ServedSchedule(
            path=path,
            digest=old.get("schedule_digest", ""),
            last_tick=server.last_tick,
            heard_at=server.last_tick or 0,
            source_errors=old.get("source_errors", {}),
        )
    if error := old.get("load_error"):
        name, at = old.get("load_failure") or (PurePath(path).name, server.last_tick or 0)
        schedules[name] = replace(schedules.get(name) or ServedSchedule(), heard_at=at, load_error=error)
    return replace(server, boots=boots, schedules=schedules)


def schedules_of(tasks: list[Task], ticks: Mapping[str, float]) -> Iterator[Record]:
    """Each file is a schedule of that name. Empty digests match no release, so its next tick publishes every task."""
    parts = defaultdict(list)
    for task in (task for task in tasks if task.retired_at is None):
        parts[task.schedules[0], task.dynamic_source, task.own_host].append(task.bucket)
    for (name, source, host), buckets in parts.items():
        id, digests = catalog_id(name, source, host), dict.fromkeys(buckets, "")
        yield Catalog(id=id, schedule=name, dynamic_source=source, host=host, buckets=digests, size=len(buckets))
        if name in ticks:
            yield KnownSchedule(id=digest(name), name=name, last_tick=ticks[name])


def _control(old: Document, last_tick: float) -> Control:
    for notice in (each for each in old.get("notices", ()) if "row" in each):
        _row(notice["row"])
    if lost := old.get("lost_keys"):  # It outlasted the record of the restore itself.
        until = min(lost["until"], int(last_tick) + 1)
        restore = old.get("restore") or {"noticed_at": until, "backup_at": None, "until": until, "evidence": ""}
        doubt = {
            "new_tasks_from": lost.get("new_tasks_from", 0),
            "task_doubt_ends": dict.fromkeys(lost.get("released", ()), 0),
        }
        old["restore"] = restore | doubt | {"settled": not old.get("restore")}
    return convert(_renamed(old, forgotten="deletion_count"), Control)


def _renamed(document: Document, **names: str) -> Document:
    for old, new in names.items():
        if old in document:
            document[new] = document.pop(old)
    return document


MIGRATION = Migration(
    version=2,
    stamp_column="version",
    body_column="data",
    key_start="2:",
    tables={
        "ledger": ("by_slot", "by_task", "by_status", "unsettled"),
        "output": ("in_order",),
        "audit": ("by_time",),
        "alerts": ("by_time",),
        "periods": ("by_id",),
        "outages": ("by_start",),
        "cursors": ("by_due",),
        "servers": ("by_tick",),
        "tasks": ("by_name", "by_source", "by_revision"),
        "catalog": ("by_host",),
        **dict.fromkeys(("leases", "locks", "control", "incidents", "activity", "aliases", "breaches"), ()),
    },
    kept=("output",),
    paged=(
        PagedTable("ledger", "by_slot", convert_row, has_columns=True),
        PagedTable("audit", "by_time", convert_audit),
        PagedTable("periods", "by_id", convert_key),
    ),
    convert_rest=convert_rest,
)
