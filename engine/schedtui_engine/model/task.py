"""A task as runners publish it: data only, with no code and no secret."""

import zlib
from enum import StrEnum

from msgspec import Struct, json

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


class Task(Record, frozen=True, kw_only=True):
    """Its id is `digest(key)`. An `on_every_server` task has `@<host>` in its key."""

    TABLE = "tasks"

    key: str
    name: str
    kind: Kind
    timing: Timing
    summary: str = ""  # The command line or function.
    description: str = ""
    place: str = ""  # `schedule.py:12`, with no folder.
    jitter_seconds: int = 0
    replay: Replay | None = None  # A task that has one is "tagged".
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
    def host_rule(self) -> str:
        return f"only on {', '.join(self.hosts)}"

    @property
    def cursor_id(self) -> str:
        return f"{self.id}-{digest(json.encode(self.timing), 4)}"

    @property
    def lock_id(self) -> str:
        return digest(f"{self.name}\n{self.own_host}")

    def start_of(self, slot: int) -> int:
        """When `slot` is due, with its jitter."""
        if not self.jitter_seconds:
            return slot
        return slot + zlib.crc32(f"{self.id}{slot}".encode()) % (self.jitter_seconds + 1)
