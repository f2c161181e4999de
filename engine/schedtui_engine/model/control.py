"""What operators set, and the audit trail of their actions."""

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

    def lasts(self, now: float) -> bool:
        return self.until is None or now < self.until


class Control(Record, frozen=True, kw_only=True):
    """Runners watch this one record. An action that needs their attention rewrites it, even unchanged."""

    TABLE = "control"

    id: str = CONTROL
    environment: str = ""
    pause: Pause | None = None
    task_pauses: dict[str, Pause] = {}  # By `Task.lineage`.
    maintenance: Pause | None = None
    interrupts: int = 0
    notices: tuple[Notice, ...] = ()  # From operators, who have no listeners. The next runner passes them on.
    pruned_at: float = 0

    def refuse_unless_of(self, environment: str) -> None:
        if self.environment not in ("", environment):
            raise BadInput(
                f"this state belongs to the environment {self.environment!r}, and the setting is {environment!r}. "
                "Give each environment its own `state` or `prefix`."
            )

    def pause_of(self, task: Task) -> Pause | None:
        return self.task_pauses.get(task.lineage)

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
