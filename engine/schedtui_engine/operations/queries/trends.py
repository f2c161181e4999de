"""Notices that have no alert: failures that ended by themselves, and tasks that have become slower."""

from itertools import chain, islice
from statistics import median

from schedtui_engine.model.ledger import FAILURES, Row, Status
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import ledger
from schedtui_engine.operations.queries.health import Concern, Problem
from schedtui_engine.operations.queries.last_runs import last_runs
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.state.durations import usual_durations
from schedtui_engine.state.scans import SlotRange, rows_ending_in
from schedtui_engine.text.counting import counted, first_of
from schedtui_engine.timing.moments import When, span
from schedtui_engine.timing.slots import DAY

_MOST_ROWS = 20_000  # A slot that succeeded at a later attempt is in no index, so the newest rows are read for those.
_MOST_FAILURES = 1000
_MOST_TASKS = 1000
_COMPARED_FROM, _COMPARED_UNTIL = 60 * DAY, 14 * DAY  # The ages of the runs that show how long a task used to take.
_EARLIER_ROWS, _LEAST_SUCCESSES = 9, 3
_SLOWER_FACTOR, _SLOWER_SECONDS = 3, 10


class Trend(Problem, frozen=True):
    """A notice that has no alert, and that `status` does not show."""

    @property
    def can_be_acknowledged(self) -> bool:
        return False


def recoveries(operator: Operator, view: Overview, since: float, when: When) -> list[Trend]:
    """One notice for all the slots that failed after `since`, of tasks that have succeeded again and are well now."""
    failed = ledger.rows(operator, ledger.Selection(statuses=FAILURES, since=since - DAY))
    newest = ledger.rows(operator, ledger.Selection(since=since - DAY))
    found: dict[str, Row] = {}
    for row in chain(islice(failed, _MOST_FAILURES), islice(newest, _MOST_ROWS)):
        incident = view.incidents.get(row.task_id)
        # An attempt that a restore has stopped or lost is no failure of the task.
        if row.unsettled or row.released or row.status is Status.RESOLVED or (incident and incident.status):
            continue
        if any(attempt.status in FAILURES and (attempt.finished_at or 0) > since for attempt in row.attempts):
            found[row.id] = row
    last = last_runs(operator, {row.task_id for row in found.values()})
    mended = (row for row in found.values() if (success := last[row.task_id].success) and success.slot >= row.slot)
    if not (rows := tuple(sorted(mended, key=lambda row: row.by_slot, reverse=True))):
        return []
    names = view.labels_of(rows)
    subject = counted(len(names), "task") if names[1:] else names[0]
    text = f"failed and recovered since {when(int(since))}" + (f": {first_of(names, 5)}" if names[1:] else "")
    return [Trend(Concern.FAILURE, subject, text, urgent=False, rows=rows, key="recovered")]


def slowdowns(operator: Operator, view: Overview) -> list[Trend]:
    """A notice for each task whose usual time is several times what it was some weeks ago."""
    live = (task for task in view.tasks if task.id not in view.retired and not task.dynamic_source)
    first, last = int(view.now - _COMPARED_FROM), int(view.now - _COMPARED_UNTIL)
    scans = {
        task.id: rows_ending_in(SlotRange(task.id, first, last), limit=_EARLIER_ROWS)
        for task in islice(live, _MOST_TASKS)
    }
    reading = operator.store.read(*scans.values())
    earlier = {id: [row for row in reading[scan] if row.status is Status.SUCCEEDED] for id, scan in scans.items()}
    usual = usual_durations(operator.store, [id for id, rows in earlier.items() if len(rows) >= _LEAST_SUCCESSES])
    found = []
    for id, now in usual.items():
        before = median(row.attempts[-1].duration or 0 for row in earlier[id])
        if now >= max(before * _SLOWER_FACTOR, before + _SLOWER_SECONDS):
            weeks = counted(int(view.now - earlier[id][0].slot) // (7 * DAY), "week")
            text = f"has become slower: usually {span(now)}, up from {span(max(before, 1))} in {weeks}"
            found.append(Trend(Concern.RUN, view.by_id[id].label, text, False, id, key=f"slower {id}"))
    return found
