"""The tasks whose `once_per_period` keys, or whose runs for later, a restore has put in doubt."""

import math

from schedtui_engine.model.ledger import OnceKey
from schedtui_engine.model.record import digest
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import upcoming
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.store.contract import AFTER_ALL, Get, Scan

_ENOUGH = 20  # Tasks.
_PAGE = 500  # Keys, or runs.


def tasks_in_doubt(operator: Operator, view: Overview) -> list[str]:
    """The names of the first that have used keys, and whose doubt has no end."""
    restore, start = view.control.restore, ""
    if not restore or restore.doubt_ends is not None:
        return []
    names, by_lineage = set[str](), {name: task for task in view.tasks for name in task.lineages}
    while len(names) < _ENOUGH and (keys := operator.store.find(Scan(OnceKey, "by_task", start, limit=_PAGE))):
        lineages = {key.task for key in keys} - restore.task_doubt_ends.keys()
        unread = Get(Task, [digest(name) for name in lineages - by_lineage.keys()])  # The view may lack dynamic tasks.
        for task in [by_lineage[name] for name in lineages & by_lineage.keys()] + operator.store.find(unread):
            if task.retired_at is None and restore.end_of_doubt(task.lineages, task) == math.inf:
                names.add(task.name)
        start = digest(keys[-1].task) + AFTER_ALL  # Past the other keys of that task.
    return sorted(names)


def tasks_with_runs_in_doubt(operator: Operator, view: Overview) -> list[str]:
    """The names of those whose next runs for later come from the backup, and whose doubt has no end."""
    restore = view.control.restore
    if not (restore and view.has_upcoming) or restore.doubt_ends is not None:
        return []
    by_ledger = upcoming.soonest(operator.store, _PAGE)
    return sorted(
        task.name
        for task in view.tasks
        if any(row.waiting_since <= restore.noticed_at for row in upcoming.of_task(task, by_ledger))
        and restore.end_of_doubt(task.lineages, None) == math.inf
    )
