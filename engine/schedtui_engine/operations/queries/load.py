"""How busy the schedule will be, if each run takes its task's usual time."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from graphlib import TopologicalSorter
from itertools import islice, repeat
from statistics import median
from typing import NamedTuple

from msgspec import Struct

from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.chart import Steps
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.operations.queries.upcoming import due_between
from schedtui_engine.state.durations import usual_durations
from schedtui_engine.timing.slots import DAY, Timing

HALF_HOUR = 1800

_GRID = 300  # Seconds. The quietest half hour starts on a multiple of this.
_LONGEST_SEARCH = 31 * DAY
_SAMPLE = 20  # That many tasks of a dynamic source give the usual time of all its tasks.
_UNKNOWN = 1.0  # Seconds for a task that has not succeeded yet.
_MOST_FOR_LATER, _PARTS = 6000, 300
_DENSE = 4  # With more slots than this in a step, they are counted and not placed one by one.


class QuietPeriod(Struct, frozen=True):
    start: int
    end: int
    slots: int
    seconds: float  # Of work, summed over the runs.


class _Run(NamedTuple):
    start: float
    seconds: float
    weight: float  # How many runs it stands for.


class Workload(Struct, frozen=True):
    operator: Operator
    # By timing, how many tasks start that many seconds after each slot and last that long.
    runs: dict[Timing, Counter[tuple[float, float]]]
    lengths: dict[str, float]  # By ledger, how long a run for later takes. Empty if there is no such run.

    def busy(self, steps: Steps) -> list[float]:
        """The seconds of work in each step."""
        return self._busy(steps, self._for_later(steps))

    def _busy(self, steps: Steps, for_later: list[_Run]) -> list[float]:
        work = [0.0] * steps.count

        def add(start: float, seconds: float, count: float) -> None:
            end = start + seconds
            for index in range(max(steps.index(start), 0), min(steps.index(end) + 1, steps.count)):
                work[index] += count * (min(end, steps.edge(index + 1)) - max(start, steps.edge(index)))

        for run in for_later:
            add(*run)
        for timing, runs in self.runs.items():
            if timing.count(steps.start, steps.end) > _DENSE * steps.count:
                each_slot = sum(seconds * count for (_, seconds), count in runs.items())
                for index in range(steps.count):
                    work[index] += each_slot * timing.count(steps.edge(index), steps.edge(index + 1))
                continue
            for (delay, seconds), count in runs.items():
                for slot in timing.slots(max(steps.start - math.ceil(delay + seconds), 0), steps.end):
                    add(slot + delay, seconds, count)
        return work

    def quietest(self, start: float, end: float) -> QuietPeriod | None:
        """The first of the half hours with the least work. None if the period is shorter than that."""
        first, width = math.ceil(start / _GRID) * _GRID, HALF_HOUR // _GRID
        steps = Steps(first, _GRID, int(min(end - first, _LONGEST_SEARCH)) // _GRID)
        if steps.count < width:
            return None
        work = self._busy(steps, for_later := self._for_later(steps))
        seconds, index = min((round(sum(work[at : at + width]), 3), at) for at in range(steps.count - width + 1))
        first, last = steps.edge(index), steps.edge(index + width)
        slots = sum(timing.count(first, last) * runs.total() for timing, runs in self.runs.items())
        slots += round(sum(run.weight for run in for_later if first <= run.start < last))
        return QuietPeriod(first, last, slots, seconds)

    def _for_later(self, steps: Steps) -> list[_Run]:
        """If there are too many to read, the first few in each part of the period stand for the rest of that part."""
        if not self.lengths:
            return []
        store, first = self.operator.store, max(steps.start - math.ceil(max(self.lengths.values())), 0)
        rows = store.find(due_between(first, steps.end, _MOST_FOR_LATER))
        weighed = [(float(row.slot), row, 1.0) for row in rows]
        if len(rows) == _MOST_FOR_LATER:
            size, most, weighed = steps.size * math.ceil(steps.count / _PARTS), _MOST_FOR_LATER // _PARTS, []
            scans = {end: due_between(end - size, end, most) for end in range(steps.start, steps.end + size, size)}
            reading = store.read(*scans.values())
            for end, scan in scans.items():
                rows = reading[scan]
                span = rows[-1].slot - rows[0].slot if len(rows) == most else 0
                weight = (end - rows[0].slot) / (span + 1) if span else 1.0
                weighed += [(rows[0].slot + (row.slot - rows[0].slot) * weight, row, weight) for row in rows]
        return [_Run(at, self.lengths[row.task_id], n) for at, row, n in weighed if row.task_id in self.lengths]


def workload(operator: Operator, view: Overview, tasks: Sequence[Task]) -> Workload:
    """A task that needs another with the same timing starts as that one ends. One that stays paused adds nothing."""
    by_source = defaultdict(list)
    for task in filter(view.is_scheduled, tasks):
        if not view.control.pause_reason(task, view.now + DAY):
            by_source[task.dynamic_source].append(task)
    fixed = by_source.pop("", [])
    sampled = (task for of_source in by_source.values() for task in of_source[:_SAMPLE])
    usual = usual_durations(operator.store, [task.id for task in (*fixed, *sampled)])
    runs: dict[Timing, Counter[tuple[float, float]]] = defaultdict(Counter)
    by_name, ends = {task.name: task for task in fixed}, dict[str, float]()
    for name in TopologicalSorter({task.name: task.needs for task in fixed}).static_order():
        if task_named := by_name.get(name):
            ends[name] = _delay(task_named, by_name, ends) + usual.get(task_named.id, _UNKNOWN)
    for task in fixed:
        runs[task.timing][_delay(task, by_name, ends), usual.get(task.id, _UNKNOWN)] += 1
    for of_source in by_source.values():
        seconds = median([usual[task.id] for task in of_source[:_SAMPLE] if task.id in usual] or [_UNKNOWN])
        for timing, count in Counter(task.timing for task in of_source).items():
            runs[timing][0, seconds] += count
    lengths = {each.id: usual.get(task.id, _UNKNOWN) for task in fixed if view.has_upcoming for each in task.ledgers}
    return Workload(operator, dict(runs), lengths)


def slots_between(
    view: Overview, tasks: Sequence[Task], start: float, end: float, most: int
) -> tuple[list[tuple[Task, int]], int]:
    """The first slots from `start` through `end`, in order, and how many there are in all."""
    first, stop, by_timing = math.ceil(start), int(end) + 1, defaultdict(list)
    for task in filter(view.is_scheduled, tasks):
        by_timing[task.timing].append(task)
    due = heapq.merge(*(zip(each.slots(first, stop), repeat(each)) for each in by_timing), key=lambda pair: pair[0])
    listed = list(islice(((task, slot) for slot, timing in due for task in by_timing[timing]), most))
    return listed, sum(timing.count(first, stop) * len(alike) for timing, alike in by_timing.items())


def _delay(task: Task, by_name: dict[str, Task], ends: dict[str, float]) -> float:
    return max((ends[name] for name in task.needs if name in ends and by_name[name].timing == task.timing), default=0)
