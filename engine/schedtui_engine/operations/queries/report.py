"""What became of the slots that were due in a period. The store sums the rows, so none is sampled or left out."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta

from msgspec import Struct
from msgspec.structs import astuple, replace

from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.ledger import FAILURES, RAN, UNDER_WAY, Row, Status, task_position
from schedtui_engine.model.record import sortable
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.ledger import Selection, selected_rows, stretches_at
from schedtui_engine.operations.queries.lookup import tasks_called, tasks_with_tag, zone_for
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.operations.queries.punctuality import Punctuality, grace_of
from schedtui_engine.operations.queries.tasks import ledger_ids
from schedtui_engine.planning.stretches import part_of
from schedtui_engine.state.scans import SlotRange
from schedtui_engine.store.contract import Get, Store
from schedtui_engine.store.summaries import Total, Totals
from schedtui_engine.timing.moments import instant_of, local
from schedtui_engine.timing.slots import DAY

LONGEST_DAYS = 3660

_ROWS_PER_READ = 50_000  # So that no read holds up a store for long.
_MOST_SCANS = 20  # With more tasks than this, one scan of the whole ledger is cheaper than one of each.
_FEW_ROWS = 5000


class Statement(Struct, frozen=True):
    """The slots of one task. `due` is the sum of the rest."""

    task: str
    due: int = 0
    on_time: int = 0
    late: int = 0
    resolved: int = 0
    skipped: int = 0  # By a filter, a lock or a pause, or cancelled by an operator.
    failed: int = 0
    missed: int = 0
    open: int = 0  # Owed, running, or not yet recorded because no tick has come.
    pruned: int = 0


class Account(Struct, frozen=True):
    """A statement, with the lengths of the runs that succeeded."""

    statement: Statement
    tasks: tuple[Task, ...]  # All that have its name: one for each host or timing, and those that have left.
    usual_seconds: float | None  # The mean.
    worst_seconds: float | None


class _Sum:
    def __init__(self) -> None:
        self.slots: Counter[str] = Counter()  # By the name of a field of `Statement`.
        self.timed, self.seconds, self.longest = 0, 0.0, 0.0

    def add(self, total: Total) -> None:
        self.slots[_outcome(total.status, total.owed, total.late)] += total.slots
        if total.status is Status.SUCCEEDED and total.timed:
            self.timed += total.timed
            self.seconds += total.seconds or 0
            self.longest = max(self.longest, total.longest or 0)


def report(
    operator: Operator, view: Overview, start: float, end: float, task: str | None = None, tag: str | None = None
) -> list[Statement]:
    return [account.statement for account in accounts(operator, view, start, end, task, tag)]


def accounts(
    operator: Operator, view: Overview, start: float, end: float, task: str | None = None, tag: str | None = None
) -> list[Account]:
    """One for each name, in the schedule's order. Both ends count, and a slot that is still to come is not due."""
    if task is not None and tag is not None:
        raise BadInput("give a task or a tag, not both")
    zone = zone_for(view, task)
    _check_period(start, end, view.now, zone)
    chosen = tasks_called(view, task) if task is not None else None if tag is None else tasks_with_tag(view, tag)
    by_name = defaultdict(list)
    for each in view.task_list.everything if chosen is None else chosen:
        if not each.merged_into:
            by_name[each.label].append(each)
    first, last = math.ceil(start), int(min(end, view.now))
    groups = [(tasks, [SlotRange(id, first, last) for id in ledger_ids(tasks)]) for tasks in by_name.values()]
    sums = _sums(operator, [window for _, windows in groups for window in windows], view.by_id, view.retired)
    found = [_account(tasks, [sums[window] for window in windows]) for tasks, windows in groups]
    began = min((each.since for tasks in by_name.values() for each in tasks if each.since), default=0)
    if last < began and not any(account.statement.due for account in found):
        raise BadInput(f"the period ends at {local(last, zone)}, before the ledger begins at {local(began, zone)}")
    return [
        account
        for account in found
        if account.statement.due or task is not None or any(each.id not in view.retired for each in account.tasks)
    ]


def total_of(found: Sequence[Account]) -> Statement:
    """The sum of one or more accounts."""
    return Statement("(all)", *map(sum, zip(*(astuple(each.statement)[1:] for each in found), strict=True)))


def on_time_share(statement: Statement) -> str:
    """A percentage of the slots that are not pruned. It is rounded down, so that 100% means all."""
    known = statement.due - statement.pruned
    return f"{statement.on_time * 1000 // known / 10:g}%" if known else ""


def exceptions(
    operator: Operator, view: Overview, found: Sequence[Account], start: float, end: float, *, late: bool = False
) -> Iterator[Row]:
    """The rows of the slots that have not succeeded, newest first. A stretch is cut to the period.

    With `late`, also those that succeeded late. No index has them, so that reads every row of their tasks.
    """
    odd = (each for each in found if _has_exceptions(each.statement) or (late and each.statement.late))
    if not (ids := ledger_ids(task for account in odd for task in account.tasks)):
        return
    first, last = math.ceil(start), int(min(end, view.now))
    selection = Selection(since=first, until=last)
    if not late:
        selection = replace(selection, statuses=frozenset(Status) - RAN)
    # With more rows, the index of statuses is the cheaper way.
    if late or sum(account.statement.due for account in found) < _FEW_ROWS:
        selection = replace(selection, task_ids=ids)
    judge = Punctuality(operator.store, first, last)
    for row in selected_rows(operator, view, selection, None):
        if row.task_id in ids and not row.is_extra and not judge.was_on_time(row, view.by_id.get(row.task_id)):
            yield from filter(None, [part_of(row, first, last + 1)])


def calendar(operator: Operator, task: Task, first_day: date, last_day: date) -> dict[date, Statement]:
    """A statement for each day in the task's zone, up to today."""
    now, zone, ids = int(operator.clock.now()), task.timing.zone, ledger_ids([task])
    days = {}
    for day in (first_day + timedelta(number) for number in range((last_day - first_day).days + 1)):
        if (first := instant_of(day, zone)) <= now:
            days[day] = [SlotRange(id, first, min(instant_of(day, zone, end=True), now)) for id in ids]
    stored = {each.id: each for each in operator.store.find(Get(Task, list(ids)))}
    sums = _sums(operator, [window for windows in days.values() for window in windows], stored, frozenset())
    return {day: _account([task], [sums[window] for window in windows]).statement for day, windows in days.items()}


def _check_period(start: float, end: float, now: float, zone: str) -> None:
    if end < start:
        raise BadInput(f"the period ends at {local(end, zone)}, before its start at {local(start, zone)}")
    if start > now:
        raise BadInput(f"the period starts at {local(start, zone)}, which is still to come")
    if min(end, now) - start > LONGEST_DAYS * DAY:
        raise BadInput(f"the period from {local(start, zone)} is too long: a report covers at most ten years")


def _has_exceptions(statement: Statement) -> bool:
    return statement.due > statement.on_time + statement.late + statement.pruned


def _outcome(status: Status, owed: bool, late: bool = False) -> str:
    if owed or status in UNDER_WAY:
        return "open"
    if status in RAN:
        return "late" if late else "on_time"
    if status in FAILURES:
        return "failed"
    return status.value if status in (Status.RESOLVED, Status.MISSED) else "skipped"


def _account(tasks: list[Task], sums: list[_Sum]) -> Account:
    slots = sum((each.slots for each in sums), Counter[str]())
    timed = sum(each.timed for each in sums)
    return Account(
        Statement(tasks[0].label, slots.total(), **slots),
        tuple(tasks),
        sum(each.seconds for each in sums) / timed if timed else None,
        max(each.longest for each in sums) if timed else None,
    )


def _sums(
    operator: Operator, windows: list[SlotRange], tasks: dict[str, Task], retired: frozenset[str]
) -> dict[SlotRange, _Sum]:
    """A slot that has no row was pruned, or has yet to be recorded. Those two are counted from the timeline."""
    timelines = {each.id: each for each in operator.store.find(Get(Timeline, [each.task_id for each in windows]))}
    unrecorded: dict[tuple[SlotRange, str], tuple[SlotRange, int]] = {}
    for window in (window for window in windows if window.task_id in timelines):
        task, timeline = tasks.get(window.task_id), timelines[window.task_id]
        if task and window.first <= task.pruned_through:
            part = window._replace(last=min(window.last, task.pruned_through))
            unrecorded[window, "pruned"] = part, timeline.count(part.first, part.last + 1)
        if timeline.away or window.task_id not in retired:
            part = window._replace(
                first=max(window.first, timeline.recorded_until, task.pruned_through + 1 if task else 0)
            )
            if count := timeline.count(part.first, part.last + 1):
                unrecorded[window, "open"] = part, count
    sums = _recorded(operator, windows, tasks)
    in_parts = _recorded(operator, [part for part, _ in unrecorded.values() if part not in sums], tasks)
    recorded = {part: (sums.get(part) or in_parts[part]).slots.total() for part, _ in unrecorded.values()}
    for (window, outcome), (part, due) in unrecorded.items():
        sums[window].slots[outcome] += max(due - recorded[part], 0)
    _excuse_waits(operator.store, sums, tasks)
    return sums


def _excuse_waits(store: Store, sums: dict[SlotRange, _Sum], tasks: dict[str, Task]) -> None:
    waited = [each for each in sums if sums[each].slots["late"] and each.task_id in tasks and tasks[each.task_id].needs]
    if not waited:
        return
    judge = Punctuality(store, min(window.first for window in waited), max(window.last for window in waited))
    for window in waited:
        slots = sums[window].slots
        count = min(judge.count_waits(tasks[window.task_id], window), slots["late"])  # A run may have ended since.
        slots.update(on_time=count, late=-count)


def _recorded(operator: Operator, windows: list[SlotRange], tasks: dict[str, Task]) -> dict[SlotRange, _Sum]:
    """The rows that end in each window, and then a correction for the stretch across each of its edges."""
    sums = {window: _Sum() for window in windows}
    if not sums:
        return sums
    graces = {id: grace_of(tasks.get(id)) for id, _, _ in sums}
    (first, last), _ = Counter(window[1:] for window in sums).most_common(1)[0]
    together = {
        window.task_id: window
        for window in sums
        if window[1:] == (first, last) and graces[window.task_id] == grace_of()
    }
    scans: dict[Totals, dict[str, SlotRange]] = {}
    if len(together) > max(_MOST_SCANS, len(tasks) // 2):
        scans[Totals(Total, "by_slot", sortable(first), sortable(last + 1), grace=grace_of())] = together
    else:
        together = {}
    for window in (window for window in sums if together.get(window.task_id) != window):
        start, stop = (task_position(window.task_id, edge) for edge in (window.first, window.last + 1))
        scans[Totals(Total, "by_task", start, stop, grace=graces[window.task_id])] = {window.task_id: window}
    for scan, total in _totals(operator.store, scans):
        if not total.extra and total.id in scans[scan]:
            sums[scans[scan][total.id]].add(total)
    across = stretches_at(operator, {(id, edge) for id, first, last in sums for edge in (first - 1, last)})
    for window, found in sums.items():
        for edge, sign in ((window.first - 1, -1), (window.last, 1)):
            if (row := across.get((window.task_id, edge))) and (part := part_of(row, row.slot, edge + 1)):
                found.slots[_outcome(row.status, row.owed)] += sign * part.count
    return sums


def _totals(store: Store, scans: Iterable[Totals]) -> Iterator[tuple[Totals, Total]]:
    left = {scan: scan.start for scan in scans}
    while left:
        limit = _ROWS_PER_READ // min(len(left), 100)  # A store answers up to 100 queries in one read.
        pages = {scan: replace(scan, start=start, limit=limit) for scan, start in left.items()}
        reading, left = store.read(*pages.values()), {}
        for scan, page in pages.items():
            for total in reading[page]:
                yield scan, total
                if total.next_start:
                    left[scan] = total.next_start
