"""What listeners are told."""

from datetime import datetime

from msgspec import Struct

from schedtui_engine.api.run import Downtime, Run


class Event(Struct, frozen=True, tag=True):
    """Listen for this to hear every event."""


class RunEvent(Event, frozen=True):
    run: Run

    @property
    def task(self) -> str:
        return self.run.task

    @property
    def scheduled_for(self) -> datetime:
        return self.run.scheduled_for

    @property
    def exit_code(self) -> int | None:
        return self.run.exit_code

    @property
    def error(self) -> str | None:
        return self.run.error


class TaskStarting(RunEvent, frozen=True):
    pass


class TaskFinished(RunEvent, frozen=True):
    """An attempt ended, well or not."""

    runtime: float


class BackgroundTaskFinished(RunEvent, frozen=True):
    """Follows `TaskFinished` for a background task."""

    runtime: float


class TaskSkipped(RunEvent, frozen=True):
    reason: str


class TaskFailed(RunEvent, frozen=True):
    """An attempt failed, timed out or was interrupted."""


class TaskLost(RunEvent, frozen=True):
    """Its runner died or went silent."""


class OccurrenceReplayed(RunEvent, frozen=True):
    runtime: float


class OccurrenceFailed(RunEvent, frozen=True):
    attempts: int
    exhausted: bool


class OccurrenceDeferred(RunEvent, frozen=True):
    reason: str


class CatchupCompleted(Event, frozen=True):
    replayed: int
    skipped: int
    deferred: int
    details: list[Run]  # Every slot that the pass took up, with its `status`.


class CatchupFailed(Event, frozen=True):
    new_failures: list[Run]
    exhausted: list[Run]
    max_attempts: int


class OutageRecorded(Event, frozen=True):
    outage: Downtime


class SchedulePaused(Event, frozen=True):
    task: str | None  # None for the whole schedule.
    reason: str


class ScheduleResumed(Event, frozen=True):
    task: str | None


AnyEvent = (
    TaskStarting
    | TaskFinished
    | BackgroundTaskFinished
    | TaskSkipped
    | TaskFailed
    | TaskLost
    | OccurrenceReplayed
    | OccurrenceFailed
    | OccurrenceDeferred
    | CatchupCompleted
    | CatchupFailed
    | OutageRecorded
    | SchedulePaused
    | ScheduleResumed
)
