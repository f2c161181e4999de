"""What the state knows of each schedule: its ticks, what it has published, and which ledgers its tasks continue."""

from itertools import combinations

from msgspec import Struct

from schedtui_engine.model.record import Record, digest
from schedtui_engine.model.task import Ledger, host_scope

DISAGREE_AFTER = 3600  # Seconds. If two releases tick side by side for longer, that is not a rolling deploy.


class ReleaseTicks(Struct, frozen=True):
    first: float
    last: float
    host: str


class Answer(Struct, frozen=True, omit_defaults=True):
    """The newest answer that a dynamic source has given, on any server."""

    at: float
    previous_at: float
    invalid: dict[str, str] = {}  # The errors of its first invalid tasks, by name.
    invalid_count: int = 0


class Clash(Struct, frozen=True):
    """Another schedule had the task first, and defines it differently."""

    task: str
    owner: str
    catalog: str  # The id of the part of our schedule that has the task.
    same_command: bool  # If so, our runners run it too, by the owner's timing.


class KnownSchedule(Record, frozen=True, kw_only=True):
    """Its id is `digest(name)`."""

    TABLE = "schedules"

    name: str  # With `per_host`, it ends in `@<host>`.
    host: str = ""  # Set for `per_host`.
    path: str = ""  # Its file, on the server that recorded `last_tick`.
    zone: str = ""  # Empty until this release of schedtui has ticked it.
    last_tick: float = 0  # It may be half a minute behind, so that servers which tick together need not all write it.
    outage_after: float = 600  # Its own setting, in seconds.
    releases: dict[str, ReleaseTicks] = {}  # The live ones, by `Release.schedule_digest`.
    answers: dict[str, Answer] = {}  # By the name of the dynamic source.
    clashes: dict[str, Clash] = {}  # By task id.
    missed_since: float = 0  # When a tick of another schedule first found it overdue.
    down: bool = False
    # While it is down, the names of its first tasks that no live schedule has. None until they have been counted.
    stranded: tuple[str, ...] | None = None
    stranded_count: int = 0

    @property
    def disagreeing_hosts(self) -> list[str]:
        """Hosts with two releases that have both been ticking for `DISAGREE_AFTER`, or none."""
        for one, other in combinations(self.releases.values(), 2):
            if min(one.last, other.last) - max(one.first, other.first) >= DISAGREE_AFTER:
                return sorted({each.host for each in self.releases.values()})
        return []

    def overlapping_hosts(self, since: float) -> list[str]:
        """Hosts whose releases have ticked since then, if one of those has also ticked after another's first tick."""
        live = [each for each in self.releases.values() if each.last >= since]
        overlap = any(min(a.last, b.last) > max(a.first, b.first) for a, b in combinations(live, 2))
        return sorted({each.host for each in live}) if overlap else []


class Catalog(Record, frozen=True, kw_only=True):
    """Digests of the stored tasks of one part of a schedule, so that a tick reads only those that differ from its own.

    A part is the tasks that one schedule, or one dynamic source in it, defines for all hosts or for one.
    """

    TABLE = "catalog"
    INDEXES = ("by_host",)

    schedule: str
    dynamic_source: str = ""
    host: str = ""
    buckets: dict[str, str] = {}  # By `Task.bucket`. An empty digest matches no release.
    size: int = 0  # How many tasks it had when it was last published.
    # Whether the answer being published drops suspiciously many tasks. None if nothing is being published.
    mass_loss: bool | None = None

    @property
    def by_host(self) -> str:
        return f"{host_scope(self.host)}:{self.id}"


def catalog_id(schedule: str, source: str = "", host: str = "") -> str:
    return digest(f"{schedule}\n{source}\n{host}")


class Alias(Record, frozen=True, kw_only=True):
    """Its id is the `definition_id` of a task that continues the ledger of another."""

    TABLE = "aliases"

    ledgers: tuple[Ledger, ...]  # New slots go in the first. The others keep their history, and what they owe.
