"""A row of the ledger: one slot, or a stretch of slots that did not run."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from schedtui_engine.model.record import Record, sortable
from schedtui_engine.timing.slots import Timing

_EXTRA = "-x"


class Status(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    QUEUED = "queued"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    INTERRUPTED = "interrupted"
    LOST = "lost"
    CANCELLED = "cancelled"
    RESOLVED = "resolved"
    DEFERRED = "deferred"
    SKIPPED = "skipped"
    MISSED = "missed"


UNDER_WAY = frozenset({Status.WAITING, Status.RUNNING})
DONE = frozenset({Status.SUCCEEDED, Status.QUEUED, Status.RESOLVED})
FAILURES = frozenset({Status.FAILED, Status.TIMED_OUT, Status.INTERRUPTED, Status.LOST})
ORDINARY = UNDER_WAY | {Status.SUCCEEDED}  # Left out of `by_status`, which spares most runs two index writes.


class Source(StrEnum):
    SCHEDULED = "scheduled"
    CATCHUP = "catchup"
    MANUAL = "manual"
    BACKFILL = "backfill"


class Cause(StrEnum):
    """What kept a slot from running. `Entry.reason` says it in words."""

    DOWNTIME = "downtime"
    PAUSE = "pause"
    MAINTENANCE = "maintenance"
    LOCK = "lock"
    FILTER = "filter"
    NOT_READY = "not_ready"  # `wait_until`
    ORDER = "order"  # `in_order`
    RULE = "rule"  # `latest_only` or `within`
    OPERATOR = "operator"


class Attempt(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    host: str
    started_at: float
    status: Status = Status.RUNNING
    finished_at: float | None = None
    exit_code: int | None = None  # A signal is 128 + its number.
    error: str = ""
    output_size: int = 0  # Characters in the store; 0 again once they are pruned.

    @property
    def duration(self) -> float | None:
        return None if self.finished_at is None else self.finished_at - self.started_at


class Entry(Record, frozen=True, kw_only=True):
    """A slot's id is a function of task and slot, so that the row itself is the one-server lock."""

    TABLE = "ledger"
    INDEXES = ("by_slot", "by_task", "by_status", "unsettled")

    task_id: str
    task: str
    key: str
    slot: int
    through: int  # Equal to `slot`, except in a stretch.
    status: Status
    source: Source = Source.SCHEDULED
    timing: Timing | None = None  # A stretch keeps its own, so that it outlives a re-timing.
    count: int = 1
    owed: bool = False
    given_up: bool = False  # Tagged and out of attempts: it needs attention until an operator settles it.
    cause: Cause | None = None
    reason: str = ""
    attempts: tuple[Attempt, ...] = ()
    attempt_limit: int = 0  # Set as a tagged slot starts, so that any server can settle it. 0: no retries.
    retry_at: float | None = None
    owner: str = ""  # The lease under which it waits or runs.
    request: str = ""  # Shared by the rows that one action of an operator asked for.
    cancelling: str = ""  # Who asked the runner to stop it.
    told_to_stop: bool = False  # `interrupted()` answered yes.
    overdue: bool = False
    warning: str = ""  # What went wrong in a hook, listener or ping that cannot change the result.

    @property
    def by_slot(self) -> str:
        return f"{sortable(self.through)}:{self.id}"

    @property
    def by_task(self) -> str:
        return f"{self.task_id}:{sortable(self.through)}:{self.id[13:]}"

    @property
    def by_status(self) -> str | None:
        return None if self.status in ORDINARY else f"{self.status}:{self.by_slot}"

    @property
    def unsettled(self) -> str | None:
        """`open:<id>` while owed or running, then `given_up:<id>` if it comes to that."""
        if self.is_open:
            return f"open:{self.id}"
        return f"given_up:{self.id}" if self.given_up else None

    @property
    def is_open(self) -> bool:
        return self.owed or self.status is Status.RUNNING

    @property
    def is_extra(self) -> bool:
        """A run that is no slot of the timing: `run-now`, or an `@reboot` line."""
        return _EXTRA in self.id

    @property
    def is_replay(self) -> bool:
        return self.source is not Source.SCHEDULED and not self.is_extra

    @property
    def last(self) -> Attempt | None:
        return self.attempts[-1] if self.attempts else None

    def slots(self) -> Iterator[int]:
        return self.timing.slots(self.slot, self.through + 1) if self.timing else iter((self.slot,))

    def covers(self, slot: int) -> bool:
        return self.slot <= slot <= self.through and (self.timing is None or self.timing.includes(slot))


def slot_id(task_id: str, slot: int) -> str:
    return f"{task_id}-{sortable(slot)}"


def stretch_id(task_id: str, slot: int, stamp: int) -> str:
    return f"{slot_id(task_id, slot)}-s{stamp & 0xFFFF:04x}"


def extra_id(task_id: str, slot: int, stamp: int) -> str:
    return f"{slot_id(task_id, slot)}{_EXTRA}{stamp & 0xFFFF:04x}"
