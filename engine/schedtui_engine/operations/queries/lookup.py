"""From what an operator typed to tasks, runs and ranges of time."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.ledger import Selection, latest_run
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.operations.queries.tasks import find_tasks, ledger_ids
from schedtui_engine.store.contract import Get, Scan, under
from schedtui_engine.timing.moments import local, parse_time

OWED = "owed"  # The ledger can be asked for it like a status.

_RUN_ID = re.compile(r"[0-9a-f]{12}-([0-9a-f]{8}(-[sx][0-9a-f]{4})?|x[0-9a-f]{16})")
_NAMES_COMPARED = 2000  # Comparing a typo with more names than this would be slow.


class UnknownTask(BadInput):
    """No task has that name, key or tag."""


class UnknownRun(BadInput):
    """No row of the ledger has that id."""


def overview_of(operator: Operator, *names: str, rows: bool = True) -> Overview:
    """An overview that is sure to hold only the tasks with these names or keys."""
    if operator.release:
        return overview(operator)
    found = find_tasks(operator, *names)
    tasks = [task for each in found.values() for task in each]
    if not all(found.values()):  # A wrong name gets a suggestion from these. The schedule's own tasks sort first.
        tasks += operator.store.find(Scan(Task, "by_source", limit=_NAMES_COMPARED))
    merged = ledger_ids(tasks) - {task.id for task in tasks}
    return overview(operator, only=tasks + (operator.store.find(Get(Task, list(merged))) if merged else []), rows=rows)


def overview_of_rows(operator: Operator, rows: Iterable[Row]) -> Overview:
    """An overview that holds only the tasks of these rows."""
    return overview(operator, only=operator.store.find(Get(Task, list({row.task_id for row in rows}))))


def tasks_called(view: Overview, text: str) -> list[Task]:
    """Every task with that key or name. One name can have several timings or hosts."""
    tasks = [task for task in view.task_list.everything if not task.merged_into]  # Those of replaced hosts too.
    found = [task for task in tasks if text in (task.key, task.name)]
    found = found or [task for task in tasks if text.casefold() == task.name.casefold()]
    if found:
        return found
    if heir := next((task for task in tasks if text and text in (task.first_name, *task.renamed_from)), None):
        raise UnknownTask(f"{text!r} is now called {heir.name!r}")
    advice = _nearest(text, (task.name for task in view.tasks)) or "`schedtui list` shows the tasks."
    raise UnknownTask(f"no task is called {text[:255]!r}. {advice}")


def one_task(view: Overview, text: str) -> Task:
    found = tasks_called(view, text)
    found = [task for task in found if task.id not in view.retired] or found
    found = [task for task in found if task.own_host == view.settings.host] or found
    if len(found) > 1:
        keys = ", ".join(repr(task.key) for task in found[:10])
        raise BadInput(f"{len(found)} tasks are called {text!r}. Choose one by its key: {keys}")
    return found[0]


def tasks_to_change(view: Overview, text: str) -> list[Task]:
    """Like `tasks_called`, but machines with their own schedules share only the name, so it means one of theirs."""
    found = tasks_called(view, text)
    return [one_task(view, text)] if found[0].per_host else found


def tasks_with_tag(view: Overview, tag: str) -> list[Task]:
    if found := view.task_list.by_tag.get(tag):
        return found
    advice = _nearest(tag, view.task_list.by_tag) or "A task gets one with tag()."
    raise UnknownTask(f"no task has the tag {tag[:255]!r}. {advice}")


def listed_tasks(view: Overview, names: Sequence[str] = (), tag: str | None = None) -> Iterator[Task]:
    """The tasks with the names and the tag. With no names, the list is the one that `check` and `status` count.

    It has a retired task only while that is unsettled, and one line for a task that runs on every server.
    """
    if names:
        named = {task.id: task for name in names for task in tasks_called(view, name)}
        return (task for task in named.values() if tag is None or tag in task.tags)
    tasks = view.tasks if tag is None else tasks_with_tag(view, tag)
    if not (view.retired or view.task_list.has_copies):
        return iter(tasks)
    current = (task for task in tasks if task.id not in view.retired or view.unsettled(task.id))
    copies = groupby(current, lambda task: task.common_key)
    return (min(each, key=partial(_rank_of_copy, view)) for _, each in copies)


def _rank_of_copy(view: Overview, task: Task) -> tuple[bool, bool, bool]:
    """A host on which the task fails or owes comes first, so that the one line does not hide it."""
    return task.id not in view.incidents, not view.unsettled(task.id), task.own_host != view.settings.host


def pause_target(view: Overview, task: str | None, tag: str | None) -> Task | None:
    """The task that a pause is about. None means the tag, which must be known, or else the whole schedule."""
    _refuse_both(task, tag)
    if tag is not None and tag not in view.control.tag_pauses:
        tasks_with_tag(view, tag)
    return None if task is None else tasks_to_change(view, task)[0]


def looks_like_run_id(text: str) -> bool:
    return _RUN_ID.fullmatch(text) is not None


def looks_like_backfill_id(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{12}", text) is not None


def means_a_run(text: str) -> bool:
    """Also true of an id that is cut short or mistyped at its end, so that the nearest ids can be suggested."""
    return re.fullmatch(r"[0-9a-f]{12}-[-0-9a-z]*", text) is not None


def one_run(operator: Operator, id: str) -> Row:
    if looks_like_run_id(id) and (row := operator.store.get(Row, id)):
        return row
    of_task = re.match("[0-9a-f]{12}", id)
    scan = under(Row, "by_task", of_task[0], reverse=True, limit=200) if of_task else None
    recent = (operator.store.find(scan) if scan else []) or operator.store.find(
        Scan(Row, "by_slot", reverse=True, limit=200)
    )
    near = difflib.get_close_matches(id[:40], [row.id for row in recent], n=3)
    advice = f"Did you mean {' or '.join(near)}?" if near else "`schedtui ledger` shows the ids."
    raise UnknownRun(f"there is no run {id[:40]!r}. {advice}")


def runs_with_ids(operator: Operator, run_ids: Sequence[str]) -> list[Row]:
    """Each once, in the order given. Raises `UnknownRun`."""
    stored = {row.id: row for row in operator.store.find(Get(Row, run_ids))}
    return [stored.get(id) or one_run(operator, id) for id in dict.fromkeys(run_ids)]


def run_meant(operator: Operator, target: str) -> Row:
    """The run with that id, or the latest of the task with that name."""
    if means_a_run(target):
        return one_run(operator, target)
    return latest_run_of(operator, tasks_called(overview_of(operator, target), target))


def latest_run_of(operator: Operator, tasks: list[Task]) -> Row:
    if row := latest_run(operator, ledger_ids(tasks)):
        return row
    raise Refused(f"{tasks[0].name} has not run yet")


def attempt_of(row: Row, attempt: int | None) -> int:
    """The number of the attempt that was asked for, or of the last one."""
    if not row.attempts:
        raise Refused(f"run {row.id} has no output, because it has not started: it is {row.status}")
    if attempt is not None and not 1 <= attempt <= len(row.attempts):
        raise BadInput(f"the last attempt of {row.id} is number {len(row.attempts)}")
    return attempt or len(row.attempts)


def zone_for(view: Overview, task: str | None) -> str:
    """The zone in which a command reads and shows times: that of the task that it names, or else the schedule's."""
    return view.zone if task is None else view.zone_of(tasks_called(view, task))


def time_range(start: str | None, end: str | None, now: float, zone: str) -> tuple[float | None, float | None]:
    """Both ends count, so a date as the end stands for its whole day."""
    first = None if start is None else parse_time(start, now, zone)
    last = None if end is None else parse_time(end, now, zone, end=True)
    if first is not None and last is not None and last < first:
        raise BadInput(f"the range ends at {local(last, zone)}, before its start at {local(first, zone)}")
    return first, last


def ledger_selection(
    view: Overview, task: str | None, tag: str | None, statuses: Sequence[str], since: str | None, until: str | None
) -> Selection:
    _refuse_both(task, tag)
    if wrong := [each for each in statuses if each not in (*Status, OWED)]:
        raise BadInput(f"there is no status {wrong[0]!r}. Choose from {', '.join((*Status, OWED))}.")
    tasks = tasks_called(view, task) if task is not None else tasks_with_tag(view, tag) if tag is not None else []
    first, last = time_range(since, until, view.now, zone_for(view, task))
    return Selection(
        task_ids=ledger_ids(tasks) or None,
        statuses=frozenset(Status(each) for each in statuses if each != OWED) if statuses else None,
        owed=OWED in statuses,
        since=first,
        until=last,
    )


def _refuse_both(task: str | None, tag: str | None) -> None:
    if task is not None and tag is not None:
        raise BadInput("give a task or a tag, not both")


def _nearest(text: str, choices: Iterable[str]) -> str:
    names = list(dict.fromkeys(choices))
    near = [name for name in names if text.casefold() in name.casefold()][:5]
    near = near or difflib.get_close_matches(text[:255], names[:_NAMES_COMPARED], n=3, cutoff=0.5)
    return f"Did you mean {' or '.join(map(repr, near))}?" if near else ""
