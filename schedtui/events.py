"""The events that `Schedule.listen` can hear."""

from schedtui_engine.api.events import (
    BackgroundTaskFinished,
    CatchupCompleted,
    CatchupFailed,
    Event,
    OccurrenceDeferred,
    OccurrenceFailed,
    OccurrenceReplayed,
    OutageRecorded,
    RunEvent,
    SchedulePaused,
    ScheduleResumed,
    TaskFailed,
    TaskFinished,
    TaskLost,
    TaskSkipped,
    TaskStarting,
)

__all__ = [
    "BackgroundTaskFinished",
    "CatchupCompleted",
    "CatchupFailed",
    "Event",
    "OccurrenceDeferred",
    "OccurrenceFailed",
    "OccurrenceReplayed",
    "OutageRecorded",
    "RunEvent",
    "SchedulePaused",
    "ScheduleResumed",
    "TaskFailed",
    "TaskFinished",
    "TaskLost",
    "TaskSkipped",
    "TaskStarting",
]
