"""The events that follow a run, and those that end a pass."""

import threading

from schedtui_engine import events
from schedtui_engine.model.entry import DONE, FAILURES, Status
from schedtui_engine.model.task import Task
from schedtui_engine.planning import rows
from schedtui_engine.planning.snapshot import Deployment
from schedtui_engine.run import Run
from schedtui_engine.running.recorder import Recorded


def events_after(recorded: Recorded, task: Task, run: Run) -> list[events.AnyEvent]:
    entry = recorded.entry
    told: list[events.AnyEvent] = []
    if recorded.turned_away:
        told.append(events.TaskSkipped(run, entry.reason))
        if entry.is_replay and entry.status is Status.DEFERRED:
            told.append(events.OccurrenceDeferred(run, entry.reason))
    if not recorded.ran:
        return told
    runtime = entry.attempts[-1].duration or 0.0
    told.append(events.TaskFinished(run, runtime))
    if task.background and not entry.is_replay:
        told.append(events.BackgroundTaskFinished(run, runtime))
    if entry.status in FAILURES:
        told.append(events.TaskLost(run) if entry.status is Status.LOST else events.TaskFailed(run))
    if entry.is_replay and entry.status in DONE:
        told.append(events.OccurrenceReplayed(run, runtime))
    elif entry.is_replay and entry.status in FAILURES:
        told.append(events.OccurrenceFailed(run, len(entry.attempts), entry.given_up))
    return told


class Tally:
    """Counts the rows of one line as they are recorded, on whichever thread, and speaks when the last is in."""

    def __init__(self, deployment: Deployment, expected: int) -> None:
        self._deployment = deployment
        self._outstanding = expected
        self._seen: list[Recorded] = []
        self._turn = threading.Lock()

    def add(self, recorded: Recorded) -> list[events.AnyEvent]:
        with self._turn:
            self._seen += [recorded] if recorded.ran or recorded.turned_away else []
            self._outstanding -= 1
            return [] if self._outstanding else self._summary()

    def _summary(self) -> list[events.AnyEvent]:
        told: list[events.AnyEvent] = []
        heard = self._deployment.release.heard
        if "CatchupCompleted" in heard and (details := [self._run(e) for e in self._seen if e.entry.is_replay]):
            statuses = [run.status for run in details]
            replayed = sum(status in DONE for status in statuses)
            told.append(
                events.CatchupCompleted(
                    replayed, statuses.count(Status.SKIPPED), statuses.count(Status.DEFERRED), details
                )
            )
        failed = [
            each for each in self._seen if each.ran and each.entry.status in FAILURES and each.entry.attempt_limit
        ]
        first = [self._run(each) for each in failed if len(each.entry.attempts) == 1]
        exhausted = [self._run(each) for each in failed if each.entry.given_up]
        if first or exhausted:
            told.append(events.CatchupFailed(first, exhausted, max(each.entry.attempt_limit for each in failed)))
        return told

    def _run(self, recorded: Recorded) -> Run:
        return rows.run_of(recorded.entry, self._deployment.tasks.get(recorded.entry.task_id))
