"""The tasks that an operator sees: the published ones, and over them those of the schedule on this machine."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from operator import attrgetter

from msgspec.structs import replace

from schedtui_engine.model.record import digest
from schedtui_engine.model.schedules import Alias
from schedtui_engine.model.task import Task, name_position
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.operations.operator import Operator
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.store.contract import Get, under
from schedtui_engine.text.counting import counted


class TaskList:
    """It is rebuilt only when a task or the set of hosts changes, since there may be 100,000."""

    def __init__(
        self,
        published: dict[str, Task],
        local: Deployment | None = None,
        gone_hosts: frozenset[str] = frozenset(),
        local_is_all: bool = True,
    ) -> None:
        """`local_is_all` says that no other host ticks, so a task that the local schedule lacks is on its way out."""
        self.published = published
        self.by_id = dict(published)
        retired = {id for id, task in published.items() if task.retired_at is not None}
        if local:
            for id, task in local.defined.items():
                if known := published.get(id):  # One that is `on_host` elsewhere runs, although not here.
                    task = task.as_stored(known, task.schedules)
                    task = replace(task, dormant=known.dormant) if task.hosts else task
                self.by_id[id] = task
            retired |= {id for id, task in published.items() if local_is_all and _belongs_to(task, local)}
            retired -= local.defined.keys()
        replaced = (
            {id for id, task in self.by_id.items() if task.own_host in gone_hosts and not task.per_host}
            if gone_hosts
            else set()
        )
        self.retired = frozenset(retired | replaced)
        self.everything = _in_order(self.by_id.values(), self.retired)
        hidden = replaced | {id for id, task in self.by_id.items() if task.merged_into}
        self.shown = [task for task in self.everything if task.id not in hidden] if hidden else self.everything

    def agrees_with(self, local: Deployment) -> bool:
        """Whether the local schedule is published just as it is, so that laying it over these would change no task."""
        published = self.published
        for id, task in local.defined.items():
            if (known := published.get(id)) is None or known != task.as_stored(known, known.schedules):
                return False
        others = published.keys() - local.defined.keys() - self.retired if len(published) > len(local.defined) else ()
        return not any(_belongs_to(published[id], local) for id in others)

    @cached_property
    def host_bound(self) -> list[Task]:
        return [task for task in self.shown if task.hosts and task.id not in self.retired]

    @cached_property
    def has_copies(self) -> bool:
        """Whether any task is here more than once, as one that runs on every server is."""
        return count_tasks(self.by_id.values()) < len(self.by_id)

    @cached_property
    def has_deadlines(self) -> bool:
        return any(task.done_by for task in self.shown)

    @cached_property
    def by_tag(self) -> dict[str, list[Task]]:
        found = defaultdict(list)
        for task in self.shown:
            for tag in task.tags:
                found[tag].append(task)
        return dict(found)

    @cached_property
    def count(self) -> int:
        return count_tasks(task for task in self.shown if task.id not in self.retired)

    @cached_property
    def count_with_retired(self) -> int:
        return count_tasks(self.shown)


def _in_order(tasks: Collection[Task], retired: frozenset[str]) -> list[Task]:
    """A sort blocks other threads, and a key that is one number or string sorts several times as fast as a tuple."""
    if not retired and len({task.order for task in tasks}) == len(tasks):
        return sorted(tasks, key=attrgetter("order"))
    return sorted(tasks, key=lambda task: f"{task.id in retired:d}{task.order:09}{task.name}\0{task.key}")


def count_tasks(tasks: Iterable[Task]) -> int:
    """As `check` counts them: a task that runs on every server is one."""
    return len({task.common_key for task in tasks})


def find_tasks(operator: Operator, *texts: str) -> dict[str, list[Task]]:
    """For each text, the published tasks with that key, or that name in any case. No other task is read."""
    named = {text: under(Task, "by_name", name_position(text)) for text in texts}
    ids = [digest(text) for text in texts]
    keyed, aliases = Get(Task, ids), Get(Alias, ids)
    reading = operator.store.read(keyed, aliases, *named.values())
    inherited = [alias.ledgers[0].id for alias in reading[aliases]]
    by_key = {
        task.key: task for task in reading[keyed] + (operator.store.find(Get(Task, inherited)) if inherited else [])
    }
    found = {}
    for text, scan in named.items():
        matches = [task for task in reading[scan] if text.casefold() == task.name.casefold()]
        matches += [by_key[text]] if text in by_key else []
        found[text] = list({task.id: task for task in matches if not task.merged_into}.values())
    return found


def timeline_of(operator: Operator, task: Task) -> Timeline:
    """An empty one before the task's first tick."""
    return operator.store.get(Timeline, task.id) or Timeline(id=task.id)


def ledger_ids(tasks: Iterable[Task]) -> frozenset[str]:
    """The ids under which the tasks' rows are kept."""
    return frozenset(ledger.id for task in tasks for ledger in task.ledgers)


def _belongs_to(task: Task, local: Deployment) -> bool:
    return task.schedules == (local.name,) and not task.dynamic_source and task.own_host in ("", local.settings.host)


def subject_of(tasks: Sequence[Task]) -> str:
    names = {task.label for task in tasks}
    return tasks[0].label if len(names) == 1 else counted(len(names), "task")
