"""What a plan is made from."""

from enum import Enum, auto
from pathlib import PurePath

from msgspec import Struct

from schedtui_engine.config.settings import Settings
from schedtui_engine.model.control import Control
from schedtui_engine.model.cursor import Catalog, Cursor
from schedtui_engine.model.fleet import Lease, Lock, Outage, Server
from schedtui_engine.model.ledger import Incident, Row
from schedtui_engine.model.release import Release
from schedtui_engine.model.task import Task


class Purpose(Enum):
    TICK = auto()  # Once a minute: everything.
    STEP = auto()  # Between ticks: sub-minute and jittered slots, and requests.
    CATCH_UP = auto()  # One pass, now. A dry run is this plan, not committed.
    ACCOUNT = auto()  # The rows of the slots that were missed, and nothing else.
    REQUEST = auto()  # One request, and nothing else.
    PUBLISH = auto()  # The tasks, and nothing else.
    HEARTBEAT = auto()  # The record of a tick, and nothing else.


class Intent(Struct, frozen=True):
    purpose: Purpose
    owner: str = ""  # The lease that will hold what the plan claims.
    only: str = ""  # Part of a task's name, key or command.
    force: bool = False
    request: str = ""
    room: int | None = None  # How many background rows the runner can take on. None is no limit.

    def selects(self, task: Task) -> bool:
        return not self.only or any(self.only.casefold() in text.casefold() for text in (task.key, task.summary))


class Deployment:
    """A release on one host, indexed so that a plan costs what is due and not what exists."""

    def __init__(self, release: Release, settings: Settings, *, publishes: bool = True) -> None:
        self.release = release
        self.settings = settings
        self.file = PurePath(settings.schedule).name
        self.publishes = publishes  # False when the tasks came from the store.
        self.load_error = ""  # Why a newer schedule did not replace this one.
        self.tasks = {task.id: task for task in release.tasks if not task.dormant}
        self.order = {id: position for position, id in enumerate(self.tasks)}


class Inventory(Struct, frozen=True):
    """The whole catalog. It is read only when the set of releases changes."""

    catalog: Catalog
    tasks: list[Task]
    cursors: list[Cursor]
    servers: list[Server]
    neighbours: set[str]  # The other schedule files that this host has ticked, and that are still beside this one.


class Future(Struct, frozen=True):
    """What a clock that ran ahead left behind."""

    rows: list[Row]
    outages: list[Outage]


class SlotRange(Struct, frozen=True):
    """The slots of one task from `first` to `last`."""

    task_id: str
    first: int
    last: int


class Snapshot(Struct, frozen=True, kw_only=True):
    now: float
    store_now: float
    shared: bool
    boot: str
    uid: int
    control: Control
    server: Server  # This host's.
    servers: list[Server]  # Those that ticked last.
    due: list[Cursor]
    open: list[Row]
    leases: list[Lease]
    processes: dict[str, bool | None]  # For each lease, whether its process runs, where this machine can tell.
    locks: list[Lock]
    incidents: list[Incident]
    last_outage: Outage | None
    inventory: Inventory | None = None
    future: Future | None = None
    # Settled rows are too many to read. A plan lists those that it took as absent, and is remade if one is there.
    rows: dict[str, Row | None] = {}
    spans: dict[SlotRange, list[Row]] = {}

    @property
    def last_tick(self) -> float | None:
        return max((server.last_tick for server in self.servers if server.last_tick is not None), default=None)
