"""Filters, folds and counts the tasks of the Schedule tab. With many tasks this runs off the UI thread."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from schedtui.console.filters import Filter
from schedtui.console.keyboard import between_keys
from schedtui.console.session import FEW_TASKS, pauses_in_force
from schedtui_engine.model.task import Task
from schedtui_engine.operations.queries.overview import Overview, TaskState
from schedtui_engine.operations.queries.tasks import count_tasks
from schedtui_engine.timing.slots import Timing

RELIST_EVERY = 600  # Seconds. With many tasks, listing them again is too slow to do whenever a row changes.
_UNFOLDED_MATCHES = 50  # A group in which a filter finds no more than this is not folded.
_MOST_TIMINGS = 200  # A group with more has no next slot, since finding it would hold up the keys.
_HIDDEN = (TaskState.RETIRED, TaskState.FINISHED)


class TaskGroup(Struct, eq=False):
    """The tasks of one dynamic source or one tag, as a single line."""

    name: str
    tasks: list[Task] = []
    quiet: Counter[TaskState] | None = None  # The states that they would have with no open row and no incident.
    timings: tuple[Timing, ...] = ()  # Empty if there are too many.
    unread: int = 0  # How many tasks it has, while they are still being read.
    next_slot: int | None = 0

    @property
    def id(self) -> tuple[str]:
        """No task has it."""
        return (self.name,)

    def next_after(self, now: float) -> int | None:
        if self.next_slot is not None and self.next_slot <= now:
            self.next_slot = min(filter(None, (timing.first(int(now) + 1) for timing in self.timings)), default=None)
        return self.next_slot


Entry = Task | TaskGroup


class ListOptions(Struct, frozen=True):
    filter: Filter = Filter()
    by_tag: bool = False
    shows_all: bool = False  # Retired and finished tasks too.

    def group_of(self, task: Task) -> str:
        """A task with several tags is under its first."""
        return task.tags[0] if self.by_tag and task.tags else task.dynamic_source


class QuietStates:
    """The state that each task would have with no open row and no incident.

    That changes only with the task, with a pause, or when its last slot passes, so it is kept between listings.
    """

    def __init__(self) -> None:
        self._known: dict[str, TaskState] = {}
        self._valid_for: object = None
        self._revision = 0

    def of(self, view: Overview, tasks: list[Task]) -> list[TaskState]:
        quiet, known = replace(view, open=[], given_up=[], incidents={}), self._known
        valid_for = pauses_in_force(view), view.retired, view.control.restores, view.now // RELIST_EVERY
        if valid_for != self._valid_for or len(view.tasks) <= FEW_TASKS:
            known.clear()
        elif view.control.tasks_revision != self._revision:
            for task in between_keys(view.tasks):
                if task.revision > self._revision:
                    known.pop(task.id, None)
        self._valid_for, self._revision = valid_for, view.control.tasks_revision
        return [known.get(task.id) or known.setdefault(task.id, quiet.state_of(task)) for task in between_keys(tasks)]


class Listing:
    def __init__(self, view: Overview, options: ListOptions, with_problems: set[str], quiet: QuietStates) -> None:
        self.options = options
        self.groups: dict[str, TaskGroup] = {}
        self.hidden = 0
        self._quiet_view = replace(view, open=[], given_up=[], incidents={})
        self._quiet: Counter[TaskState] = Counter()
        self._ids: set[str] = set()
        self._counted: tuple[Overview, dict[str, Counter[TaskState]]] | None = None
        tasks = options.filter.tasks(view, with_problems)
        top = self._fold(view, tasks, quiet.of(view, tasks))
        self.count = count_tasks(task for task in between_keys(tasks) if task.id in self._ids)
        self.out_of = view.task_list.count_with_retired
        self._top = [*top, *(TaskGroup(name, unread=count) for name, count in view.source_sizes.items())]

    def size(self, opened: frozenset[str]) -> int:
        return len(self._top) + sum(len(self.groups[name].tasks) for name in opened & self.groups.keys())

    def entries(self, opened: frozenset[str], ordered: Callable[[Sequence[Entry]], Sequence[Entry]]) -> list[Entry]:
        """The lines of the table, with each open group's tasks under it."""
        entries: list[Entry] = []
        for entry in ordered(self._top):
            entries.append(entry)
            if isinstance(entry, TaskGroup) and entry.name in opened:
                entries += ordered(entry.tasks)
        return entries

    def is_member(self, task: Task) -> bool:
        return self.options.group_of(task) in self.groups

    def states(self, view: Overview, group: TaskGroup | None = None) -> Counter[TaskState]:
        """Counts the states of a group, or of all that is listed. Only tasks with rows or incidents are looked at."""
        if not self._counted or self._counted[0] is not view:
            counts = {"": self._quiet.copy()} | {name: Counter(each.quiet) for name, each in self.groups.items()}
            for id in self._ids.intersection({*view.incidents, *(row.task_id for row in view.open + view.given_up)}):
                if task := view.by_id.get(id):
                    for name in counts.keys() & {"", self.options.group_of(task)}:
                        counts[name][self._quiet_view.state_of(task)] -= 1
                        counts[name][view.state_of(task)] += 1
            self._counted = view, counts
        return +self._counted[1].get(group.name if group else "", Counter())

    def _fold(self, view: Overview, tasks: list[Task], quiet_states: list[TaskState]) -> list[Entry]:
        options, top = self.options, list[Entry]()
        hides = not (options.shows_all or options.filter)
        states: defaultdict[str, list[TaskState]] = defaultdict(list)
        for task, state in zip(between_keys(tasks), quiet_states, strict=True):
            if state in _HIDDEN and hides and not view.unsettled(task.id) and task.id not in view.incidents:
                self.hidden += 1
                continue
            self._ids.add(task.id)
            states[name := options.group_of(task)].append(state)
            if not name:
                top.append(task)
            elif group := self.groups.get(name):
                group.tasks.append(task)
            else:
                top.append(self.groups.setdefault(name, TaskGroup(name, [task])))
        for name, of_group in states.items():
            self._quiet += (quiet := Counter(of_group))
            if group := self.groups.get(name):
                group.quiet, group.timings = quiet, _timings(group.tasks)
                if options.filter and not options.by_tag and len(group.tasks) <= _UNFOLDED_MATCHES:
                    top[top.index(group) : top.index(group) + 1] = self.groups.pop(name).tasks
        return top


def _timings(tasks: list[Task]) -> tuple[Timing, ...]:
    found: set[Timing] = set()
    for task in tasks:
        found.add(task.timing)
        if len(found) > _MOST_TIMINGS:
            return ()
    return tuple(found)
