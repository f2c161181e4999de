"""The ledger: its rows, their output, and the keys of `once_per_period`."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from schedtui_engine.model.fleet import Lease
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Record, digest, sortable
from schedtui_engine.timing.slots import Timing

Value = str | int | float | bool

_EXTRA = "-x"
UPCOMING = "+"  # Begins the positions of upcoming rows, which so sort before all history and stay out of it.


class Status(StrEnum):
    UPCOMING = "upcoming"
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
RAN = frozenset({Status.SUCCEEDED, Status.QUEUED})
DONE = RAN | {Status.RESOLVED}
FAILURES = frozenset({Status.FAILED, Status.TIMED_OUT, Status.INTERRUPTED, Status.LOST})
# Left out of `by_status`, which spares most runs two index writes.
ORDINARY = UNDER_WAY | {Status.SUCCEEDED, Status.UPCOMING}


class Source(StrEnum):
    SCHEDULED = "scheduled"
    CATCHUP = "catchup"
    MANUAL = "manual"
    BACKFILL = "backfill"


Trigger = Source  # Users know it as `Source`. In the engine, a source is a dynamic source of tasks.


class Attempt(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    host: str
    started_at: float
    status: Status = Status.RUNNING
    finished_at: float | None = None
    exit_code: int | None = None  # A signal is 128 + its number.
    error: str = ""
    summary: str = ""  # An exception's type and first line, or the last line of a command's standard error.
    output_size: int = 0  # Characters in the store; 0 again once they are pruned.
    cpu_seconds: float | None = None
    peak_memory: int | None = None  # Bytes.

    @property
    def error_line(self) -> str:
        """An error with no summary of its own ends with its most telling line."""
        return self.summary or self.error.strip().rpartition("\n")[2]

    @property
    def ending(self) -> str:
        """Its status, exit code and exception class, which tell one kind of failure from another."""
        # With `store_output(False)`, the error is only `raised <class>`.
        is_bare = self.error.startswith("raised ") and not self.summary
        exception = self.error.removeprefix("raised ") if is_bare else self.summary.partition(":")[0]
        return f"{self.status} {self.exit_code} {exception if self.error else ''}"

    @property
    def duration(self) -> float | None:
        return None if self.finished_at is None else self.finished_at - self.started_at


class Unsettled(StrEnum):
    """The parts of the index `Row.unsettled`. `OPEN` and `PARKED` sort next to each other, so one scan reads both."""

    GIVEN_UP = "given_up"
    OPEN = "open"  # Owed or running, and not parked.
    PARKED = "parked"
    UPCOMING = "upcoming"

    def prefix(self, id: str = "") -> str:
        """Of the rows whose id begins so."""
        return f"{self}:{id}"


OUTSTANDING = (Unsettled.OPEN, Unsettled.PARKED, Unsettled.GIVEN_UP)


class Standing(StrEnum):
    """What the rows that wait for a row need to know of it."""

    OPEN = "open"
    DONE = "done"
    GIVEN_UP = "given_up"
    CLOSED = "closed"


class Parking(Struct, frozen=True, omit_defaults=True, gc=False):
    until: float  # When a plan looks at the row again, whatever has happened.
    under: str = ""  # `run:<id>`, or a place's key and the row's rank in its queue.

    @property
    def queue(self) -> str:
        return "" if self.under.startswith("run:") else self.under.rpartition(":")[0]


class Backfill(Struct, frozen=True, omit_defaults=True, gc=False):
    """What each row of a backfill knows of it."""

    id: str
    at: int  # When it was asked for.
    size: int  # Its number of rows.
    parallel: int = 1
    after: tuple[str, ...] = ()  # Its other rows that must succeed before this one starts.


class Row(Record, frozen=True, kw_only=True):
    """A slot's id is a function of task and slot, so that the row itself is the one-server lock."""

    TABLE = "ledger"
    INDEXES = ("by_slot", "by_task", "by_status", "unsettled", "by_wait", "by_wake", "by_key")
    STEADY = 2

    task_id: str
    task: str
    key: str
    slot: int
    through: int  # Equal to `slot`, except in a stretch.
    status: Status
    trigger: Trigger = Trigger.SCHEDULED  # What asked for the run.
    timing: Timing | None = None  # A stretch keeps its own, so that it outlives a re-timing.
    count: int = 1
    previous_slot: int | None = None  # The one before `slot` in the task's timeline, for the run to know.
    owed: bool = False
    given_up: bool = False  # Replayable and out of attempts: it needs attention until an operator settles it.
    reason: Reason | None = None
    released: bool = False  # An operator let it run after a restore, so its `once_per_period` keys are not in doubt.
    params: dict[str, Value] = {}  # The arguments that an operator gave, with secrets masked. Dates are ISO text.
    secret_params: dict[str, Value] = {}  # The true values of the masked ones, for as long as it can be retried.
    attempts: tuple[Attempt, ...] = ()
    attempt_limit: int = 0  # Set as it starts, like the next two, so that any server can end it. 0: no retries.
    retry_wait: float | None = None  # Seconds from a failure to the next attempt, for a task with `retry`.
    best_effort: bool = False  # It is retried, but is not replayable, so it is never given up.
    retry_at: float | None = None
    owner: str = ""  # The lease under which it waits or runs.
    uses: tuple[str, ...] = ()  # The resources in which it holds a place, for as long as it has an owner.
    after: tuple[str, ...] = ()  # Runs ahead of it in its line, which it needs to have succeeded.
    follows: str = ""  # The first of the rows in its line that it was claimed behind, and whose places it shares.
    waiting_since: int = 0  # When it began to wait for what `reason` names, or was asked for.
    parked: Parking | None = None
    awaited_as: str = ""  # Its `standing` when rows were parked to wait for it.
    tried_at: int = 0  # When its `wait_until` was last asked again.
    request: str = ""  # Shared by the rows that one action of an operator asked for.
    retried: bool = False  # An operator's `retry` has asked for it.
    forced: bool = False  # That request overrules `needs`.
    backfill: Backfill | None = None
    for_later: bool = False  # `run_at` made it.
    run_key: str = ""  # A digest of the key that `run_at` was given.
    cancelling: str = ""  # Who asked the runner to stop it.
    told_to_stop: bool = False  # `interrupted()` answered yes.
    overdue: bool = False
    warning: str = ""  # What went wrong in a hook, listener or ping that cannot change the result.

    @property
    def by_slot(self) -> str:
        position = f"{sortable(self.through)}:{self.id}"
        return UPCOMING + position if self.status is Status.UPCOMING else position

    @property
    def by_task(self) -> str:
        position = f"{task_position(self.task_id, self.through)}:{self.id[13:]}"
        return UPCOMING + position if self.status is Status.UPCOMING else position

    @property
    def by_status(self) -> str | None:
        return None if self.status in ORDINARY else f"{self.status}:{self.by_slot}"

    @property
    def unsettled(self) -> str | None:
        """An extra run has a dot for the first dash of its id, which puts it after all the slots of its task."""
        if self.is_open:
            kind = Unsettled.PARKED if self.parked else Unsettled.OPEN
        elif self.given_up or self.status is Status.UPCOMING:
            kind = Unsettled.GIVEN_UP if self.given_up else Unsettled.UPCOMING
        else:
            return None
        return kind.prefix(self.id.replace("-", ".", 1) if self.is_extra else self.id)

    @property
    def by_wait(self) -> str | None:
        return f"{self.parked.under}:{self.id}" if self.parked and self.parked.under else None

    @property
    def by_wake(self) -> str | None:
        if self.awaited_as and self.has_news:
            return f"{sortable(0)}:{self.id}"
        return f"{sortable(self.parked.until)}:{self.id}" if self.parked else None

    @property
    def by_key(self) -> str | None:
        return f"{self.task_id}:{self.run_key}:{self.id}" if self.run_key else None

    @property
    def standing(self) -> Standing:
        if self.is_open:
            return Standing.OPEN
        return Standing.DONE if self.status in DONE else Standing.GIVEN_UP if self.given_up else Standing.CLOSED

    @property
    def has_news(self) -> bool:
        """Rows wait for it, and have yet to learn what has become of it."""
        return self.awaited_as not in ("", self.standing)

    @property
    def is_behind_a_failure(self) -> bool:
        """It needs a slot that will not run again by itself, and that nobody meant to be skipped."""
        return (
            self.owed
            and self.cause is Cause.NEEDS
            and self.reason is not None
            and self.reason.note not in ("", "skipped")
        )

    @property
    def waits_from(self) -> int:
        return self.backfill.at if self.backfill else self.waiting_since or self.slot

    @property
    def is_open(self) -> bool:
        return self.owed or self.status is Status.RUNNING

    @property
    def is_extra(self) -> bool:
        """A run beside the slots of the timing: `run-now`, a run for later, a redo, or an `@reboot` line."""
        return is_extra_id(self.id)

    @property
    def is_by_hand(self) -> bool:
        """`run-now` or `retry` has asked for it, and it has yet to run."""
        return bool(self.request) and (self.retried or self.trigger is Trigger.MANUAL)

    @property
    def is_replay(self) -> bool:
        return self.trigger is not Trigger.SCHEDULED and not self.is_extra

    @property
    def cause(self) -> Cause | None:
        return self.reason.cause if self.reason else None

    @property
    def is_held(self) -> bool:
        """Nobody can tell whether it should run, so no plan starts it until an operator has decided."""
        return self.owed and not self.owner and self.cause in (Cause.RESTORE, Cause.AWAY)

    @property
    def is_held_since_away(self) -> bool:
        return self.is_held and self.cause is Cause.AWAY

    @property
    def may_have_run(self) -> bool:
        """A restore holds it because its time came before the restore. Only these can be resolved all at once."""
        return self.is_held and self.cause is Cause.RESTORE and bool(self.reason and self.reason.at)

    @property
    def held_key(self) -> str:
        """The `once_per_period` key at which its latest attempt stopped, because of a restore."""
        return self.reason.note if self.reason and self.cause is Cause.RESTORE else ""

    @property
    def reason_text(self) -> str:
        return self.reason.words() if self.reason else ""

    @property
    def last(self) -> Attempt | None:
        return self.attempts[-1] if self.attempts else None

    def slots(self) -> Iterator[int]:
        return self.timing.slots(self.slot, self.through + 1) if self.timing else iter((self.slot,))

    def covers(self, slot: int) -> bool:
        return self.slot <= slot <= self.through and (self.timing is None or self.timing.includes(slot))


def task_id_of(run_id: str) -> str:
    return run_id.partition("-")[0]


def task_position(task_id: str, slot: int) -> str:
    """Where the rows that end at `slot` begin, in the index `by_task`."""
    return f"{task_id}:{sortable(slot)}"


def slot_id(task_id: str, slot: int) -> str:
    return f"{task_id}-{sortable(slot)}"


def stretch_id(task_id: str, slot: int, stamp: int) -> str:
    return f"{slot_id(task_id, slot)}-s{stamp & 0xFFFF:04x}"


def later_id(task_id: str, unique: str) -> str:
    """The id of a run for later. It does not contain the slot, since the run keeps its id when it is moved."""
    return f"{task_id}{_EXTRA}{unique}"


def is_extra_id(id: str) -> bool:
    return _EXTRA in id


def extra_id(task_id: str, slot: int, stamp: int) -> str:
    return f"{slot_id(task_id, slot)}{_EXTRA}{stamp & 0xFFFF:04x}"


class OnceKey(Record, frozen=True, kw_only=True):
    """A key of `once_per_period`. Its text may hold a secret, so only the digest in its id is stored."""

    TABLE = "once_keys"
    INDEXES = ("by_task",)

    task: str  # `Task.lineage`
    holder: Lease | None = None  # Of the caller that is doing the work.
    completed_at: float | None = None

    @property
    def by_task(self) -> str:
        return f"{digest(self.task)}:{self.id}"


def once_key_id(lineage: str, key: str) -> str:
    return digest(f"{lineage}\n{key}", 16)


class Chunk(Record, frozen=True, kw_only=True):
    """Chunks never change. Where one does not start at the end of the last, the middle was dropped."""

    TABLE = "output"
    INDEXES = ("in_order",)

    offset: int  # Characters that the attempt wrote before this chunk.
    text: str  # As the task wrote it, escape sequences and all.

    @property
    def in_order(self) -> str:
        return self.id


def chunk_prefix(run_id: str, attempt: int | None = None) -> str:
    return f"{run_id}:" if attempt is None else f"{run_id}:{attempt:04x}:"


def chunk_id(run_id: str, attempt: int, offset: int) -> str:
    return f"{chunk_prefix(run_id, attempt)}{offset:012x}"
