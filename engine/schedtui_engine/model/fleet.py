"""The servers, what their runners hold and are doing, and the times in which none ticked."""

from collections.abc import Iterable

from msgspec import Struct

from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Record, sortable

TICKS_OVERDUE_AFTER = 150  # Seconds: two ticks in a row did not come.


class ServedSchedule(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one server has reported of one schedule. A machine may run several."""

    path: str = ""
    digest: str = ""  # Equal on servers that run the same release.
    last_tick: float | None = None
    heard_at: float = 0  # When it last ticked, or failed to load.
    load_error: str = ""
    source_errors: dict[str, str] = {}  # By the name of each dynamic source that fails here.
    unread_sources: tuple[str, ...] = ()  # Those that had given its runner no answer by its last tick.


class Server(Record, frozen=True, kw_only=True):
    """Its id is `digest(host)`."""

    TABLE = "servers"
    INDEXES = ("by_tick",)

    host: str
    first_tick: float | None = None
    last_tick: float | None = None  # On its own clock. Only a rewind moves it back.
    skew: float = 0  # Seconds by which its clock is ahead of the store's.
    version: str = ""
    schedules: dict[str, ServedSchedule] = {}  # By name.
    boots: dict[str, str] = {}  # By schedule: the start of the machine and container that ran its `at_boot` tasks.
    ticks: int = 0  # How many it has made. If this is lower than the host's witness says, the state was restored.
    rules: dict[str, bool | int | float] = {}  # Its settings that shape a plan, for those who have only the store.
    sends_alerts: bool = False
    uid: int | None = None
    behind_alerted_at: float = 0
    refusal: str = ""  # Why it will not tick, such as a skewed clock.
    stopped: bool = False  # `work` ended in good order, so its silence is expected.
    silence_announced: bool = False

    @property
    def by_tick(self) -> str:
        return f"{sortable(self.last_tick or 0)}:{self.id}"

    @property
    def heard_at(self) -> float:
        return max([self.last_tick or 0, *(each.heard_at for each in self.schedules.values())])

    def served(self, name: str) -> ServedSchedule:
        return self.schedules.get(name) or ServedSchedule()

    def has_left(self, name: str, ticked_at: float, outage_after: float) -> bool:
        """Whether the schedule, whose latest tick on any server is `ticked_at`, has gone on without this one."""
        silence = ticked_at - self.served(name).heard_at
        return silence >= outage_after or (self.stopped and silence > 0)

    def differs_from(self, others: Iterable["Server"], name: str) -> "Server | None":
        """The first of `others` that runs the schedule, if that has another release of it."""
        first = next((each for each in others if each.served(name).digest), self)
        return first if self.served(name).digest not in ("", first.served(name).digest) else None

    def is_silent(self, others_ticked_at: float, outage_after: float) -> bool:
        return self.last_tick is not None and others_ticked_at - self.last_tick >= outage_after


class Outage(Record, frozen=True, kw_only=True):
    """Its id is `sortable(start)`, so servers that notice the same gap record one outage."""

    TABLE = "outages"
    INDEXES = ("by_start",)

    start: float
    end: float

    @property
    def by_start(self) -> str:
        return self.id

    @property
    def minutes(self) -> int:
        return int((self.end - self.start) // 60)


class Lock(Record, frozen=True, kw_only=True):
    """Its id is `Task.lock_id`. Its times are on the store's clock."""

    TABLE = "locks"

    task: str
    run_id: str
    owner: str
    host: str
    acquired_at: float
    expires_at: float
    of_backfill: bool = False

    def as_reason(self) -> Reason:
        note = "backfill" if self.of_backfill else ""
        return Reason(Cause.LOCK, note=note, run_id=self.run_id, host=self.host, at=int(self.acquired_at))


class Process(Struct, frozen=True):
    """Identifies a process. A pid alone would not, since pids are reused."""

    boot: str
    namespace: str
    pid: int
    birth: str


class Lease(Record, frozen=True, kw_only=True):
    """One for each runner that holds anything. A row whose owner has no lease may be taken over."""

    TABLE = "leases"

    host: str
    process: Process
    expires_at: float  # On the store's clock.
    release: str = ""  # Set by a runner that stays up, and so takes requests for this release's tasks.
    stopping: bool = False
    reprieved: bool = False  # Another runner has extended it once, because the store was away.


def is_alive(lease: Lease, process_runs: bool | None, store_now: float, shared: bool) -> bool:
    """On a shared store a frozen runner loses its lease. On SQLite only its death counts, where that can be seen."""
    if process_runs is False:
        return False
    return (process_runs is True and not shared) or store_now < lease.expires_at


class Progress(Struct, frozen=True, omit_defaults=True):
    done: float
    total: float | None = None
    note: str = ""


class Usage(Struct, frozen=True, omit_defaults=True):
    cpu_percent: float = 0
    memory: int = 0  # Bytes.
    progress: Progress | None = None


class Activity(Record, frozen=True, kw_only=True):
    """What a runner is doing now, which changes too often for the ledger. It counts only while its lease lives.

    Its id is that of the lease.
    """

    TABLE = "activity"

    at: float
    running: dict[str, Usage] = {}  # By run id.
    waiting: dict[str, Reason] = {}  # By run id: why a claimed row has not started. At most 1,000.
    behind: str = ""  # Why the schedule is falling behind here, if it is.
    stalled: str = ""  # Why tasks cannot start here, if they cannot.
