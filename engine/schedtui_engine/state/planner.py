"""Reads from the store what a plan needs, and makes the plan."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from schedtui_engine.base.clock import Clock, start_of_minute
from schedtui_engine.model.control import CONTROL, Control
from schedtui_engine.model.cursor import CATALOG, Catalog, Cursor
from schedtui_engine.model.fleet import Lease, Lock, Outage, Server
from schedtui_engine.model.ledger import Incident, Row
from schedtui_engine.model.record import digest, sortable
from schedtui_engine.model.task import Task
from schedtui_engine.planning import rewind
from schedtui_engine.planning.plan import Plan, needs_inventory, plan
from schedtui_engine.planning.snapshot import Deployment, Future, Intent, Inventory, SlotRange, Snapshot
from schedtui_engine.state import process_table
from schedtui_engine.state.scans import open_rows, rows_ending_in
from schedtui_engine.store.contract import All, Conflict, Get, Query, Scan, Store
from schedtui_engine.timing.slots import END_OF_TIME

_RECENT_SERVERS = 64  # Containers get a new host name at each deploy, so servers can pile up.


def _rows_touching(span: SlotRange) -> tuple[Scan[Row], Scan[Row]]:
    """Those that end in `span`, and the next few, among which a stretch may reach back into it."""
    return rows_ending_in(span), rows_ending_in(SlotRange(span.task_id, span.last + 1, END_OF_TIME - 1), limit=200)


def make_plan(store: Store, deployment: Deployment, intent: Intent, now: float, store_was_away: bool = False) -> Plan:
    snapshot = _read(store, deployment, now, whole=False)
    if needs_inventory(deployment, snapshot, intent):
        snapshot = _read(store, deployment, now, whole=True)
    while True:
        made = plan(deployment, snapshot, intent, store_was_away)
        if not made.assumed_rows and not made.assumed_spans:
            return made
        by_id = Get(Row, made.assumed_rows)
        by_span = {span: _rows_touching(span) for span in made.assumed_spans}
        reading = store.read(by_id, *(scan for scans in by_span.values() for scan in scans))
        rows = dict.fromkeys(made.assumed_rows) | {row.id: row for row in reading[by_id]}
        spans = {span: reading[within] + reading[beyond] for span, (within, beyond) in by_span.items()}
        if not reading[by_id] and not any(spans.values()):
            return made
        snapshot = replace(snapshot, rows=snapshot.rows | rows, spans=snapshot.spans | spans)


def commit_plan(
    store: Store,
    deployment: Deployment,
    intent: Intent,
    clock: Clock,
    before_claiming: Callable[[], None] = lambda: None,
) -> Plan:
    while True:
        made = make_plan(store, deployment, intent, clock.now())
        if made.lines:
            before_claiming()
        with suppress(Conflict):
            store.commit(made.changes)
            return made


def _read(store: Store, deployment: Deployment, now: float, whole: bool) -> Snapshot:
    host = deployment.settings.host
    control, own = Get(Control, (CONTROL,)), Get(Server, (digest(host),))
    servers = Scan(Server, "by_tick", reverse=True, limit=None if whole else _RECENT_SERVERS)
    # Cursors due later in this minute tell a runner when to wake.
    soon = start_of_minute(now) + 60
    cursors: Query[Cursor] = All(Cursor) if whole else Scan(Cursor, "by_due", stop=sortable(soon))
    open, leases, locks, incidents = open_rows(), All(Lease), All(Lock), All(Incident)
    outage = Scan(Outage, "by_start", reverse=True, limit=1)
    catalog, tasks = Get(Catalog, (CATALOG,)), All(Task)
    reading = store.read(
        control, own, servers, cursors, open, leases, locks, incidents, outage, *((catalog, tasks) if whole else ())
    )
    snapshot = Snapshot(
        now=now,
        store_now=reading.now,
        shared=store.shared,
        boot=process_table.boot_id(),
        uid=os.geteuid(),
        control=reading.one(control) or Control(),
        server=reading.one(own) or Server(id=digest(host), host=host),
        servers=reading[servers],
        due=[cursor for cursor in reading[cursors] if cursor.due is not None and cursor.due < soon],
        open=reading[open],
        leases=reading[leases],
        processes={lease.id: process_table.still_runs(lease, host, store.shared) for lease in reading[leases]},
        locks=reading[locks],
        incidents=reading[incidents],
        last_outage=reading.one(outage),
    )
    if not whole:
        return snapshot
    others = {use.file for use in snapshot.server.releases.values()} - {deployment.file}
    neighbours = {file for file in others if Path(deployment.settings.schedule).with_name(file).exists()}
    inventory = Inventory(
        reading.one(catalog) or Catalog(), reading[tasks], reading[cursors], reading[servers], neighbours
    )
    return replace(snapshot, inventory=inventory, future=_future(store, now) if rewind.is_needed(snapshot) else None)


def _future(store: Store, now: float) -> Future:
    rows, outages = Scan(Row, "by_slot", sortable(start_of_minute(now))), Scan(Outage, "by_start")
    reading = store.read(rows, outages)
    return Future(reading[rows], reading[outages])
