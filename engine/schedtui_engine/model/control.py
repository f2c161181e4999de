"""What operators set, the audit trail of their actions, and what a host remembers of the state."""

import math
import os
from collections.abc import Sequence

from msgspec import Struct

from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.notice import Notice
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Record, timed_id
from schedtui_engine.model.task import Task

CONTROL = "control"
DEPLOY = "deploy"  # The action of an audit line.


class Pause(Struct, frozen=True, kw_only=True, omit_defaults=True):
    since: float
    by: str
    reason: str = ""
    until: float | None = None
    task: str = ""  # The name of the task, when it was paused.

    def lasts(self, now: float) -> bool:
        return self.until is None or now < self.until


class Restore(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The latest restore of the state. It is kept after it is settled, because keys may still be in doubt then."""

    noticed_at: float
    backup_at: float | None  # The last tick that the backup knew of. None if the state came back empty.
    until: int  # Slots before this may have run.
    evidence: str
    holding: bool = False  # Some open rows have yet to be held.
    settled: bool = False
    new_tasks_from: float = 0  # A task that is first seen after this did not exist then. 0 until a tick comes.
    doubt_ends: int | None = None  # The slots from then on are not in doubt, as an operator has said.
    task_doubt_ends: dict[str, int] = {}  # The same by `Task.lineage`. Programs that are started by hand have "".

    @property
    def reason(self) -> Reason:
        return Reason(Cause.RESTORE, at=int(self.noticed_at))

    def end_of_doubt(self, lineages: Sequence[str], task: Task | None) -> float:
        """The time until which the task's slots may use a `once_per_period` key whose record the backup lacks."""
        if task and (task.per_host or not task.own_host) and task.since > (self.new_tasks_from or task.since):
            return 0
        given = [self.task_doubt_ends[name] for name in lineages if name in self.task_doubt_ends]
        return min(given, default=math.inf if self.doubt_ends is None else self.doubt_ends)


class Control(Record, frozen=True, kw_only=True):
    """Runners watch this one record. An action that needs their attention rewrites it, even unchanged."""

    TABLE = "control"

    id: str = CONTROL
    state_id: str = ""  # Matches a host's witness with this state. The first tick makes it.
    environment: str = ""
    pause: Pause | None = None
    task_pauses: dict[str, Pause] = {}  # By `Task.lineage`.
    tag_pauses: dict[str, Pause] = {}
    maintenance: Pause | None = None
    interrupts: int = 0
    notices: tuple[Notice, ...] = ()  # From operators, who have no listeners. The next runner passes them on.
    revision: int = 0  # Counts what operators have set, so that a host can tell when some of it is missing.
    tasks_revision: int = 0  # Counts the commits that changed tasks.
    identity: str = ""  # The database's own identity, as a plan last saw it.
    restore: Restore | None = None
    restores: int = 0
    queues: dict[str, int] = {}  # The key and the limit of each place for which parked rows may wait.
    parked_under: dict[str, str] = {}  # By schedule, a digest of the tasks and pauses that its parked rows went by.
    pruned_at: float = 0
    swept_through: float = 0  # The daily pruning has seen the rows up to this slot.
    deletion_count: int = 0  # Counts the times that servers or tasks were deleted on purpose.

    @property
    def unsettled_restore(self) -> Restore | None:
        return self.restore if self.restore and not self.restore.settled else None

    def refuse_unless_of(self, environment: str) -> None:
        if self.environment not in ("", environment):
            raise BadInput(
                f"this state belongs to the environment {self.environment!r}, and the setting is {environment!r}. "
                "Give each environment its own `state` or `prefix`."
            )

    def pause_of(self, task: Task) -> Pause | None:
        """The task's own pause or that of one of its tags, whichever ends last."""
        if not (self.task_pauses or self.tag_pauses):
            return None
        pauses = (self.task_pauses.get(task.lineage), *map(self.tag_pauses.get, task.tags if self.tag_pauses else ()))
        return max(filter(None, pauses), key=lambda pause: pause.until or math.inf, default=None)

    def pause_reason(self, task: Task, now: float) -> Reason | None:
        """What keeps `task` from running now. A pause of its own holds even an `even_when_paused` task."""
        if (pause := self.pause_of(task)) and pause.lasts(now):
            return Reason(Cause.PAUSE, pause.by, pause.reason, task.name)
        if (pause := self.pause) and pause.lasts(now) and not task.even_when_paused:
            return Reason(Cause.PAUSE, pause.by, pause.reason)
        if (pause := self.maintenance) and pause.lasts(now) and not task.even_in_maintenance:
            return Reason(Cause.MAINTENANCE, pause.by, pause.reason)
        return None


def new_state_id() -> str:
    return os.urandom(8).hex()


class Audit(Record, frozen=True, kw_only=True):
    TABLE = "audit"
    INDEXES = ("by_time",)

    at: float
    user: str
    host: str
    via: str  # `cli`, `console` or `runner`
    action: str
    target: str = ""
    detail: str = ""
    tasks: dict[str, tuple[str, ...]] = {}  # Of a deploy: the names of its first tasks, by how it changed them.

    @classmethod
    def of_runner(cls, at: float, host: str, action: str, target: str, detail: str, user: str = "") -> "Audit":
        return cls(
            id=timed_id(at), at=at, user=user, host=host, via="runner", action=action, target=target, detail=detail
        )

    @property
    def who(self) -> str:
        """What a runner has noticed, such as a deploy, has no known user."""
        return f"{self.user}@{self.host}" if self.user else self.host

    @property
    def by_time(self) -> str:
        return self.id


class Witness(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A host keeps this outside the state. A state that lacks any of it has gone back in time."""

    control: Control = Control()
    server_id: str = ""
    ticks: int = 0  # That server's count.
    run_id: str = ""  # The run that it started last.
    slot: int = 0
    attempts: int = 0
    latest_slot: int = 0  # The furthest of all that it has started.
    ticked_at: float = 0  # The state's latest tick by then. Only a rewind or a restore moves that back.
