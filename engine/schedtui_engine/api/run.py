"""What a task knows about the run that it is."""

import os
from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import lru_cache, partial
from typing import Any, TypeVar

from msgspec import Struct, json

from schedtui_engine.api.origin import Origin
from schedtui_engine.base.clock import Clock
from schedtui_engine.model import params
from schedtui_engine.model.ledger import Row, Source, Status
from schedtui_engine.model.task import Task
from schedtui_engine.timing import zones
from schedtui_engine.timing.moments import iso

__all__ = ["Downtime", "Origin", "Run", "current_run", "run_of"]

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
    task_id: str = ""
    lineages: tuple[str, ...] = ()  # The names that its `once_per_period` records have, if not only `task`.
    slot_before: int | None = None
    date_params: tuple[str, ...] = ()  # Which of `params` are dates, since they travel as text.
    progress_file: str = ""

    def __post_init__(self) -> None:
        for name in self.date_params:
            if isinstance(text := self.params[name], str):
                self.params[name] = date.fromisoformat(text)

    @property
    def scheduled_for(self) -> datetime:
        return self._in_zone(self.slot)

    @property
    def previous_slot(self) -> datetime | None:
        """The slot that the task had before this one, under whatever timing, and whether or not it ran."""
        return None if self.slot_before is None else self._in_zone(self.slot_before)

    @property
    def last_success_slot(self) -> datetime | None:
        """The latest slot before this one that has succeeded on any server. Each use asks the store."""
        from schedtui_engine.api import state_access

        slot = state_access.last_success(self.origin, self.task_id, self.slot)
        return None if slot is None else self._in_zone(slot)

    def progress(self, done: float, total: float | None = None, note: str = "") -> None:
        """Shows in the console how far the run has come. It is cheap enough to call for each item."""
        from schedtui_engine.api.progress import report_progress

        report_progress(self.progress_file, done, total, note)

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
        `async` function. At work that may have been done before a restore, the run stops and is held.
        """
        from schedtui_engine.api import awaiting, state_access

        once = partial(state_access.once, self.origin, self.lineages or (self.task,), self.id, str(key))
        result: T | None = awaiting.to_its_end(fn, once)
        return result

    def variables(self) -> dict[str, str]:
        """The environment through which other programs learn of this run."""
        before = self.slot_before
        return {
            "SCHEDTUI_TASK": self.task,
            "SCHEDTUI_SLOT": iso(self.slot),
            "SCHEDTUI_SLOT_LOCAL": _local_iso(self.slot, self.timezone),
            "SCHEDTUI_PREVIOUS_SLOT": "" if before is None else iso(before),
            "SCHEDTUI_PREVIOUS_SLOT_LOCAL": "" if before is None else _local_iso(before, self.timezone),
            "SCHEDTUI_SOURCE": self.source.value,
            "SCHEDTUI_ATTEMPT": str(self.attempt),
            "SCHEDTUI_RUN_ID": self.id,
            "SCHEDTUI_CONTEXT": json.encode(self.context).decode(),
            "SCHEDTUI_RUN": json.encode(self).decode(),
            **{params.VARIABLE_PREFIX + name.upper(): params.as_text(value) for name, value in self.params.items()},
        }

    def _in_zone(self, slot: int) -> datetime:
        return datetime.fromtimestamp(slot, zones.named(self.timezone))


def current_run() -> Run:
    """The run that started this program. Started by hand, it gets one for the present moment."""
    if encoded := os.environ.get("SCHEDTUI_RUN"):
        return json.decode(encoded, type=Run)
    return Run(id="", task="", slot=int(Clock().now()), source=Source.MANUAL)


def run_of(row: Row, task: Task | None, **fields: Any) -> Run:
    """The row as user code sees it. One that has not started speaks of its next attempt."""
    last = row.last
    current = last if last and last.status is row.status else None
    if task and task.params:
        fields["params"] = given = params.as_python(task, row.params | row.secret_params)
        fields["date_params"] = tuple(name for name, value in given.items() if isinstance(value, date))
    return Run(
        id=row.id,
        task=row.task,
        slot=row.slot,
        timezone=task.timing.zone if task else "UTC",
        source=row.trigger,
        is_replay=row.is_replay,
        attempt=len(row.attempts) + (current is None),
        status=row.status,
        exit_code=current.exit_code if current else None,
        error=current.error or None if current else None,
        task_id=row.task_id,
        lineages=task.lineages if task and task.lineages != (row.task,) else (),
        slot_before=row.previous_slot or (task.timing.last(0, row.slot) if task else None),
        **fields,
    )


@lru_cache(64)  # The runs of one tick share their slot.
def _local_iso(slot: int, zone: str) -> str:
    return datetime.fromtimestamp(slot, zones.named(zone)).isoformat()
