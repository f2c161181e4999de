"""The table of tasks, in which a dynamic source or a tag can be one line."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace
from textual.content import Content

from schedtui.console.filters import Filter
from schedtui.console.formatting import charts, tasks
from schedtui.console.formatting.text import Part, joined, line
from schedtui.console.formatting.times import brief
from schedtui.console.listing import RELIST_EVERY, Entry, Listing, ListOptions, QuietStates, TaskGroup
from schedtui.console.reader import Reader
from schedtui.console.session import FEW_TASKS, Session
from schedtui.console.widgets.table import REST, Column, MarkableTable, Sorting
from schedtui.presentation import marks
from schedtui.presentation.formats import rough
from schedtui.presentation.timings import timing_in_words
from schedtui_engine.model.ledger import DONE, RAN, Row, Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.last_runs import last_runs
from schedtui_engine.operations.queries.ledger import recent_rows
from schedtui_engine.operations.queries.overview import TaskState
from schedtui_engine.state.durations import usual_durations
from schedtui_engine.text.counting import counted

_RECENT = 12
_ROOMY, _WIDE = 100, 170  # Columns.
_MOST_KEPT = FEW_TASKS + 300  # Tasks whose history is remembered.
_WORST_FIRST = (TaskState.FAILING, TaskState.OWED, TaskState.PAUSED, TaskState.WAITING, TaskState.RUNNING, TaskState.OK)
_IN_THE_TITLE = (TaskState.FAILING, TaskState.OWED, TaskState.PAUSED, TaskState.RUNNING)
_TOOK = "Took, or error"
_BY_HISTORY = (f"Last {_RECENT}", "Last 8", "Last ok", _TOOK)
_RESORT_EVERY = 30  # Seconds. With many tasks, a filter or an order that depends on their states is applied that often.


class History(Struct, frozen=True):
    recent: list[Row] = []  # Newest first.
    succeeded_at: float | None = None
    usual: float | None = None
    version: Hashable = None  # The session's, when it was read.


_UNREAD = History()


class TasksTable(MarkableTable[Entry]):
    def __init__(self, session: Session) -> None:
        strip, last_ok = self._failures_first, self._last_success
        columns: list[Column[Entry]] = [
            Column("Task", self._named, 22, self._name_width, order=lambda entry: entry.name.casefold(), is_name=True),
            Column("State", self._state, width=11, order=self._severity, is_state=True),
            Column("When", self._when, 12, 24, order=self._timing_words, from_width=_ROOMY, below_width=_WIDE),
            Column("When", self._when, 12, 42, order=self._timing_words, from_width=_WIDE),
            Column("When", self._when, 10, REST, order=self._timing_words, below_width=_ROOMY),
            Column(f"Last {_RECENT}", self._strip, width=_RECENT, order=strip, from_width=_ROOMY),
            Column("Last 8", lambda entry: self._strip(entry, 8), width=8, order=strip, below_width=_ROOMY),
            Column("Last ok", self._last_ok, width=7, right=True, order=lambda entry: last_ok(entry) or 0),
            Column("Next", self._next, width=7, right=True, order=self._soonest, from_width=_ROOMY),
            Column("Next", partial(self._next, length=brief), 0, 4, True, self._soonest, below_width=_ROOMY),
            Column("At", self._at, width=12, order=self._soonest, from_width=_WIDE),
            Column(_TOOK, self._took, 16, REST, order=self._longest_first, from_width=_ROOMY),
        ]
        super().__init__("tasks", columns, attrgetter("id"))
        self.session = session
        self.options = ListOptions()
        self.opened: frozenset[str] = frozenset()  # The names of the groups that are open.
        self._arranged: Reader[tuple[Listing, list[Entry]]] = Reader(self, session, self._listed)
        self._reader: Reader[dict[str, History]] = Reader(self, session, self._read)
        self._histories: dict[str, History] = {}
        self._with_problems: set[str] = set()
        self._quiet = QuietStates()
        # The latest listing and those without a filter, so that sorting, and Esc on a filter, need no new one.
        self._kept: dict[tuple[ListOptions, Hashable], Listing] = {}
        self._reads = 0
        self._to_top = False
        self._opening = 0  # The size of a group that is being opened, whose tasks are to be scrolled into sight.

    @property
    def _listing(self) -> Listing | None:
        return self._arranged.value[0] if self._arranged.value else None

    @property
    def notes(self) -> list[Part]:
        view, listing = self.session.view, self._listing
        if not listing or not (view.tasks or view.source_sizes):
            return []
        count = (
            f"{listing.count:,} of {listing.out_of:,}"
            if listing.options.filter
            else f"{listing.count + sum(view.source_sizes.values()):,}"
        )
        hidden = f"h shows {listing.hidden:,} more" if listing.hidden else ""
        return [count, self.marks_note, *_notable(listing.states(view)), (hidden, "faint")]

    @property
    def marked_tasks(self) -> list[Task]:
        """Each is as it is now. They are found by key, since going through 100,000 rows takes too long."""
        by_id, listed = self.session.view.by_id, self._listing.groups if self._listing else {}
        groups = [listed.get(each.name, each) for each in self.marked.values() if isinstance(each, TaskGroup)]
        folded = {task.id: task for group in groups for task in group.tasks}
        others = (each for key, each in self.marked.items() if key not in folded and isinstance(each, Task))
        return [*(by_id.get(task.id, task) for task in others), *folded.values()]

    def recent(self, entry: Entry) -> list[Row]:
        return self._history(entry).recent

    def usual(self, entry: Entry) -> float | None:
        return self._history(entry).usual

    def has_read(self, task: Task) -> bool:
        return task.id in self._histories

    def states(self, group: TaskGroup) -> Counter[TaskState]:
        listing = self._listing
        return listing.states(self.session.view, group) if listing else Counter()

    def update(self, filter: Filter) -> None:
        session, view = self.session, self.session.view
        self._to_top |= filter != self.options.filter and bool(filter)
        self.options = options = replace(self.options, filter=filter)
        self._with_problems = with_problems = {each.task_id for each in session.problems if each.urgent}
        few = len(view.tasks) <= FEW_TASKS

        def version(*, by_state: bool) -> Hashable:
            every = _RESORT_EVERY if by_state else RELIST_EVERY
            pace = (session.version, self._reads) if few and by_state else view.now // every
            return session.tasks_version, session.changes, pace

        wanted = options, version(by_state=bool(filter.statuses or filter.problems_only))
        current = version(by_state=False)
        kept, opened, sorting = self._kept.get(wanted), self.opened, self.sorting

        def arrange() -> tuple[Listing, list[Entry]]:
            listing = kept or Listing(view, options, with_problems, self._quiet)
            unfiltered = {key: each for key, each in self._kept.items() if not key[0].filter and key[1] == current}
            self._kept = unfiltered | {wanted: listing}
            return listing, listing.entries(opened, partial(self.sorted_by, sorting))

        quick = few or bool(kept and (not sorting or kept.size(opened) <= FEW_TASKS))
        self._arranged.compute((wanted, opened, sorting), arrange, sorting and version(by_state=True), quick=quick)
        self._show_listing()

    async def listed(self) -> None:
        await self._arranged.wait()

    def read_histories(self, also: Task | None) -> None:
        """Keeps those in sight up to date, and reads those near them once, so that scrolling finds them there."""
        session, histories = self.session, self._histories
        if self._reader.busy or session.fault:
            return
        sight = (entry for entry in (*self.in_sight, also) if isinstance(entry, Task))
        due = {task.id: task for task in sight if histories.get(task.id, _UNREAD).version != session.version}
        if self.sorting and self.sorting.title in _BY_HISTORY:
            near = self.rows[:FEW_TASKS]
        else:
            near = self.rows[max(self.top - self.page // 2, 0) : self.top + self.page * 3 // 2] if due else ()
        due |= {entry.id: entry for entry in near if isinstance(entry, Task) and entry.id not in histories}
        if due:
            version = session.version
            self._reader.read(
                (frozenset(due), self._reads), lambda operator: _read_histories(operator, list(due.values()), version)
            )

    def ordered(self, rows: Sequence[Entry]) -> Sequence[Entry]:
        """`Listing` has sorted them, with each group's tasks under it."""
        return rows

    def sort(self, sorting: Sorting | None) -> None:
        self.sorting, self._to_top = sorting, True
        self.update(self.options.filter)
        if sorting and sorting.title in _BY_HISTORY and len(self.rows) > FEW_TASKS:
            self.session.say((f"! That column sorts at most {FEW_TASKS:,} tasks. Filter or fold them first.", "warn"))
        self.post_message(self.Moved())

    def toggle_group(self) -> bool:
        if isinstance(group := self.row, TaskGroup):
            self.opened ^= {group.name}
            self._opening = len(group.tasks) if group.name in self.opened else 0
        return isinstance(group, TaskGroup)

    def _show_listing(self) -> None:
        if self._listing and self._to_top and not self._arranged.busy:
            self.restart()
            self._to_top = False
        if self._opening and not self._arranged.busy:
            self.top, self._opening = max(self.top, self.cursor + self._opening - self.page + 1), 0
        # Drawing a list that a later key has outdated would only delay that key.
        is_outdated = self._to_top and self._arranged.busy
        self.show(self._arranged.value[1] if self._arranged.value and not is_outdated else self.rows)

    def _listed(self) -> None:
        self._show_listing()
        self.post_message(self.Moved())

    def _read(self) -> None:
        if len(self._histories) > _MOST_KEPT:
            self._histories = {each.id: self._history(each) for each in self.in_sight if isinstance(each, Task)}
        is_first_read = not (self._reader.value or {}).keys() <= self._histories.keys()
        self._histories |= self._reader.value or {}
        self._reads += not self._reader.error
        self._to_top |= is_first_read and bool(self.sorting and self.sorting.title in _BY_HISTORY) and not self.cursor
        self.update(self.options.filter)
        self.post_message(self.Moved())

    def _history(self, entry: Entry) -> History:
        return self._histories.get(entry.id, _UNREAD) if isinstance(entry, Task) else _UNREAD

    # Cells

    def _name_width(self) -> int:
        """There is room for the indent under an open group, and for the groups' own names and counts."""
        groups = self._listing.groups.values() if self._listing else ()
        indent = 2 if self.opened else 0
        return max([self.session.name_width() + indent, *(self._named(group).cell_length for group in groups)])

    def _named(self, entry: Entry) -> Content:
        if isinstance(entry, TaskGroup):
            return line(
                (f"{'⊟' if entry.name in self.opened else '⊞'} {entry.name}", "accent"),
                (f" {len(entry.tasks) or entry.unread:,}", "soft"),
            )
        indent = "  " if self._listing and self._listing.is_member(entry) else ""
        return line(indent, tasks.name(entry))

    def _state(self, entry: Entry) -> Part:
        if isinstance(entry, Task):
            mark = tasks.state(self.session, entry, self.recent(entry))
            is_unknown = mark is marks.NEW and self.session.operator and not self.has_read(entry)
            return "" if is_unknown else mark.span
        if entry.unread:
            return "reading…", "soft"
        states = self.states(entry)
        worst = min(states, key=_rank, default=TaskState.OK)
        mark = marks.of_state(worst)
        return (mark if len(states) < 2 else mark.saying(f"{states[worst]:,} {mark.word}")).span

    def _when(self, entry: Entry) -> Part:
        if isinstance(entry, Task):
            return tasks.timing(self.session, entry)
        if len(states := self.states(entry)) > 1:
            rest = sorted(states, key=_rank)[1:]
            return joined((_count(state, states[state]) for state in rest), ", ")
        if entry.unread:
            return ""
        if len(entry.timings) == 1:
            return tasks.timing(self.session, entry.tasks[0])
        return counted(len(entry.timings), "timing") if entry.timings else "many timings", "soft"

    def _strip(self, entry: Entry, size: int = _RECENT) -> Part:
        if isinstance(entry, Task):
            return charts.strip(self.recent(entry), size)
        states = self.states(entry)
        worst = sorted(states, key=_rank, reverse=True)[-size:]
        return charts.shares(
            [(states[each], "calm" if each is TaskState.OK else marks.of_state(each).tone) for each in worst], size
        )

    def _last_ok(self, entry: Entry) -> Part:
        if isinstance(entry, TaskGroup) or not self.has_read(entry):
            return ""
        at = self._last_success(entry)
        return (f"{brief(max(self.session.view.now - at, 0))} ago", "soft") if at else ("–", "faint")

    def _next(self, entry: Entry, length: Callable[[float], str] = rough) -> Part:
        if (slot := self._next_slot(entry)) is None:
            return "–", "faint"
        return length((entry.start_of(slot) if isinstance(entry, Task) else slot) - self.session.view.now)

    def _at(self, entry: Entry) -> Part:
        slot = self._next_slot(entry)
        return (self.session.times.slot(slot, entry if isinstance(entry, Task) else None) if slot else "", "soft")

    def _took(self, entry: Entry) -> Part:
        return (
            tasks.activity(self.session, entry, self.recent(entry), self.usual(entry))
            if isinstance(entry, Task)
            else ""
        )

    # Orders

    def _severity(self, entry: Entry) -> tuple[bool, int, int]:
        if isinstance(entry, TaskGroup):
            listing = self._listing
            states = listing.states(self.session.view, entry) if listing else None
            rank = min(map(_rank, states or entry.quiet or ()), default=len(_WORST_FIRST))
            return rank > 0, rank, -(states[_WORST_FIRST[rank]] if states and rank < len(_WORST_FIRST) else 0)
        rank = _rank(self.session.view.state_of(entry))
        return rank > 0 and entry.id not in self._with_problems, rank, 0

    def _timing_words(self, entry: Entry) -> str:
        return timing_in_words(entry) if isinstance(entry, Task) else ""

    def _failures_first(self, entry: Entry) -> int:
        return -sum(
            row.count for row in self.recent(entry) if row.status not in DONE and row.status is not Status.RUNNING
        )

    def _last_success(self, entry: Entry) -> float | None:
        return self._history(entry).succeeded_at

    def _next_slot(self, entry: Entry) -> int | None:
        view = self.session.view
        if isinstance(entry, TaskGroup):
            return None if view.paused else entry.next_after(view.now)
        slot = self.session.next_slot(entry)
        return None if slot is None or view.control.pause_reason(entry, slot) else slot

    def _soonest(self, entry: Entry) -> float:
        return self._next_slot(entry) or math.inf

    def _longest_first(self, entry: Entry) -> float:
        run = tasks.latest_run(self.recent(entry))
        return run.last.started_at - (run.last.finished_at or self.session.view.now) if run and run.last else 1


def _rank(state: TaskState) -> int:
    return _WORST_FIRST.index(state) if state in _WORST_FIRST else len(_WORST_FIRST)


def _count(state: TaskState, count: int) -> Part:
    mark = marks.of_state(state)
    return f"{count:,} {mark.word}", "soft" if state is TaskState.OK else mark.tone


def _notable(states: Counter[TaskState]) -> list[Part]:
    return [_count(state, states[state]) for state in _IN_THE_TITLE if states[state]]


def _read_histories(operator: Operator, wanted: list[Task], version: Hashable) -> dict[str, History]:
    recent = recent_rows(operator, wanted, _RECENT)
    successes = {id: next((row for row in rows if row.status in RAN), None) for id, rows in recent.items()}
    older = last_runs(operator, (id for id, rows in recent.items() if len(rows) == _RECENT and not successes[id]))
    successes |= {id: last.success for id, last in older.items()}
    usual = usual_durations(operator.store, [id for id, row in successes.items() if row])
    return {
        id: History(recent[id], row.attempts[-1].finished_at if row else None, usual.get(id), version)
        for id, row in successes.items()
    }
