"""What operators set, and the audit trail of their actions."""

import math

from msgspec import Struct

from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.notice import Notice
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Record
from schedtui_engine.model.task import Task

CONTROL = "control"


class Pause(Struct, frozen=True, kw_only=True, omit_defaults=True):
    since: float
    by: str
    reason: str = ""
    until: float | None = None
    task: str = ""  # The name of the task, when it was paused.

    def lasts(self, now: float) -> bool:
        return self.until is None or now < self.until


class Restore(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A restore of the state that an operator has yet to settle."""

    noticed_at: float
    backup_at: float | None  # The last tick that the backup knew of. None if the state came back empty.
    until: int  # Slots before this may have run.
    evidence: str
    holding: bool = False  # Some open rows have yet to be held.
    settled: frozenset[str] = frozenset()  # Task ids.

    @property
    def reason(self) -> Reason:
        return Reason(Cause.RESTORE, at=int(self.noticed_at))

    def holds(self, task_id: str) -> bool:
        return task_id not in self.settled


class LostKeys(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The latest restore may have taken back `once_per_period` records. This stays when the restore is settled."""

    until: int  # Work may have been done up to then.
    new_tasks_from: float = 0  # A task that is first seen after this did not exist then. 0 until a tick comes.
    released: frozenset[str] = frozenset()  # By `Task.lineage`: an operator has said to go ahead.


class Control(Record, frozen=True, kw_only=True):
    """Runners watch this one record. An action that needs their attention rewrites it, even unchanged."""

    TABLE = "control"

    id: str = CONTROL
    environment: str = ""
    pause: Pause | None = None
    task_pauses: dict[str, Pause] = {}  # By `Task.lineage`.
    tag_pauses: dict[str, Pause] = {}
    maintenance: Pause | None = None
    interrupts: int = 0
    notices: tuple[Notice, ...] = ()  # From operators, who have no listeners. The next runner passes them on.
    revision: int = 0  # Counts what operators have set, so that a host can tell when some of it is missing.
    tasks_revision: int = 0  # Counts the commits that changed tasks.
    identity: str = ""  # The database's own, when a plan last saw it.
    restore: Restore | None = None
    restores: int = 0
    lost_keys: LostKeys | None = None
    pruned_at: float = 0
    swept_through: float = 0  # The daily pruning has seen the rows up to this slot.
    deletion_count: int = 0  # Counts the times that servers or tasks were deleted on purpose.

    def refuse_unless_of(self, environment: str) -> None:
        if self.environment not in ("", environment):
            raise BadInput(
                f"this state belongs to the environment {self.environment!r}, and the setting is {environment!r}. "
                "Give each environment its own `state` or `prefix`."
            )

    def pause_of(self, task: Task) -> Pause | None:
        """Its own, or that of one of its tags."""
        pauses = (self.task_pauses.get(task.lineage), *map(self.tag_pauses.get, task.tags if self.tag_pauses else ()))
        return max(filter(None, pauses), key=lambda pause: pause.until or math.inf, default=None)

    def hold_on(self, task: Task, now: float) -> Reason | None:
        """What keeps `task` from running now. A pause of its own holds even an `even_when_paused` task."""
        if (pause := self.pause_of(task)) and pause.lasts(now):
            return Reason(Cause.PAUSE, pause.by, pause.reason, task.name)
        if (pause := self.pause) and pause.lasts(now) and not task.even_when_paused:
            return Reason(Cause.PAUSE, pause.by, pause.reason)
        if (pause := self.maintenance) and pause.lasts(now) and not task.even_in_maintenance:
            return Reason(Cause.MAINTENANCE, pause.by, pause.reason)
        return None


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

    @property
    def by_time(self) -> str:
        return self.id
