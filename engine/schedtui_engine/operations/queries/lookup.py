"""From what an operator typed to a task or a run."""

import difflib
import re

from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.store.contract import Scan, under

_RUN_ID = re.compile(r"[0-9a-f]{12}-[0-9a-f]{8}(-[sx][0-9a-f]{4})?")


class UnknownTask(BadInput):
    pass


def tasks_called(view: Overview, text: str) -> list[Task]:
    """Every task with that key or name. A name can have several timings or hosts."""
    found = [task for task in view.tasks if text in (task.key, task.name)]
    found = found or [task for task in view.tasks if text.casefold() == task.name.casefold()]
    if found:
        return found
    names = list(dict.fromkeys(task.name for task in view.tasks))
    near = [name for name in names if text.casefold() in name.casefold()][:5]
    near = near or difflib.get_close_matches(text[:255], names, n=3, cutoff=0.5)
    hint = f"Did you mean {' or '.join(map(repr, near))}?" if near else "`schedtui list` shows the tasks."
    raise UnknownTask(f"no task is called {text[:255]!r}. {hint}")


def one_task(view: Overview, text: str) -> Task:
    found = tasks_called(view, text)
    found = [task for task in found if task.id not in view.retired] or found
    found = [task for task in found if task.own_host == view.settings.host] or found
    if len(found) > 1:
        raise BadInput(f"{text!r} names {len(found)} tasks. Give a key: {', '.join(repr(t.key) for t in found[:10])}")
    return found[0]


def looks_like_run_id(text: str) -> bool:
    return _RUN_ID.fullmatch(text) is not None


def one_run(operator: Operator, id: str) -> Row:
    if looks_like_run_id(id) and (row := operator.store.get(Row, id)):
        return row
    of_task = re.match("[0-9a-f]{12}", id)
    scan = under(Row, "by_task", of_task[0], reverse=True, limit=200) if of_task else None
    recent = (operator.store.find(scan) if scan else []) or operator.store.find(
        Scan(Row, "by_slot", reverse=True, limit=200)
    )
    near = difflib.get_close_matches(id[:40], [row.id for row in recent], n=3)
    hint = f"Did you mean {' or '.join(near)}?" if near else "`schedtui ledger` shows the ids."
    raise BadInput(f"there is no run {id[:40]!r}. {hint}")
