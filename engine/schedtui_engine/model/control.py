"""What operators set, and the audit trail of their actions."""

import os

from msgspec import Struct

from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.ledger import Cause
from schedtui_engine.model.record import Record, sortable
from schedtui_engine.model.task import Task

CONTROL = "control"


class Pause(Struct, frozen=True, kw_only=True, omit_defaults=True):
    since: float
    by: str
    reason: str = ""
    until: float | None = None

    def lasts(self, now: float) -> bool:
        return self.until is None or now < self.until


class PauseNews(Struct, frozen=True):
    """A pause or its end, kept until a runner has told the schedule's listeners."""

    paused: bool
    task: str | None
    reason: str = ""


class Findings(Struct, frozen=True):
    """What an operator's plan came upon. An operator has no listeners or alert URLs, so a runner passes it on."""

    alarms: tuple[tuple[str, str, str], ...]  # Headline, detail and run id.
    lost: tuple[str, ...]  # Run ids.
    outage: tuple[float, float] | None


class Hold(Struct, frozen=True):
    cause: Cause
    reason: str


class Control(Record, frozen=True, kw_only=True):
    """Runners watch this one record. An action that needs their attention rewrites it, even unchanged."""

    TABLE = "control"

    id: str = CONTROL
    environment: str = ""
    pause: Pause | None = None
    task_pauses: dict[str, Pause] = {}  # By task name.
    maintenance: Pause | None = None
    interrupts: int = 0
    news: tuple[PauseNews, ...] = ()
    findings: tuple[Findings, ...] = ()
    pruned_at: float = 0

    def refuse_unless_of(self, environment: str) -> None:
        if self.environment not in ("", environment):
            raise BadInput(
                f"this state belongs to the environment {self.environment!r}, and the setting is {environment!r}. "
                "Give each environment its own `state` or `prefix`."
            )

    def hold_on(self, task: Task, now: float) -> Hold | None:
        """What keeps `task` from running now. A pause of its own holds even an `even_when_paused` task."""
        for pause, cause, words in (
            (self.task_pauses.get(task.name), Cause.PAUSE, "task paused"),
            (None if task.even_when_paused else self.pause, Cause.PAUSE, "schedule paused"),
            (None if task.even_in_maintenance else self.maintenance, Cause.MAINTENANCE, "maintenance mode"),
        ):
            if pause and pause.lasts(now):
                return Hold(cause, f"{words} by {pause.by}" + (f": {pause.reason}" if pause.reason else ""))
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


def audit_id(at: float) -> str:
    return f"{sortable(at)}{int(at % 1 * 1_000_000):05x}-{os.urandom(4).hex()}"
