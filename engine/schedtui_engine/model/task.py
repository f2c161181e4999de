"""A task as runners publish it: data only, with no code and no secret."""

import zlib
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.model.ledger import Value
from schedtui_engine.model.record import Record, digest
from schedtui_engine.model.retries import Replay, Retry
from schedtui_engine.timing import zones
from schedtui_engine.timing.slots import Timing


class Kind(StrEnum):
    EXEC = "exec"
    COMMAND = "command"
    CALL = "call"
    JOB = "job"


class Resource(Struct, frozen=True):
    """The arguments of `uses`."""

    name: str
    limit: int


class Deadline(Struct, frozen=True):
    """The argument of `done_by`."""

    seconds: int  # After the slot, or after local midnight.
    is_time_of_day: bool = False

    def of(self, slot: int, zone: str) -> int:
        """When the slot must be done. A time of day means the first such time after it."""
        if not self.is_time_of_day:
            return slot + self.seconds
        return min(each for each in self._around(slot, zone) if each > slot)

    def last_slot_due(self, now: float, zone: str) -> int:
        """The latest instant whose deadline, were it a slot, has come."""
        if not self.is_time_of_day:
            return int(now) - self.seconds
        return max(each for each in self._around(int(now), zone) if each <= now) - 1

    def _around(self, instant: int, zone: str) -> list[int]:
        today = datetime.fromtimestamp(instant, zones.named(zone)).replace(hour=0, minute=0, second=0, tzinfo=None)
        return [zones.instant_of(today + timedelta(days, self.seconds), zone) for days in range(-2, 3)]


class Param(Struct, frozen=True, omit_defaults=True):
    name: str
    type: Literal["str", "int", "float", "bool", "date"]
    default: Value | None = None  # None: it must be given. A date is ISO text.
    choices: tuple[Value, ...] = ()


class Ledger(Struct, frozen=True, array_like=True):
    id: str
    name: str  # The first that its task had.


class Task(Record, frozen=True, kw_only=True):
    """Its id names its ledger. That is `digest(key)`, unless it has inherited the ledger of another task.

    An `on_every_server` task has `@<host>` in its key.
    """

    TABLE = "tasks"
    INDEXES = ("by_name", "by_source", "by_revision")

    key: str
    name: str
    kind: Kind
    timing: Timing
    summary: str = ""  # The command line or function.
    description: str = ""
    place: str = ""  # `schedule.py:12`, with no folder.
    jitter_seconds: int = 0
    replay: Replay | None = None  # A task that has one is replayable.
    retry: Retry | None = None
    needs: tuple[str, ...] = ()  # Names of tasks.
    uses: tuple[Resource, ...] = ()
    done_by: Deadline | None = None
    alert_after: int = 1
    has_own_alerts: bool = False  # Its URLs are in the release, since they are secrets.
    tags: tuple[str, ...] = ()
    params: tuple[Param, ...] = ()
    named: bool = False  # Its name was given, and is not its command.
    renamed_from: tuple[str, ...] = ()
    first_name: str = ""  # The name under which its ledger began, if that was another.
    merged: tuple[Ledger, ...] = ()  # Ledgers that it took over when it already had one of its own.
    merged_into: str = ""  # Set on the copy of a task that stands for such a ledger. That copy gets no slots.
    dynamic_source: str = ""  # The name of the one that made it.
    order: int = 0  # Its place in the schedule. The tasks of one source share theirs.
    lock_minutes: float | None = None
    background: bool = False
    reuse_worker: bool = False
    timeout_seconds: float | None = None
    warn_after_minutes: float | None = None
    even_when_paused: bool = False
    even_in_maintenance: bool = False
    own_host: str = ""  # Set for `on_every_server` and `per_host`.
    per_host: bool = False  # It has nothing to do with the tasks of its name on other hosts.
    hosts: tuple[str, ...] = ()  # From `on_host`.
    dormant: str = ""  # Why it has no slots here: another environment, or another host.
    error: str = ""  # The bad value that its dynamic source gave it. It does not run until that is mended.
    at_boot: bool = False  # A crontab's `@reboot`. Its timing never fires.
    stores_output: bool = True
    conditional: bool = False  # Has `when`, `skip` or `wait_until`.
    has_before: bool = False
    has_after: bool = False  # Has `after`, `on_success` or `on_failure`.
    since: float = 0  # The minute of its first tick; 0 before that.
    schedules: tuple[str, ...] = ()  # The schedules that define it. The definition of the first live one is in force.
    revision: int = 0  # `Control.tasks_revision` when it was last published.
    retired_at: float | None = None
    pruned_through: int = 0  # History up to this slot may be gone.

    @property
    def definition_id(self) -> str:
        """The id that its code and its outlets have in the release."""
        return digest(self.key)

    @property
    def label(self) -> str:
        """Its name, with its machine if that has a schedule of its own. Others may give the name to unrelated tasks."""
        return f"{self.name}@{self.own_host}" if self.per_host else self.name

    @property
    def lineage(self) -> str:
        """The name under which its pause, its lock and its `once_per_period` records are kept."""
        return self.first_name or self.label

    @property
    def common_key(self) -> str:
        """The same for each host's copy of an `on_every_server` task."""
        return self.key.removesuffix(f"@{self.own_host}") if self.own_host and not self.per_host else self.key

    @property
    def host_rule(self) -> str:
        return f"only on {', '.join(self.hosts)}"

    @property
    def ledgers(self) -> tuple[Ledger, ...]:
        """The one that takes its new slots, and then those that it has taken over beside it."""
        return Ledger(self.id, self.lineage), *self.merged

    @property
    def lineages(self) -> tuple[str, ...]:
        return tuple(ledger.name for ledger in self.ledgers)

    def as_stored(self, known: "Task", schedules: tuple[str, ...]) -> "Task":
        """With the fields of `known` that the store maintains, and that a schedule does not define."""
        return replace(
            self,
            schedules=schedules,
            stamp=known.stamp,
            revision=known.revision,
            since=known.since,
            pruned_through=known.pruned_through,
        )

    @property
    def bucket(self) -> str:
        return bucket_of(self.name)

    @property
    def by_name(self) -> str:
        return f"{name_position(self.name)}:{self.id}"

    @property
    def by_source(self) -> str:
        return f"{digest(self.dynamic_source) if self.dynamic_source else '-'}:{self.id}"

    @property
    def by_revision(self) -> str:
        return f"{revision_position(self.revision)}:{self.id}"

    @property
    def is_function(self) -> bool:
        return self.kind is Kind.CALL or self.kind is Kind.JOB

    @property
    def runs_apart(self) -> bool:
        """Whether its slots run beside other tasks, and not in the tick's line."""
        return self.background or self.timing.is_frequent

    def runs_on(self, host: str) -> bool:
        return self.own_host in ("", host) and host in (self.hosts or (host,))

    @property
    def lock_id(self) -> str:
        return digest(f"{self.lineage}\n{self.own_host}")

    def start_of(self, slot: int) -> int:
        """When `slot` is due, with its jitter."""
        if not self.jitter_seconds:
            return slot
        return slot + zlib.crc32(f"{self.id}{slot}".encode()) % (self.jitter_seconds + 1)


def name_position(name: str) -> str:
    return f"{zlib.crc32(name.casefold().encode(errors='replace')):08x}"


def bucket_of(name: str) -> str:
    """One of 4,096 buckets. It depends on the name, so that an unnamed task and its successor share a bucket."""
    return name_position(name)[:3]


def revision_position(revision: int) -> str:
    return f"{revision:010x}"


def host_scope(host: str) -> str:
    """The start of the positions of records that concern only one host, or, with none, all of them."""
    return digest(host) if host else "-"
