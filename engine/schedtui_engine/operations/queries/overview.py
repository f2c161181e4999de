"""The present state of everything, from one read. `status`, `list` and the console's header all start here."""

from collections import defaultdict
from enum import StrEnum
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.config.settings import Settings
from schedtui_engine.model.control import CONTROL, Control
from schedtui_engine.model.cursor import CATALOG, Catalog, task_id_of
from schedtui_engine.model.fleet import TICKS_OVERDUE_AFTER, Lease, Lock, Outage, Server, is_alive
from schedtui_engine.model.ledger import LOCKED_OUT_AFTER, Incident, Row, Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.planning.presence import is_silent
from schedtui_engine.state import process_table
from schedtui_engine.state.scans import open_rows
from schedtui_engine.store.contract import All, Get, Scan, under

GIVEN_UP_SHOWN = 1000
_SERVERS_SHOWN = 200
_OUTAGES_SHOWN = 20


class TaskState(StrEnum):
    """The one thing to know about a task. The first that applies."""

    RETIRED = "retired"
    DORMANT = "dormant"
    RUNNING = "running"
    PAUSED = "paused"
    FAILING = "failing"
    OWED = "owed"
    WAITING = "waiting"
    NEVER = "never"
    OK = "ok"


class Overview(Struct, frozen=True, kw_only=True, dict=True):
    now: float
    store_now: float
    settings: Settings  # With the environment and rules of the server that ticked last.
    catalog: Catalog
    published: list[Task]
    tasks: list[Task]  # In definition order, then the retired ones.
    retired: frozenset[str]
    control: Control
    servers: list[Server]  # The latest tick first.
    open: list[Row]
    given_up: list[Row]
    incidents: dict[str, Incident]
    live_leases: dict[str, Lease]
    locks: list[Lock]
    outages: list[Outage]  # The latest few, newest first.

    @cached_property
    def by_id(self) -> dict[str, Task]:
        return {task.id: task for task in self.tasks}

    @cached_property
    def _unsettled(self) -> dict[str, list[Row]]:
        rows = defaultdict(list)
        for row in self.open + self.given_up:
            rows[row.task_id].append(row)
        return rows

    @property
    def last_tick(self) -> float | None:
        return self.servers[0].last_tick if self.servers else None

    @property
    def ticking(self) -> list[Server]:
        recent = (server for server in self.servers if self.now - (server.last_tick or 0) < TICKS_OVERDUE_AFTER)
        return [server for server in recent if not server.stopped]

    @property
    def paused(self) -> bool:
        return self.control.pause is not None and self.control.pause.lasts(self.now)

    @property
    def running(self) -> list[Row]:
        return [row for row in self.open if row.status is Status.RUNNING]

    def unsettled(self, task_id: str) -> list[Row]:
        """The task's rows that are owed, running or given up."""
        return self._unsettled.get(task_id, [])

    def owed(self, task_id: str | None = None) -> int:
        return sum(row.count for row in (self.unsettled(task_id) if task_id else self.open) if row.owed)

    def holder_alive(self, lock: Lock) -> bool:
        return lock.owner in self.live_leases

    def next_runs(self, task: Task, count: int = 1) -> list[int]:
        return [] if task.dormant or task.id in self.retired else task.timing.upcoming(self.now, count)

    def state_of(self, task: Task) -> TaskState:
        rows, incident = self.unsettled(task.id), self.incidents.get(task.id)
        if task.id in self.retired:
            return TaskState.RETIRED
        if task.dormant:
            return TaskState.DORMANT
        if any(row.status is Status.RUNNING for row in rows):
            return TaskState.RUNNING
        if self.control.hold_on(task, self.now):
            return TaskState.PAUSED
        if (incident and (incident.status or incident.locked_out >= LOCKED_OUT_AFTER)) or any(e.given_up for e in rows):
            return TaskState.FAILING
        if rows:
            return TaskState.WAITING if all(row.status is Status.WAITING for row in rows) else TaskState.OWED
        return TaskState.OK if task.at_boot or task.timing.fires else TaskState.NEVER


def overview(operator: Operator, previous: Overview | None = None) -> Overview:
    """With `previous`, the tasks are read again only if the catalog has changed."""
    control, catalog, tasks = Get(Control, (CONTROL,)), Get(Catalog, (CATALOG,)), All(Task)
    servers = Scan(Server, "by_tick", reverse=True, limit=_SERVERS_SHOWN)
    open, given_up = open_rows(), under(Row, "unsettled", "given_up:", limit=GIVEN_UP_SHOWN)
    incidents, leases, locks = All(Incident), All(Lease), All(Lock)
    outages = Scan(Outage, "by_start", reverse=True, limit=_OUTAGES_SHOWN)
    store, host = operator.store, operator.settings.host
    reading = store.read(
        control, catalog, servers, open, given_up, incidents, leases, locks, outages, *(() if previous else (tasks,))
    )
    found, switches = reading.one(catalog) or Catalog(), reading.one(control) or Control()
    if previous is None:
        published = reading[tasks]
    else:
        published = previous.published if previous.catalog.stamp == found.stamp else store.find(tasks)
    hosts = sorted(reading[servers], key=lambda server: -(server.last_tick or 0))
    settings = _settings_in_force(operator, switches, hosts)
    ordered, retired = _arrange(operator, found, published, hosts, settings)
    return Overview(
        now=operator.clock.now(),
        store_now=reading.now,
        settings=settings,
        catalog=found,
        published=published,
        tasks=ordered,
        retired=retired,
        control=switches,
        servers=hosts,
        open=reading[open],
        given_up=reading[given_up],
        incidents={incident.id: incident for incident in reading[incidents]},
        live_leases={
            lease.id: lease
            for lease in reading[leases]
            if is_alive(lease, process_table.still_runs(lease, host, store.shared), reading.now, store.shared)
        },
        locks=sorted((lock for lock in reading[locks] if lock.expires_at > reading.now), key=lambda lock: lock.task),
        outages=reading[outages],
    )


def before_any_tick(tasks: tuple[Task, ...], settings: Settings, now: float) -> Overview:
    """What there is to show of a schedule that has no state yet."""
    return Overview(
        now=now,
        store_now=now,
        settings=settings,
        catalog=Catalog(),
        published=[],
        tasks=list(tasks),
        retired=frozenset(),
        control=Control(),
        servers=[],
        open=[],
        given_up=[],
        incidents={},
        live_leases={},
        locks=[],
        outages=[],
    )


def _settings_in_force(operator: Operator, control: Control, servers: list[Server]) -> Settings:
    if operator.release:
        return operator.settings
    rules = next((server.rules for server in servers if server.rules), {})
    known = {name: rules.get(name, value) for name, value in operator.settings.rules.items()}
    return replace(operator.settings, environment=control.environment or operator.settings.environment, **known)


def _arrange(
    operator: Operator, catalog: Catalog, published: list[Task], servers: list[Server], settings: Settings
) -> tuple[list[Task], frozenset[str]]:
    """Every task in order, and those that no live server defines."""
    known = {task.id: task for task in published}
    live = {task.id: task for task in operator.release.tasks} if operator.release else {}
    used = {id for server in servers for id in server.releases}
    last_tick = (servers[0].last_tick or 0) if servers else 0
    for server in servers:
        if operator.release and server.host == settings.host:
            continue
        gone = is_silent(replace(server, stopped=False), last_tick, settings.outage_after)
        # One tick of another release may only be its turn. After two, this one has been replaced.
        for id in (id for id, use in reversed(server.releases.items()) if use.passed_over < 2):
            for task in map(known.get, map(task_id_of, catalog.releases.get(id, ()))):
                if task and (not gone or task.hosts or task.own_host):
                    mine = live.setdefault(task.id, task)
                    live[task.id] = task if mine.dormant else mine
    for id in catalog.releases.keys() - used:  # Published by a command, and not ticked yet.
        for task in map(known.get, map(task_id_of, catalog.releases[id])):
            if task:
                live.setdefault(task.id, task)
    retired = sorted((task for task in published if task.id not in live), key=lambda task: task.name)
    return [*live.values(), *retired], frozenset(task.id for task in retired)
