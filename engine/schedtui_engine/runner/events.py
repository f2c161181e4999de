"""The events that follow a run, and those that end a pass."""

from collections import Counter

from schedtui_engine.api import events
from schedtui_engine.api.run import Downtime, Run, run_of
from schedtui_engine.model.ledger import DONE, FAILURES, Row, Status
from schedtui_engine.model.notice import Lost, Notice, OutageFound, Paused, Skipped
from schedtui_engine.model.task import Task
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.state.recorder import Recorded


def events_after(recorded: Recorded, task: Task, run: Run) -> list[events.AnyEvent]:
    row = recorded.row
    told: list[events.AnyEvent] = []
    if recorded.turned_away:
        told.append(events.TaskSkipped(run, row.reason_text))
        if row.is_replay and row.status is Status.DEFERRED:
            told.append(events.OccurrenceDeferred(run, row.reason_text))
    if not recorded.ran:
        return told
    runtime = row.attempts[-1].duration or 0.0
    told.append(events.TaskFinished(run, runtime))
    if task.background and not row.is_replay:
        told.append(events.BackgroundTaskFinished(run, runtime))
    if row.status in FAILURES:
        told.append(events.TaskLost(run) if row.status is Status.LOST else events.TaskFailed(run))
    if row.is_replay and row.status in DONE:
        told.append(events.OccurrenceReplayed(run, runtime))
    elif row.is_replay and row.status in FAILURES:
        told.append(events.OccurrenceFailed(run, len(row.attempts), row.given_up))
    return told


def event_of(notice: Notice, deployment: Deployment) -> events.AnyEvent:
    if isinstance(notice, Skipped | Lost):
        run = run_of(notice.row, deployment.tasks.get(notice.row.task_id))
        return events.TaskLost(run) if isinstance(notice, Lost) else events.TaskSkipped(run, notice.row.reason_text)
    if isinstance(notice, OutageFound):
        return events.OutageRecorded(Downtime.between(notice.start, notice.end))
    if isinstance(notice, Paused):
        return events.SchedulePaused(notice.task, notice.reason)
    return events.ScheduleResumed(notice.task)


def failures_among(rows: list[Row], deployment: Deployment) -> list[events.AnyEvent]:
    """`CatchupFailed`, if any of these attempts was a replayable slot's first failure or its last."""
    failed = [row for row in rows if row.status in FAILURES and row.attempt_limit]
    first = _runs([row for row in failed if len(row.attempts) == 1], deployment)
    exhausted = _runs([row for row in failed if row.given_up], deployment)
    if not first and not exhausted:
        return []
    return [events.CatchupFailed(first, exhausted, max(row.attempt_limit for row in failed))]


class PassEvents:
    """Collects the rows of one line as they are recorded, and gives the events that follow the last."""

    def __init__(self, deployment: Deployment, expected: int) -> None:
        self._deployment = deployment
        self._outstanding = expected
        self._seen: list[Row] = []

    def add(self, recorded: Recorded) -> list[events.AnyEvent]:
        self._seen += [recorded.row] if recorded.ran or recorded.turned_away else []
        self._outstanding -= 1
        return [] if self._outstanding else self._completion() + failures_among(self._seen, self._deployment)

    def _completion(self) -> list[events.AnyEvent]:
        details = _runs([row for row in self._seen if row.is_replay], self._deployment)
        if not details:
            return []
        counts = Counter(run.status for run in details)
        replayed = sum(counts[status] for status in DONE)
        return [events.CatchupCompleted(replayed, counts[Status.SKIPPED], counts[Status.DEFERRED], details)]


def _runs(rows: list[Row], deployment: Deployment) -> list[Run]:
    return [run_of(row, deployment.tasks.get(row.task_id)) for row in rows]
