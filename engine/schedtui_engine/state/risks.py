"""Whether slots will meet their `done_by`, if they and the runs that they wait for take their usual times.

It follows `needs`, the tick's line and the run that holds a lock or resource now. It leaves out queues that have yet
to form, so it errs towards good news. No plan reads it, so it never changes what runs.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import StrEnum
from functools import cache, cached_property
from itertools import islice

from msgspec import Struct

from schedtui_engine.alerts.wording import of_risk
from schedtui_engine.model.alert import Alert, Incident
from schedtui_engine.model.control import CONTROL, Control
from schedtui_engine.model.ledger import DONE, FAILURES, Row, Status, slot_id
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Deadline, Task
from schedtui_engine.planning.deadlines import is_settled
from schedtui_engine.state.durations import ENOUGH, usual_durations
from schedtui_engine.state.scans import open_rows, rows_of_slots
from schedtui_engine.store.contract import Get, Store
from schedtui_engine.timing.moments import When, iso, span
from schedtui_engine.timing.slots import DAY, Timing

_MOST_WATCHED = 200  # The nearest deadlines.
_SLOTS_OF_A_TASK = 50


class Prospect(StrEnum):
    DONE = "done"
    ON_TIME = "on_time"
    AT_RISK = "at_risk"
    UNKNOWN = "unknown"


class _Step(Struct, eq=False):
    """One slot on the way to a deadline."""

    task: Task
    slot: int
    row: Row | None  # Its open row, or later the one with which it ended.
    is_over: bool  # Its time has passed, and it is not owed.
    before: list["_Step"] = []
    usual: float = 0
    ends_at: float = 0
    doing: str = ""  # Follows "it", and has `{}` in the place of `moment`.
    moment: float = 0
    cause: "_Step | None" = None  # The first on its longest path, if that is another.
    unknown: str = ""  # The name of a task on its way that has too few successes.


class Outlook(Struct, frozen=True):
    task: Task
    slot: int
    deadline: int
    step: _Step

    @property
    def is_under_way(self) -> bool:
        """Whether its own slot, or the one that holds it up, is owed or running."""
        return any(step and step.row and step.row.is_open for step in (self.step, self.step.cause))

    @property
    def expected_at(self) -> float | None:
        return self.step.ends_at if 0 < self.step.ends_at < math.inf and not self.step.unknown else None

    @property
    def verdict(self) -> Prospect:
        if self.step.is_over and self.step.ends_at < math.inf:
            return Prospect.DONE
        if self.step.unknown and self.step.ends_at < math.inf:
            return Prospect.UNKNOWN
        return Prospect.AT_RISK if self.step.ends_at > self.deadline else Prospect.ON_TIME

    def words(self, when: When) -> str:
        """A phrase that can follow a colon."""
        step, cause = self.step, self.step.cause or self.step
        words = "it " if cause is step else f"it waits for {cause.task.name}, which "
        words += cause.doing.format(when(int(cause.moment)))
        if step.is_over or step.ends_at == math.inf:
            return words
        if step.unknown:
            return f"{step.unknown} has succeeded fewer than {ENOUGH} times, so its usual time is not known"
        late = step.ends_at - self.deadline
        margin = f"end {span(max(late, 1))} late" if late > 0 else f"have {span(-late)} to spare"
        return f"{words} and usually takes {span(max(cause.usual, 1))}, so it would {margin}"


class Lookahead:
    """`open` is every row that is owed or running. `is_ticked` says whether any server ticks a task's schedule."""

    def __init__(
        self,
        store: Store,
        tasks: Iterable[Task],
        open: list[Row],
        control: Control,
        now: float,
        is_ticked: Callable[[Task], bool] = lambda _: True,
    ) -> None:
        self._store, self._control, self._now, self._is_ticked = store, control, now, is_ticked
        self._tasks = {task.id: task for task in tasks if not (task.merged_into or task.error)}
        self._by_id = {row.id: row for row in open if row.task_id in self._tasks}
        self._stretches: dict[str, list[Row]] = defaultdict(list)
        for row in (row for row in self._by_id.values() if row.count > 1 or row.timing):
            self._stretches[row.task_id].append(row)
        self._steps: dict[str, _Step] = {}
        self._line_at = cache(self._line)

    def until(self, end: float) -> list[Outlook]:
        """Each deadline from now to `end`, the nearest first."""
        return self._outlooks(self._tasks.values(), end, None)

    def at_risk(self) -> list[Outlook]:
        """Those of slots that are owed or running, or that wait for one which is."""
        moving = {row.task_id for row in self._by_id.values()}
        needed_by = defaultdict(list)
        for task in (task for task in self._tasks.values() if task.needs) if moving else ():
            for other in self._needed(task):
                needed_by[other.id].append(task.id)
        pending = list(moving)
        while pending:
            pending += (added := set(needed_by.pop(pending.pop(), ())) - moving)
            moving |= added
        found = self._outlooks((self._tasks[id] for id in moving), self._now + DAY, _MOST_WATCHED)
        sure = (each for each in found if each.is_under_way and not each.step.unknown)
        return [each for each in sure if each.verdict is Prospect.AT_RISK]

    def _outlooks(self, tasks: Iterable[Task], end: float, limit: int | None) -> list[Outlook]:
        @cache
        def deadlines(timing: Timing, done_by: Deadline) -> list[tuple[int, int]]:
            slots = islice(timing.slots(done_by.last_slot_due(self._now, timing.zone) + 1, int(end)), _SLOTS_OF_A_TASK)
            return [(deadline, slot) for slot in slots if (deadline := done_by.of(slot, timing.zone)) <= end]

        found = [
            (deadline, slot, task.order, task.id)
            for task in tasks
            if task.done_by and not task.dormant
            for deadline, slot in deadlines(task.timing, task.done_by)
            if slot >= task.since
        ]
        nearest = heapq.nsmallest(limit or len(found), found)
        outlooks = [Outlook(task := self._tasks[id], slot, at, self._step(task, slot)) for at, slot, _, id in nearest]
        self._estimate([each.step for each in outlooks])
        return outlooks

    def _step(self, task: Task, slot: int, row: Row | None = None) -> _Step:
        id = row.id if row else slot_id(task.id, slot)
        if id not in self._steps:
            row = self._by_id.get(id) or next((e for e in self._stretches.get(task.id, ()) if e.covers(slot)), None)
            self._steps[id] = _Step(task, slot, row, is_over=row is None and task.start_of(slot) <= self._now)
        return self._steps[id]

    def _estimate(self, last: list[_Step]) -> None:
        """Gives each step its end, after all that come before it. A chain can be too long for recursion."""
        order, seen, pending = [], set(), [(step, False) for step in last]
        while pending:
            step, is_ready = pending.pop()
            if is_ready:
                order.append(step)
            elif step not in seen:
                seen.add(step)
                step.before = [] if step.is_over else list(self._before(step))
                pending += [(step, True), *((each, False) for each in step.before)]
        over = {(step.task.id, step.slot): step for step in order if step.is_over}
        ended = rows_of_slots(self._store, over)
        for key, step in over.items():
            step.row = ended.get(key)
            # In its first minute, a slot may still be waiting for its tick.
            step.is_over = step.row is not None or step.task.start_of(step.slot) < self._now - 60
        usual = usual_durations(self._store, {step.task.id for step in order if not step.is_over}, ENOUGH)
        for step in order:
            step.doing, step.moment, start = self._start(step)
            step.usual = 0 if step.is_over else usual.get(step.task.id, 0)
            step.unknown = "" if step.is_over or step.task.id in usual else step.task.name
            for other in step.before:
                step.unknown = step.unknown or other.unknown
                if other.ends_at > start:
                    start, step.cause = other.ends_at, other.cause or other
            step.ends_at = start if step.is_over else max(start + step.usual, self._now)

    def _start(self, step: _Step) -> tuple[str, float, float]:
        """What it is doing, the moment in those words, and when it starts if nothing is before it."""
        row, due = step.row, step.task.start_of(step.slot)
        is_ticked = self._is_ticked(step.task)
        if step.is_over and (is_settled(row) if row else is_ticked):
            ended = row.last.finished_at if row and row.last and row.status in DONE else 0
            return f"is {row.status}" if row else "is not owed", 0, ended or 0
        if row and row.status is Status.RUNNING:
            return "started at {}", row.attempts[-1].started_at, row.attempts[-1].started_at
        if row and (step.is_over or row.is_held):
            state = "is held" if row.is_held else "has failed" if row.status in FAILURES else f"is {row.status}"
            return state + " for {}, and will not run by itself", step.slot, math.inf
        if not is_ticked:
            return "cannot start while no server ticks it", 0, math.inf
        start = max(due, self._now, (row and row.retry_at) or 0)
        if hold := self._control.pause_reason(step.task, start):
            pause = self._control.pause_of(step.task) if hold.task else self._control.pause
            resumes = pause.until if pause and step.task.replay and hold.cause is Cause.PAUSE else None
            return ("is paused until {}", resumes, resumes) if resumes else ("is paused", 0, math.inf)
        if start > self._now:
            return "is due at {}" if start == due else "is tried again at {}", start, start
        return "has not started", 0, start

    def _before(self, step: _Step) -> Iterator[_Step]:
        row, task = step.row, step.task
        if row and row.status is Status.RUNNING:
            return
        for other in self._needed(task):
            if slot := other.timing.last(0, step.slot + 1):
                yield self._step(other, slot)
        if row and row.reason and (holder := self._by_id.get(row.reason.run_id)):
            yield self._step(self._tasks[holder.task_id], holder.slot, holder)
        if ahead := self._line_at(step.slot).get(task.id):
            yield self._step(ahead, step.slot)

    def _needed(self, task: Task) -> list[Task]:
        return [other for name in task.needs for other in self._by_name.get(name, ())]

    def _line(self, slot: int) -> dict[str, Task]:
        """By the id of each task that waits its turn in the line of that tick, the task ahead of it."""
        tasks = [task for timing, tasks in self._in_line.items() if timing.includes(slot) for task in tasks]
        last: dict[tuple[str, ...], Task] = {}
        ahead = {}
        for task in sorted(tasks, key=lambda task: task.order):
            row = self._by_id.get(slot_id(task.id, slot))
            if bool(row and row.owner) if slot <= self._now else not self._control.pause_reason(task, slot):
                if task.schedules[:1] in last:
                    ahead[task.id] = last[task.schedules[:1]]
                if row or not task.needs:  # A task that must wait for another does not hold up the line.
                    last[task.schedules[:1]] = task
        return ahead

    @cached_property
    def _by_name(self) -> Mapping[str, list[Task]]:
        found = defaultdict(list)
        for task in self._tasks.values():
            found[task.name].append(task)
        return found

    @cached_property
    def _in_line(self) -> Mapping[Timing, list[Task]]:
        found = defaultdict(list)
        for task in self._tasks.values():
            if not (task.runs_apart or task.jitter_seconds or task.dormant or task.own_host):
                found[task.timing].append(task)
        return found


def announce_risks(store: Store, tasks: Iterable[Task], now: float) -> list[Alert]:
    """Stores one alert for each slot that is newly at risk, unless its task is acknowledged."""
    open, control = open_rows(), Get(Control, (CONTROL,))
    reading = store.read(open, control)
    risks = Lookahead(store, tasks, reading[open], reading.one(control) or Control(), now).at_risk()
    nearest = {risk.task.id: risk for risk in reversed(risks)}

    def decide(changes: Changes) -> list[Alert]:
        incidents, alerts = {each.id: each for each in store.find(Get(Incident, list(nearest)))}, []
        for id, risk in nearest.items():
            incident = incidents.get(id) or Incident(id=id, run_id=slot_id(id, risk.slot), slot=risk.slot)
            if incident.risk_deadline < risk.deadline and not incident.ack_at(now):
                changes.put(incident, risk_deadline=risk.deadline)
                alerts.append(changes.put(of_risk(risk.task, risk.deadline, risk.words(iso), now)))
        return alerts

    return store.update(decide) if nearest else []
