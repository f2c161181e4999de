"""Reads from the store what a plan needs, makes the plan, and commits it."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from schedtui_engine.base.clock import Clock, start_of_minute
from schedtui_engine.model.alert import Alert, Breach, Incident
from schedtui_engine.model.control import CONTROL, Control
from schedtui_engine.model.fleet import Lease, Lock, Outage, Server
from schedtui_engine.model.ledger import Row, Unsettled, task_id_of
from schedtui_engine.model.notice import Lost, Skipped
from schedtui_engine.model.record import Changes, Record, Write, digest, sortable
from schedtui_engine.model.schedules import Alias, Catalog, KnownSchedule
from schedtui_engine.model.task import host_scope
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.draft import Draft, Pass, Unanswered
from schedtui_engine.planning.plan import Plan, plan
from schedtui_engine.planning.restore import witness_of, witnessed_records
from schedtui_engine.planning.snapshot import ById, ByRange, Intent, Lookup, Purpose, Snapshot
from schedtui_engine.state import process_table, witness
from schedtui_engine.state.scans import upcoming_rows
from schedtui_engine.store.contract import All, Conflict, Get, Query, Reading, Scan, Store, under

_RECENT_SERVERS = 64  # Containers get a new host name at each deploy, so servers can pile up.
_WRITES_PER_COMMIT = 4000


def make_plan(store: Store, deployment: Deployment, intent: Intent, now: float, store_was_away: bool = False) -> Plan:
    snapshot = _read(store, deployment, intent, now)
    while True:
        draft, made = Draft(deployment, snapshot, intent, store_was_away), None
        with suppress(Unanswered):
            made = plan(draft)
        if made and not draft.unanswered:
            return made
        lookups = Lookups(draft.unanswered)
        found = lookups.answers(store.read(*lookups.queries))
        if made and not any(found.values()):
            return made
        snapshot = replace(snapshot, found=snapshot.found | found)


def commit(store: Store, made: Plan) -> Plan:
    """Returns as much of the plan as was committed. Raises `Conflict` if that is nothing.

    Tasks do not depend on each other, so a large plan takes several commits. After `StoreUnavailable`, call it again.
    """
    if not made.unsent:
        made.unsent.extend(_divided(made))
    while made.unsent:
        try:
            store.commit(made.unsent[0])
        except Conflict:
            if sum(map(len, made.unsent)) == len(made.changes):
                raise
            return _without(made, {_task_of(write) for changes in made.unsent for write in changes})
        del made.unsent[0]
    return made


def commit_plan(
    store: Store,
    deployment: Deployment,
    intent: Intent,
    clock: Clock,
    before_claiming: Callable[[], None] = lambda: None,
) -> Plan:
    """Plans and commits until nothing is left, and returns all of it as one plan."""
    done: Plan | None = None
    while done is None or done.more:
        made = make_plan(store, deployment, intent, clock.now())
        if made.lines:
            before_claiming()
        with suppress(Conflict):
            made = commit(store, made)
            done = _joined(done, made) if done else made
    return done


class Lookups:
    """Turns a plan's lookups into few queries, and their answers back."""

    def __init__(self, lookups: Iterable[Lookup]) -> None:
        self._lookups = list(dict.fromkeys(lookups))
        ids: dict[type[Record], list[str]] = defaultdict(list)
        self._ranges: dict[ByRange, Query[Any]] = {}
        for each in self._lookups:
            if isinstance(each, ById):
                ids[each.kind].append(each.id)
            else:
                self._ranges[each] = Scan(*each) if each.index_name else All(each.kind)
        self._gets = [Get(kind, of_kind) for kind, of_kind in ids.items()]
        self.queries: list[Query[Any]] = [*self._gets, *self._ranges.values()]

    def answers(self, reading: Reading) -> dict[Lookup, list[Any]]:
        found: dict[Lookup, list[Any]] = {each: [] for each in self._lookups}
        found |= {ById(query.kind, record.id): [record] for query in self._gets for record in reading[query]}
        found |= {each: reading[query] for each, query in self._ranges.items()}
        return found


def _read(store: Store, deployment: Deployment, intent: Intent, now: float) -> Snapshot:
    settings, host = deployment.settings, deployment.settings.host
    # Read the witness first. Otherwise it could be newer than the state, which would look like a restore.
    known = witness.recall(settings)
    witnessed = Lookups(witnessed_records(known))
    control, own = Get(Control, (CONTROL,)), Get(Server, (digest(host),))
    servers = Scan(Server, "by_tick", reverse=True, limit=_RECENT_SERVERS)
    # Tasks that came from the store are those of every host.
    hosts = {"", host, *(() if deployment.publishes else (task.own_host for task in deployment.tasks.values()))}
    scopes = [f"{host_scope(each)}:" for each in sorted(hosts)]
    soon = sortable(start_of_minute(now) + 60)  # Timelines due later in this minute tell a runner when to wake.
    timelines = [Scan(Timeline, "by_due", scope, scope + soon) for scope in scopes]
    publishing = deployment.publishes and intent.purpose in (Purpose.TICK, Purpose.PUBLISH, Purpose.FORGET)
    catalogs = [under(Catalog, "by_host", scope) for scope in scopes if publishing]
    schedules = All(KnownSchedule) if publishing else Get(KnownSchedule, (digest(deployment.name),))
    leases, locks, aliases = All(Lease), All(Lock), All(Alias)
    open = under(Row, "unsettled", Unsettled.OPEN.prefix())
    parked = under(Row, "unsettled", Unsettled.PARKED.prefix(), limit=1)
    to_wake = Scan(Row, "by_wake", stop=sortable(now + 1))
    next_to_wake = Scan(Row, "by_wake", sortable(now + 1), limit=1)
    upcoming = upcoming_rows(limit=1)
    rows = open, parked, to_wake, next_to_wake, upcoming
    incidents, breaches, alerts = All(Incident), All(Breach), Scan(Alert, "by_time", limit=1)
    outage = Scan(Outage, "by_start", stop=sortable(now + 1), reverse=True, limit=1)
    small: list[Query[Any]] = [control, own, servers, leases, locks, aliases, incidents, breaches, alerts, outage]
    reading = store.read(*small, *rows, *witnessed.queries, schedules, *catalogs, *timelines)

    deployment.link(reading[aliases])
    server = reading.one(own) or Server(id=digest(host), host=host)
    switches = reading.one(control) or Control()
    return Snapshot(
        now=now,
        store_now=reading.now,
        shared=store.shared,
        identity=reading.identity,
        witness=witness_of(switches, known),
        boot=process_table.boot_of_this_container(),
        uid=os.geteuid(),
        control=switches,
        server=server,
        servers=reading[servers],
        schedules=reading[schedules],
        catalogs=[catalog for scan in catalogs for catalog in reading[scan]],
        due=[timeline for scan in timelines for timeline in reading[scan]],
        open=reading[open],
        has_parked=bool(reading[parked]),
        to_wake=reading[to_wake],
        next_to_wake=reading.one(next_to_wake),
        next_upcoming=reading.one(upcoming),
        leases=reading[leases],
        processes={lease.id: process_table.still_runs(lease, host, store.shared) for lease in reading[leases]},
        locks=reading[locks],
        incidents=reading[incidents],
        breaches=reading[breaches],
        alerts_wait=bool(reading[alerts]),
        last_outage=reading.one(outage),
        found=witnessed.answers(reading),
    )


def _task_of(write: Write) -> str:
    """The task that a write belongs to, or nothing if it concerns the whole state."""
    if isinstance(write.record, Alert):
        return write.record.task_id
    return task_id_of(write.id) if write.kind in (Row, Timeline, Incident, Breach) else ""


def _divided(made: Plan) -> list[Changes]:
    """Rows are written in the order in which they will run, so that those of one later commit share few pages."""
    by_task: dict[str, list[Write]] = {"": [], **{row.task_id: [] for line in made.lines for row in line}}
    for write in made.changes:
        task_id = _task_of(write)
        by_task.setdefault("" if task_id in made.indivisible else task_id, []).append(write)
    batches: list[list[Write]] = [[]]
    for writes in by_task.values():
        if len(batches[-1]) >= _WRITES_PER_COMMIT:
            batches.append([])
        batches[-1] += writes
    return [made.changes.part(writes) for writes in batches]


def _without(made: Plan, task_ids: set[str]) -> Plan:
    def kept(rows: list[Row]) -> list[Row]:
        return [row for row in rows if row.task_id not in task_ids]

    return replace(
        made,
        lines=[line for line in map(kept, made.lines) if line],
        catch_up=Pass(kept(made.catch_up.replays), kept(made.catch_up.deferred), made.catch_up.remaining),
        notices=[each for each in made.notices if not isinstance(each, Lost | Skipped) or kept([each.row])],
        alerts=[alert for alert in made.alerts if alert.task_id not in task_ids],
        more=True,
    )


def _joined(first: Plan, second: Plan) -> Plan:
    replays, deferred = first.catch_up.replays, first.catch_up.deferred
    return replace(
        second,
        lines=first.lines + second.lines,
        catch_up=Pass(
            replays + second.catch_up.replays, deferred + second.catch_up.deferred, second.catch_up.remaining
        ),
        outage=first.outage or second.outage,
        notices=first.notices + second.notices,
        alerts=first.alerts + second.alerts,
        prune_as_of=first.prune_as_of or second.prune_as_of,
    )
