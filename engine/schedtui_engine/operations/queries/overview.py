"""The present state of everything, from one read. `status`, `list` and the console's header all start here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cached_property
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.config.settings import Settings
from schedtui_engine.model.alert import LOCKED_OUT_AFTER, Ack, Alert, Breach, Incident
from schedtui_engine.model.control import CONTROL, Control, Pause
from schedtui_engine.model.fleet import TICKS_OVERDUE_AFTER, Activity, Lease, Lock, Outage, Server, Usage
from schedtui_engine.model.ledger import Row, Status, task_id_of
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.schedules import Alias, Catalog, KnownSchedule
from schedtui_engine.model.task import Task, revision_position
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.tasks import TaskList
from schedtui_engine.planning import restore
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.state import process_table, witness
from schedtui_engine.state.plans import Lookups
from schedtui_engine.state.scans import given_up_rows, open_rows, upcoming_rows
from schedtui_engine.store.contract import All, Get, Query, Scan, under

GIVEN_UP_SHOWN = 1000
_SERVERS_SHOWN = 200
_OUTAGES_SHOWN = 20
_ALERTS_SHOWN = 200


class TaskState(StrEnum):
    """A task's state in one word. If several apply, it is the first."""

    RETIRED = "retired"
    DORMANT = "dormant"
    INVALID = "invalid"
    RUNNING = "running"
    PAUSED = "paused"
    FAILING = "failing"
    OWED = "owed"
    WAITING = "waiting"
    BY_HAND = "by_hand"
    NEVER = "never"
    FINISHED = "finished"
    OK = "ok"


class ServerState(StrEnum):
    TICKING = "ticking"
    STOPPED = "stopped"
    SILENT = "silent"


class HolderState(StrEnum):
    ALIVE = "alive"
    SILENT = "silent"  # It has missed a renewal of its lease, so it may be dead.
    GONE = "gone"


class Overview(Struct, frozen=True, kw_only=True, dict=True):
    now: float
    store_now: float
    settings: Settings  # With the environment and rules of the server that ticked last.
    task_list: TaskList
    zone: str = "UTC"  # In which times are shown and read, unless the answer is about one task.
    version: tuple[object, ...] = ()  # What `task_list` was made from.
    source_sizes: dict[str, int] = {}  # How many tasks each dynamic source has, if they were left out.
    control: Control = Control()
    has_upcoming: bool = False  # Whether any task has a run for later.
    unnoticed_restore: str = ""  # What shows a restore that no plan has recorded yet.
    servers: list[Server] = []  # The latest tick first.
    schedules: list[KnownSchedule] = []  # By name.
    open: list[Row] = []
    given_up: list[Row] = []
    incidents: dict[str, Incident] = {}
    breaches: list[Breach] = []
    live_leases: dict[str, Lease] = {}
    activity: dict[str, Activity] = {}  # By live lease.
    locks: list[Lock] = []
    outages: list[Outage] = []  # The latest few, newest first.
    alerts: list[Alert] = []  # The oldest of those that have yet to be delivered.

    @property
    def tasks(self) -> list[Task]:
        """In definition order, then the retired ones. Those of a replaced host are left out."""
        return self.task_list.shown

    @property
    def by_id(self) -> dict[str, Task]:
        return self.task_list.by_id

    @property
    def retired(self) -> frozenset[str]:
        return self.task_list.retired

    @property
    def task_count(self) -> int:
        return self.task_list.count + sum(self.source_sizes.values())

    @property
    def task_pauses(self) -> dict[str, Pause]:
        """By name. A removed task is left out. Its pause is kept, in case a rollback brings it back."""
        pauses = {name: pause for name, pause in self.control.task_pauses.items() if pause.lasts(self.now)}
        live = {task.lineage: task.name for task in self.tasks if task.id not in self.retired} if pauses else {}
        return {
            live.get(key) or each.task or key: each for key, each in pauses.items() if key in live or self.source_sizes
        }

    @property
    def paused_tasks(self) -> list[str]:
        return list(self.task_pauses)

    def label_of(self, row: Row) -> str:
        """The present label of its task. The row keeps the name that it was made under."""
        return self.by_id[row.task_id].label if row.task_id in self.by_id else row.task

    def labels_of(self, rows: Iterable[Row]) -> list[str]:
        return list(dict.fromkeys(map(self.label_of, rows)))

    def host_of(self, row: Row) -> str:
        """Where it last ran, or else the one machine that it belongs to."""
        return row.last.host if row.last else self.by_id[row.task_id].own_host if row.task_id in self.by_id else ""

    def ack_of(self, task_id: str) -> Ack | None:
        return self.incidents[task_id].ack_at(self.now) if task_id in self.incidents else None

    @cached_property
    def _unsettled(self) -> dict[str, list[Row]]:
        rows = defaultdict(list)
        for row in self.open + self.given_up:
            task = self.by_id.get(row.task_id)
            rows[(task and task.merged_into) or row.task_id].append(row)
        return rows

    @property
    def last_tick(self) -> float | None:
        return self.servers[0].last_tick if self.servers else None

    @property
    def ticking(self) -> list[Server]:
        return [server for server in self.servers if self.state_of_server(server) is ServerState.TICKING]

    @property
    def paused(self) -> bool:
        return self.control.pause is not None and self.control.pause.lasts(self.now)

    @property
    def running(self) -> list[Row]:
        return [row for row in self.open if row.status is Status.RUNNING]

    def zone_of(self, tasks: Sequence[Task]) -> str:
        """For an answer about one task, which may have several timings or hosts. With none, the schedule's."""
        zones = {task.timing.zone for task in tasks}
        return zones.pop() if len(zones) == 1 else self.zone

    def unsettled(self, task_id: str) -> list[Row]:
        """The task's rows that are owed, running or given up."""
        return self._unsettled.get(task_id, [])

    def owed(self, task_id: str | None = None) -> int:
        return sum(row.count for row in (self.unsettled(task_id) if task_id else self.open) if row.owed)

    def waits_for(self, row: Row) -> Reason | None:
        """Why an owed row has not started. Its `run_id` names the run in the way, if there is one."""
        if not row.owner:
            return self._with_holder(row, row.reason) if row.owed and row.reason else None
        return self.activity[row.owner].waiting.get(row.id) if row.owner in self.activity else None

    def _with_holder(self, row: Row, reason: Reason) -> Reason:
        if reason.cause is Cause.RESOURCE and (holder := self._holders.get(reason.note)):
            return replace(reason, task=holder.task, run_id=holder.id)
        if reason.cause is Cause.LOCK and not reason.run_id:
            return next((lock.as_reason() for lock in self.locks if task_id_of(lock.run_id) == row.task_id), reason)
        return reason

    @cached_property
    def _holders(self) -> dict[str, Row]:
        """For each resource that is in use, a run that holds it."""
        return {name: row for row in reversed(self.open) if row.owner and not row.follows for name in row.uses}

    @cached_property
    def waiting_on(self) -> dict[str, list[Row]]:
        """By the id of a run, the rows that wait for it."""
        found = defaultdict(list)
        for row in self.open:
            if (reason := self.waits_for(row)) and reason.run_id:
                found[reason.run_id].append(row)
        return dict(found)

    def usage_of(self, row: Row) -> Usage | None:
        return self.activity[row.owner].running.get(row.id) if row.owner in self.activity else None

    def holder_alive(self, lock: Lock) -> bool:
        return lock.owner in self.live_leases

    def holder_state(self, holder: Lock | Row) -> HolderState:
        lease = self.live_leases.get(holder.owner)
        if lease is None:
            return HolderState.GONE
        # A lease is renewed after each quarter of its length.
        renewed = lease.expires_at - self.store_now > self.settings.lease_seconds / 2
        return HolderState.ALIVE if renewed else HolderState.SILENT

    def state_of_server(self, server: Server) -> ServerState:
        if server.stopped:
            return ServerState.STOPPED
        return ServerState.TICKING if self.now - (server.last_tick or 0) < TICKS_OVERDUE_AFTER else ServerState.SILENT

    def is_ticked(self, task: Task) -> bool:
        """Whether a server that could run the task is ticking."""
        if task.schedules and self._silent_schedules.issuperset(task.schedules):
            return False
        return any(map(task.runs_on, self._ticking_hosts))

    @cached_property
    def _ticking_hosts(self) -> list[str]:
        return [server.host for server in self.ticking]

    @cached_property
    def _silent_schedules(self) -> set[str]:
        latest = max((each.last_tick for each in self.schedules), default=0)
        return {each.name for each in self.schedules if each.down or latest - each.last_tick >= TICKS_OVERDUE_AFTER}

    def takers(self, task: Task) -> list[Lease]:
        """The runners that stay up on a host where the task runs, and so take a request for it within a second."""
        resident = (lease for lease in self.live_leases.values() if lease.release and not lease.stopping)
        return [lease for lease in resident if task.runs_on(lease.host)] if task.id in self.task_list.published else []

    def is_scheduled(self, task: Task) -> bool:
        return not (task.dormant or task.error or task.id in self.task_list.retired)

    def next_runs(self, task: Task, count: int = 1) -> list[int]:
        return task.timing.upcoming(self.now, count) if self.is_scheduled(task) else []

    def state_of(self, task: Task) -> TaskState:
        rows, incident = self._unsettled.get(task.id), self.incidents.get(task.id)
        if task.id in self.task_list.retired:
            return TaskState.RETIRED
        if task.dormant:
            return TaskState.DORMANT
        if task.error:
            return TaskState.INVALID
        if rows and any(row.status is Status.RUNNING for row in rows):
            return TaskState.RUNNING
        if self.control.pause_reason(task, self.now):
            return TaskState.PAUSED
        if incident and (incident.status or incident.locked_out >= LOCKED_OUT_AFTER):
            return TaskState.FAILING
        if rows:
            if any(row.given_up for row in rows):
                return TaskState.FAILING
            return TaskState.WAITING if all(row.status is Status.WAITING for row in rows) else TaskState.OWED
        if not (task.at_boot or task.timing.fires):
            return TaskState.BY_HAND if task.timing.by_hand else TaskState.NEVER
        return TaskState.FINISHED if task.timing.finished(self.now) else TaskState.OK


def overview(
    operator: Operator,
    previous: Overview | None = None,
    *,
    dynamic: bool = True,
    only: Sequence[Task] | None = None,
    rows: bool = True,
) -> Overview:
    """With `previous`, only the tasks that have changed since are read.

    Without `dynamic`, dynamic tasks are only counted. With `only`, those are the tasks, and none is read.
    Without `rows`, it has none of the rows that are open or given up, of which there may be many.
    """
    store, host = operator.store, operator.settings.host
    known = witness.recall(operator.settings)
    witnessed = Lookups(restore.witnessed_records(known))
    control, servers = Get(Control, (CONTROL,)), Scan(Server, "by_tick", reverse=True, limit=_SERVERS_SHOWN)
    open, given_up = (open_rows(), given_up_rows(limit=GIVEN_UP_SHOWN)) if rows else (Get(Row, ()), Get(Row, ()))
    incidents, breaches, leases, activity, locks = All(Incident), All(Breach), All(Lease), All(Activity), All(Lock)
    outages = Scan(Outage, "by_start", reverse=True, limit=_OUTAGES_SHOWN)
    alerts, later = Scan(Alert, "by_time", limit=_ALERTS_SHOWN), upcoming_rows(limit=1)
    wanted, schedules = _TaskQueries(operator, dynamic), All(KnownSchedule)
    small: list[Query[Any]] = [control, servers, incidents, breaches, leases, activity, locks, outages, alerts, later]
    reading = store.read(
        *small, schedules, open, given_up, *witnessed.queries, *(() if previous or only is not None else wanted.all)
    )

    switches = reading.one(control) or Control()
    hosts = sorted(reading[servers], key=lambda server: -(server.last_tick or 0))
    settings = _settings_in_force(operator, switches, hosts)
    present = _present_hosts(operator, hosts)
    revision = switches.tasks_revision
    history = switches.deletion_count, switches.restores, dynamic, id(operator.release)
    version: tuple[object, ...] = (history, revision, present)
    source_sizes: dict[str, int] = {}
    if only is not None:
        version, task_list = ((), 0, present), _task_list(operator, {task.id: task for task in only}, None, present)
    elif previous and previous.version == version:
        task_list, source_sizes = previous.task_list, previous.source_sizes
    else:
        published: dict[str, Task] = {}
        if previous and previous.version[:1] == (history,) and previous.control.tasks_revision <= revision:
            published = dict(previous.task_list.published)
            wanted.tasks = Scan(Task, "by_revision", revision_position(previous.control.tasks_revision + 1))
        of_tasks = store.read(*wanted.all) if previous else reading
        published |= {task.id: task for task in of_tasks[wanted.tasks] if dynamic or not task.dynamic_source}
        task_list = _task_list(operator, published, of_tasks[wanted.aliases] if operator.release else None, present)
        for catalog in () if dynamic else of_tasks[wanted.catalogs]:
            if catalog.dynamic_source and catalog.host in ("", *present):
                source_sizes[catalog.dynamic_source] = source_sizes.get(catalog.dynamic_source, 0) + catalog.size
    live_leases = {
        lease.id: lease
        for lease in reading[leases]
        if process_table.lease_lives(lease, host, reading.now, store.shared)
    }
    records = [record for found in witnessed.answers(reading).values() for record in found]
    return Overview(
        now=operator.clock.now(),
        store_now=reading.now,
        settings=settings,
        task_list=task_list,
        zone=_zone_of(operator, reading[schedules]),
        version=version,
        source_sizes=source_sizes,
        control=switches,
        has_upcoming=bool(reading[later]),
        unnoticed_restore=restore.evidence(switches, reading.identity, restore.witness_of(switches, known), records),
        servers=hosts,
        schedules=sorted(reading[schedules], key=lambda each: each.name),
        open=sorted(reading[open], key=lambda row: row.id),
        given_up=reading[given_up],
        incidents={incident.id: incident for incident in reading[incidents]},
        breaches=reading[breaches],
        live_leases=live_leases,
        activity={each.id: each for each in reading[activity] if each.id in live_leases},
        locks=sorted((lock for lock in reading[locks] if lock.expires_at > reading.now), key=lambda lock: lock.task),
        outages=reading[outages],
        alerts=reading[alerts],
    )


def is_unchanged_by(view: Overview, operator: Operator) -> bool:
    """Whether a view of only the published tasks has the tasks and the zone that the operator's schedule gives."""
    assert operator.release
    local = Deployment(operator.release, operator.settings)
    local.link(operator.store.find(All(Alias)))
    has_same_hosts = view.version[-1] == _present_hosts(operator, view.servers)
    has_same_hosts = has_same_hosts or not any(task.own_host for task in view.by_id.values())
    return has_same_hosts and view.zone == _zone_of(operator, view.schedules) and view.task_list.agrees_with(local)


def before_any_tick(tasks: tuple[Task, ...], settings: Settings, now: float) -> Overview:
    """What there is to show of a schedule that has no state yet."""
    return Overview(now=now, store_now=now, settings=settings, task_list=TaskList({task.id: task for task in tasks}))


class _TaskQueries:
    def __init__(self, operator: Operator, dynamic: bool) -> None:
        self.tasks: Query[Task] = All(Task) if dynamic else under(Task, "by_source", "-")
        self.aliases, self.catalogs = All(Alias), All(Catalog)
        self._others: list[Query[Any]] = [self.aliases] if operator.release else []
        self._others += [] if dynamic else [self.catalogs]

    @property
    def all(self) -> list[Query[Any]]:
        return [self.tasks, *self._others]


def _task_list(
    operator: Operator, published: dict[str, Task], aliases: list[Alias] | None, present: frozenset[str]
) -> TaskList:
    """`aliases` are given if the local schedule is to lie over the published tasks."""
    local = None
    if operator.release and aliases is not None:
        local = Deployment(operator.release, operator.settings)
        local.link(aliases)
    gone = frozenset(task.own_host for task in published.values() if task.own_host and not task.per_host) - present
    return TaskList(published, local, gone if present else frozenset(), present <= {operator.settings.host})


def _present_hosts(operator: Operator, servers: list[Server]) -> frozenset[str]:
    """The hosts that were still ticking at the latest tick of any. The others are taken to have been replaced."""
    last_tick = (servers[0].last_tick or 0) if servers else 0
    recent = [server for server in servers if last_tick - (server.last_tick or 0) < TICKS_OVERDUE_AFTER]
    hosts = [server.host for server in recent if not server.stopped] or [server.host for server in recent[:1]]
    return frozenset([*hosts, *([operator.settings.host] if operator.release else [])])


def _zone_of(operator: Operator, schedules: list[KnownSchedule]) -> str:
    """The one that the live schedules agree on, or else UTC."""
    zones = {each.zone for each in schedules if each.zone and not each.down}
    zones = zones or ({operator.release.zone} if operator.release else set())
    return zones.pop() if len(zones) == 1 else "UTC"


def _settings_in_force(operator: Operator, control: Control, servers: list[Server]) -> Settings:
    if operator.release:
        return operator.settings
    rules = next((server.rules for server in servers if server.rules), {})
    known = {name: rules.get(name, value) for name, value in operator.settings.rules.items()}
    return replace(operator.settings, environment=control.environment or operator.settings.environment, **known)
