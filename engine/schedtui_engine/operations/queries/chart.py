"""Tasks against time, in equal steps. The cost follows the number of steps, not the length of the history."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import DONE, FAILURES, Row, Status
from schedtui_engine.model.record import sortable
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.operations.queries.tasks import ledger_ids
from schedtui_engine.state.scans import SlotRange, outages, rows_ending_in
from schedtui_engine.store.contract import AFTER_ALL, Scan
from schedtui_engine.timing.slots import END_OF_TIME, Timing

_ROWS_PER_LANE = 100  # A busier lane is sampled, one row for each step.
_ROWS_PER_STATUS = 1000
_NOTABLE = (*sorted(FAILURES), Status.MISSED)


class Steps(Struct, frozen=True):
    start: int
    size: int  # Seconds.
    count: int

    @property
    def end(self) -> int:
        return self.edge(self.count)

    def edge(self, index: int) -> int:
        return self.start + index * self.size

    def index(self, instant: float) -> int:
        return int((instant - self.start) // self.size)


class Lane(Struct, frozen=True):
    past: dict[int, Row]  # By step: the row that most needs to be seen.
    ahead: frozenset[int]  # The steps in which a slot is still to come.


class Chart(Struct, frozen=True):
    steps: Steps
    lanes: dict[str, Lane]
    outages: list[Outage]


def chart(operator: Operator, view: Overview, tasks: Sequence[Task], steps: Steps) -> Chart:
    rows = _rows(operator, ledger_ids(tasks), steps)
    lanes = {task.id: lane(view, task, (row for id in ledger_ids([task]) for row in rows[id]), steps) for task in tasks}
    return Chart(steps, lanes, outages(operator.store, steps.start, steps.end))


def lane(view: Overview, task: Task, rows: Iterable[Row], steps: Steps) -> Lane:
    past: dict[int, Row] = {}
    for row in sorted((*rows, *view.unsettled(task.id)), key=_weight):
        if row.timing:
            past |= dict.fromkeys(_steps_with_slots(row.timing, row.slot, row.through + 1, steps), row)
        else:
            past[steps.index(row.slot)] = row
    idle = task.dormant or task.id in view.retired
    return Lane(past, frozenset(() if idle else _steps_with_slots(task.timing, int(view.now) + 1, steps.end, steps)))


def _rows(operator: Operator, task_ids: frozenset[str], steps: Steps) -> dict[str, list[Row]]:
    last = steps.end - 1
    within = {
        id: rows_ending_in(SlotRange(id, steps.start, last), reverse=True, limit=_ROWS_PER_LANE) for id in task_ids
    }
    beyond = {id: rows_ending_in(SlotRange(id, steps.end, END_OF_TIME - 1), limit=1) for id in task_ids}
    reading = operator.store.read(*within.values(), *beyond.values())
    rows = {id: reading[within[id]] + reading[beyond[id]] for id in task_ids}
    busy = {id: reading[scan][-1].through for id, scan in within.items() if len(reading[scan]) == _ROWS_PER_LANE}
    if not busy:
        return rows
    scans = [
        rows_ending_in(SlotRange(id, steps.edge(index), steps.edge(index + 1) - 1), limit=1)
        for id, reached in busy.items()
        for index in range(steps.index(reached) + 1)
    ]
    for status in _NOTABLE:  # A sample could pass over the one run that went wrong.
        start, stop = f"{status}:{sortable(steps.start)}", f"{status}:{sortable(last)}{AFTER_ALL}"
        scans.append(Scan(Row, "by_status", start, stop, True, _ROWS_PER_STATUS))
    reading = operator.store.read(*scans)
    for row in (row for scan in scans for row in reading[scan] if row.task_id in busy):
        rows[row.task_id].append(row)
    return rows


def _steps_with_slots(timing: Timing, start: int, stop: int, steps: Steps) -> Iterator[int]:
    start, stop = max(start, steps.start), min(stop, steps.end)
    while (slot := timing.first(start, stop)) is not None:
        yield steps.index(slot)
        start = steps.edge(steps.index(slot) + 1)


def _weight(row: Row) -> tuple[bool, ...]:
    status = row.status
    return status in FAILURES, row.is_open, status is Status.MISSED, row.is_replay, status in DONE
