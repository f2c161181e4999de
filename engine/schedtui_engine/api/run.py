"""What a task knows about the run that it is."""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

from msgspec import Struct, json

from schedtui_engine.base.clock import Clock
from schedtui_engine.model.ledger import Row, Source, Status
from schedtui_engine.model.task import Task
from schedtui_engine.timing import zones
from schedtui_engine.timing.moments import iso

T = TypeVar("T")


class Downtime(Struct, frozen=True):
    """An outage, as tasks and listeners see it."""

    started_at: datetime
    ended_at: datetime

    @classmethod
    def between(cls, start: float, end: float) -> "Downtime":
        return cls(datetime.fromtimestamp(start, UTC), datetime.fromtimestamp(end, UTC))

    @property
    def minutes(self) -> int:
        return int((self.ended_at - self.started_at).total_seconds() // 60)


class Origin(Struct, frozen=True):
    """Where a run finds its store. Without one, it uses the settings of the present directory."""

    state: str
    prefix: str
    host: str
    lease_seconds: float
    owner: str = ""
    interrupts: int = 0  # How many there had been when the run began.

    def __repr__(self) -> str:
        return "Origin(...)"  # `state` may hold a password.


class Run(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    task: str
    slot: int
    timezone: str = "UTC"
    source: Source = Source.SCHEDULED
    is_replay: bool = False
    attempt: int = 1
    context: dict[str, Any] = {}
    params: dict[str, Any] = {}
    status: Status = Status.RUNNING
    exit_code: int | None = None
    output: str = ""
    error: str | None = None
    origin: Origin | None = None

    @property
    def scheduled_for(self) -> datetime:
        return datetime.fromtimestamp(self.slot, zones.named(self.timezone))

    def interrupted(self) -> bool:
        """True once `schedtui interrupt` or a shutdown came after this run began. The run then ends `interrupted`."""
        from schedtui_engine.api import state_access

        return state_access.interrupted(self.origin, self.id, self.attempt)

    def outage_during(self, start: datetime, end: datetime) -> Downtime | None:
        """The first outage that overlaps the period. A time with no zone is in the task's."""
        from schedtui_engine.api import state_access

        first, last = (at if at.tzinfo else at.replace(tzinfo=zones.named(self.timezone)) for at in (start, end))
        outage = state_access.first_outage(self.origin, first.timestamp(), last.timestamp())
        return Downtime.between(outage.start, outage.end) if outage else None

    def once_per_period(self, key: str, fn: Callable[[], T]) -> T | None:
        """Calls `fn` and returns its result, unless it has already completed for this task and key on any server.

        If it raises, returns False or is interrupted, it has not completed. In an `async` task, await this with an
        `async` function.
        """
        from schedtui_engine.api import awaiting, state_access

        result: T | None = awaiting.to_its_end(
            fn, partial(state_access.once, self.origin, self.task, self.id, str(key))
        )
        return result

    def variables(self) -> dict[str, str]:
        """The environment through which other programs learn of this run."""
        return {
            "SCHEDTUI_TASK": self.task,
            "SCHEDTUI_SLOT": iso(self.slot),
            "SCHEDTUI_SLOT_LOCAL": self.scheduled_for.isoformat(),
            "SCHEDTUI_SOURCE": self.source.value,
            "SCHEDTUI_ATTEMPT": str(self.attempt),
            "SCHEDTUI_RUN_ID": self.id,
            "SCHEDTUI_CONTEXT": json.encode(self.context).decode(),
            "SCHEDTUI_RUN": json.encode(self).decode(),
        }


def current_run() -> Run:
    """The run that started this program. Started by hand, it gets one for the present moment."""
    if encoded := os.environ.get("SCHEDTUI_RUN"):
        return json.decode(encoded, type=Run)
    return Run(id="", task="", slot=int(Clock().now()), source=Source.MANUAL)


def run_of(row: Row, task: Task | None) -> Run:
    """The row as user code sees it. One that has not started speaks of its next attempt."""
    last = row.last
    current = last if last and last.status is row.status else None
    return Run(
        id=row.id,
        task=row.task,
        slot=row.slot,
        timezone=task.timing.zone if task else "UTC",
        source=row.source,
        is_replay=row.is_replay,
        attempt=len(row.attempts) + (current is None),
        status=row.status,
        exit_code=current.exit_code if current else None,
        error=current.error or None if current else None,
    )
