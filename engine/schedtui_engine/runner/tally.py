"""The events that follow a run, and those that end a pass."""

import threading
from collections import Counter

from schedtui_engine.api import events
from schedtui_engine.api.run import Run
from schedtui_engine.model.ledger import DONE, FAILURES, Entry, Status
from schedtui_engine.model.task import Task
from schedtui_engine.planning import rows
from schedtui_engine.planning.snapshot import Deployment
from schedtui_engine.state.recorder import Recorded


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


def failures_among(entries: list[Entry], deployment: Deployment) -> list[events.AnyEvent]:
    """`CatchupFailed`, if any of these attempts was a tagged slot's first failure or its last."""
    failed = [entry for entry in entries if entry.status in FAILURES and entry.attempt_limit]
    first = _runs([entry for entry in failed if len(entry.attempts) == 1], deployment)
    exhausted = _runs([entry for entry in failed if entry.given_up], deployment)
    if not first and not exhausted:
        return []
    return [events.CatchupFailed(first, exhausted, max(entry.attempt_limit for entry in failed))]


class Tally:
    """Counts the rows of one line as they are recorded, on whichever thread, and speaks when the last is in."""

    def __init__(self, deployment: Deployment, expected: int) -> None:
        self._deployment = deployment
        self._outstanding = expected
        self._seen: list[Entry] = []
        self._turn = threading.Lock()

    def add(self, recorded: Recorded) -> list[events.AnyEvent]:
        with self._turn:
            self._seen += [recorded.entry] if recorded.ran or recorded.turned_away else []
            self._outstanding -= 1
            return [] if self._outstanding else self._completion() + failures_among(self._seen, self._deployment)

    def _completion(self) -> list[events.AnyEvent]:
        details = _runs([entry for entry in self._seen if entry.is_replay], self._deployment)
        if not details:
            return []
        counts = Counter(run.status for run in details)
        replayed = sum(counts[status] for status in DONE)
        return [events.CatchupCompleted(replayed, counts[Status.SKIPPED], counts[Status.DEFERRED], details)]


def _runs(entries: list[Entry], deployment: Deployment) -> list[Run]:
    return [rows.run_of(entry, deployment.tasks.get(entry.task_id)) for entry in entries]
