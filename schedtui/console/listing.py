"""Filters, folds and counts the tasks of the Schedule tab. With many tasks this runs off the UI thread."""

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from schedtui.console.filters import Filter
from schedtui_engine.model.task import Task
from schedtui_engine.operations.queries.overview import Overview, TaskState
from schedtui_engine.timing.slots import Timing

_UNFOLDED_MATCHES = 50  # A group in which a filter finds no more than this is not folded.
_MOST_TIMINGS = 200  # A group with more has no next slot, since finding it would hold up the keys.
_HIDDEN = (TaskState.RETIRED, TaskState.FINISHED)


class TaskGroup(Struct, eq=False):
    """The tasks of one dynamic source or one tag, as a single line."""

    name: str
    tasks: list[Task] = []
    quiet: Counter[TaskState] | None = None  # The states that they would have with no open row and no incident.
    timings: tuple[Timing, ...] = ()  # Empty if there are too many.
    is_open: bool = False
    is_tag: bool = False  # It holds all the tasks with a tag of its name, and no other.
    unread: int = 0  # How many tasks it has, while they are still being read.
    next_slot: int | None = 0

    def next_after(self, now: float) -> int | None:
        if self.next_slot is not None and self.next_slot <= now:
            self.next_slot = min(filter(None, (timing.first(int(now) + 1) for timing in self.timings)), default=None)
        return self.next_slot


Entry = Task | TaskGroup


class ListOptions(Struct, frozen=True):
    filter: Filter = Filter()
    by_tag: bool = False
    shows_all: bool = False  # Retired and finished tasks too.
    opened: frozenset[str] = frozenset()

    def group_of(self, task: Task) -> str:
        """A task with several tags is under its first."""
        return task.tags[0] if self.by_tag and task.tags else task.source


class Listing:
    def __init__(
        self,
        view: Overview,
        options: ListOptions,
        with_problems: set[str],
        ordered: Callable[[Sequence[Entry]], Sequence[Entry]],
    ) -> None:
        self.options = options
        self.groups: dict[str, TaskGroup] = {}
        self.hidden = 0
        self._quiet_view = replace(view, open=[], given_up=[], incidents={})
        self._quiet: Counter[TaskState] = Counter()
        self._ids: set[str] = set()
        self._counted: tuple[Overview, dict[str, Counter[TaskState]]] | None = None
        top = self._fold(view, options.filter.tasks(view, with_problems))
        top += (TaskGroup(name, unread=count) for name, count in view.sources.items())
        self.entries: list[Entry] = []
        for entry in ordered(top):
            self.entries.append(entry)
            if isinstance(entry, TaskGroup) and entry.is_open:
                self.entries += ordered(entry.tasks)

    @property
    def count(self) -> int:
        return len(self._ids)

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

    def _fold(self, view: Overview, tasks: list[Task]) -> list[Entry]:
        options, top = self.options, list[Entry]()
        hides = not (options.shows_all or options.filter)
        states: dict[str, list[TaskState]] = {}
        for task in tasks:
            state = self._quiet_view.state_of(task)
            if hides and state in _HIDDEN and not view.unsettled(task.id) and task.id not in view.incidents:
                self.hidden += 1
                continue
            self._ids.add(task.id)
            states.setdefault(name := options.group_of(task), []).append(state)
            if not name:
                top.append(task)
                continue
            if name not in self.groups:
                top.append(self.groups.setdefault(name, TaskGroup(name, is_open=name in options.opened)))
            self.groups[name].tasks.append(task)
        for name, of_group in states.items():
            self._quiet += (quiet := Counter(of_group))
            if group := self.groups.get(name):
                group.quiet, group.timings = quiet, _timings(group.tasks)
                with_tag = sum(task.id not in view.retired for task in view.task_list.by_tag.get(name, ()))
                group.is_tag = not options.filter and with_tag == len(group.tasks) - quiet[TaskState.RETIRED]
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
