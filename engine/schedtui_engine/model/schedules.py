"""What the state knows of each schedule that ticks on it."""

from itertools import combinations

from msgspec import Struct

from schedtui_engine.model.record import Record

DISAGREE_AFTER = 3600  # Seconds. Releases that tick side by side for longer are no rolling deploy.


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
    zone: str = ""  # Empty until this release of schedtui has ticked it.
    last_tick: float = 0  # It may be half a minute behind, so that servers which tick together need not all write it.
    outage_after: float = 600  # Its own setting, in seconds.
    releases: dict[str, ReleaseTicks] = {}  # The live ones, by `Release.schedule_digest`.
    answers: dict[str, Answer] = {}  # By the name of the dynamic source.
    clashes: dict[str, Clash] = {}  # By task id.
    missed_since: float = 0  # When a tick of another schedule first found it overdue.
    down: bool = False
    stranded: tuple[str, ...] | None = (
        None  # While it is down: its first tasks that no live one has. None: not counted.
    )
    stranded_count: int = 0

    @property
    def disagreeing_hosts(self) -> list[str]:
        """Hosts with two releases that have both been ticking for `DISAGREE_AFTER`, or none."""
        for one, other in combinations(self.releases.values(), 2):
            if min(one.last, other.last) - max(one.first, other.first) >= DISAGREE_AFTER:
                return sorted({each.host for each in self.releases.values()})
        return []
