"""A task as runners publish it: data only, with no code and no secret."""

import zlib
from enum import StrEnum
from typing import Literal

from msgspec import Struct, json

from schedtui_engine.model.ledger import Value
from schedtui_engine.model.record import Record, digest
from schedtui_engine.timing.slots import Timing


class Kind(StrEnum):
    EXEC = "exec"
    COMMAND = "command"
    CALL = "call"
    JOB = "job"


class Replay(Struct, frozen=True, omit_defaults=True):
    """The arguments of `replay_on_catchup`. None leaves a limit to the settings."""

    max_attempts: int | None = None
    max_occurrences: int | None = None
    latest_only: bool = False
    in_order: bool = False
    within_seconds: float | None = None


class Retry(Struct, frozen=True, omit_defaults=True):
    attempts: int = 3  # In all, the first included.
    wait: float = 10
    factor: float = 2
    max_wait: float = 3600

    def wait_after(self, attempt: int) -> float:
        wait = self.wait
        for _ in range(attempt - 1):
            wait = min(wait * self.factor, self.max_wait)
        return min(wait, self.max_wait)


class Resource(Struct, frozen=True):
    """The arguments of `uses`."""

    name: str
    limit: int


class Deadline(Struct, frozen=True):
    """The argument of `done_by`."""

    seconds: int  # After the slot, or after local midnight.
    is_time_of_day: bool = False


class Param(Struct, frozen=True, omit_defaults=True):
    name: str
    type: Literal["str", "int", "float", "bool", "date"]
    default: Value | None = None  # None: it must be given. A date is ISO text.
    choices: tuple[Value, ...] = ()


class Task(Record, frozen=True, kw_only=True):
    """Its id names its ledger. That is `digest(key)`, unless it has inherited the ledger of another task.

    An `on_every_server` task has `@<host>` in its key.
    """

    TABLE = "tasks"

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
    source: str = ""  # The dynamic source that made it.
    order: int = 0  # Its place in the schedule. The tasks of one source share theirs.
    lock_minutes: float | None = None
    background: bool = False
    timeout_seconds: float | None = None
    warn_after_minutes: float | None = None
    even_when_paused: bool = False
    even_in_maintenance: bool = False
    own_host: str = ""  # Set for `on_every_server`.
    hosts: tuple[str, ...] = ()  # From `on_host`.
    dormant: str = ""  # Why it has no slots here: another environment, or another host.
    at_boot: bool = False  # A crontab's `@reboot`. Its timing never fires.
    stores_output: bool = True
    conditional: bool = False  # Has `when`, `skip` or `wait_until`.
    has_before: bool = False
    has_after: bool = False  # Has `after`, `on_success` or `on_failure`.
    since: float = 0  # The minute of its first tick; 0 before that.
    retired_at: float | None = None
    pruned_through: int = 0  # History up to this slot may be gone.

    @property
    def definition_id(self) -> str:
        """The id that its code and its outlets have in the release."""
        return digest(self.key)

    @property
    def lineage(self) -> str:
        """The name under which its pause, its lock and its `once_per_period` records are kept."""
        return self.first_name or self.name

    @property
    def host_rule(self) -> str:
        return f"only on {', '.join(self.hosts)}"

    @property
    def cursor_id(self) -> str:
        return f"{self.id}-{digest(json.encode(self.timing), 4)}"

    @property
    def lock_id(self) -> str:
        return digest(f"{self.lineage}\n{self.own_host}")

    def start_of(self, slot: int) -> int:
        """When `slot` is due, with its jitter."""
        if not self.jitter_seconds:
            return slot
        return slot + zlib.crc32(f"{self.id}{slot}".encode()) % (self.jitter_seconds + 1)
