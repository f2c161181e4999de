"""What a plan is made from."""

import math
from enum import Enum, auto
from typing import Any, NamedTuple

from msgspec import Struct

from schedtui_engine.model.alert import Breach, Incident
from schedtui_engine.model.control import Control, Witness
from schedtui_engine.model.fleet import Lease, Lock, Outage, Server
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import Record
from schedtui_engine.model.schedules import Catalog, KnownSchedule
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.store.contract import AFTER_ALL


class Purpose(Enum):
    """Which plan to make. `plan.py` lists the steps of each."""

    TICK = auto()  # Once a minute: everything.
    STEP = auto()  # Between ticks: sub-minute and jittered slots, retries and requests.
    UNBLOCK = auto()  # Only the rows that have waited for something.
    PREVIEW = auto()  # What the next tick does with the rows that are owed now. It is never committed.
    CATCH_UP = auto()  # One pass, now. A dry run is this plan, not committed.
    REQUEST = auto()  # One request of an operator.
    ACCOUNT = auto()  # The rows of the slots that were missed.
    PUBLISH = auto()  # The tasks that no tick has seen yet.
    HEARTBEAT = auto()  # The record of a tick.
    REWIND = auto()  # An operator says that the clock was ahead.
    RESTORED = auto()  # An operator says that the state was restored.
    FORGET = auto()  # An operator says that a schedule is gone for good.


class Room(NamedTuple):
    """How many more background rows a runner can take on."""

    functions: int
    commands: int


class Intent(Struct, frozen=True):
    purpose: Purpose
    owner: str = ""  # The lease that will hold what the plan claims.
    only: str = ""  # Part of a task's name, key or command.
    force: bool = False
    request: str = ""
    room: Room | None = None  # None is no limit.
    # Whether a row may be claimed behind the run that it waits for. The runner must give it back if that is slow.
    followers: bool = False
    # For a forecast, in which no slot from then on has a row of its own yet. Their replays join the line unwritten,
    # unless another task could wait for them. A week's backlog is too long to write down slot by slot.
    unwritten_from: float = math.inf

    def selects(self, task: Task) -> bool:
        return not self.only or any(self.only.casefold() in text.casefold() for text in (task.key, task.summary))


class ById(NamedTuple):
    kind: type[Record]
    id: str


class ByRange(NamedTuple):
    """The arguments of a `Scan`. With no index, every record of the kind."""

    kind: type[Record]
    index_name: str = ""
    start: str = ""
    stop: str = AFTER_ALL
    reverse: bool = False
    limit: int | None = None


Lookup = ById | ByRange


class Snapshot(Struct, frozen=True, kw_only=True):
    now: float
    store_now: float
    shared: bool
    identity: str  # The database's own, where it has one.
    witness: Witness | None
    boot: str
    uid: int
    control: Control
    server: Server  # This host's.
    servers: list[Server]  # Those that ticked last.
    schedules: list[KnownSchedule]  # Its own, and the others too if the plan publishes.
    catalogs: list[Catalog]
    due: list[Timeline]
    open: list[Row]  # Those that are not parked.
    has_parked: bool
    to_wake: list[Row]  # Those whose parking has run out, and those that have news for parked rows.
    next_to_wake: Row | None
    next_upcoming: Row | None
    leases: list[Lease]
    processes: dict[str, bool | None]  # For each lease, whether its process runs, where this machine can tell.
    locks: list[Lock]
    incidents: list[Incident]
    breaches: list[Breach]
    alerts_wait: bool
    last_outage: Outage | None  # The last that began before now.
    # The rest of the state is too large to read. A plan lists what else it wants, and is made again with the answers.
    found: dict[Lookup, list[Any]] = {}

    @property
    def last_tick(self) -> float | None:
        return max((server.last_tick for server in self.servers if server.last_tick is not None), default=None)
