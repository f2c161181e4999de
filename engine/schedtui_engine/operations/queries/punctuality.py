"""Whether a slot was done on time."""

from bisect import bisect_right

from schedtui_engine.model.ledger import RAN, Row
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.task import Task, name_position
from schedtui_engine.state.scans import SlotRange, rows_ending_in
from schedtui_engine.store.contract import Store, under

_ON_TIME_WITHIN = 60  # Seconds.
_ROWS_PER_READ = 5000
_ROWS_BEFORE = 20  # Enough to find a task's last slot before the period, among runs by hand.


def grace_of(task: Task | None = None) -> int:
    """Seconds from a slot to the start of the attempt that succeeded, within which it is on time."""
    return _ON_TIME_WITHIN + (task.jitter_seconds if task else 0)


def began_in_time(row: Row, task: Task | None) -> bool:
    return row.status in RAN and row.attempts[-1].started_at - row.slot <= grace_of(task)


class Punctuality:
    """Judges slots from `first` to `last`. A slot that only waited for a punctual run that it needs is on time."""

    def __init__(self, store: Store, first: int, last: int) -> None:
        self._store, self._first, self._last = store, first, last
        self._rows: dict[str, list[Row]] = {}
        self._named: dict[str, list[Task]] = {}
        self._excused: dict[str, bool] = {}  # By run id.

    def was_on_time(self, row: Row, task: Task | None) -> bool:
        if began_in_time(row, task):
            return True
        if row.status in RAN and task and task.needs and row.id not in self._excused:
            self._excused[row.id] = False  # Tasks of different releases can need each other.
            self._excused[row.id] = self._only_waited(row, task)
        return self._excused.get(row.id, False)

    def _only_waited(self, row: Row, task: Task) -> bool:
        needed = [found for name in task.needs if (found := self._latest(name, row.slot))]
        ready = max((each.attempts[-1].finished_at or 0 for each, _ in needed if each.attempts), default=0)
        prompt = row.attempts[-1].started_at - ready <= _ON_TIME_WITHIN
        return prompt and all(self.was_on_time(*each) for each in needed)

    def count_waits(self, task: Task, window: SlotRange) -> int:
        """How many slots were on time although they began late, which a store's sums cannot tell."""
        rows = (row for row in self._rows_of(window.task_id) if window.first <= row.slot <= window.last)
        return sum(not began_in_time(row, task) and self.was_on_time(row, task) for row in rows)

    def _latest(self, name: str, slot: int) -> tuple[Row, Task] | None:
        if name not in self._named:
            found = self._store.find(under(Task, "by_name", name_position(name)))
            self._named[name] = [task for task in found if task.name == name]
        latest = [
            (rows[index - 1], task)
            for task in self._named[name]
            if (index := bisect_right(rows := self._rows_of(task.id), slot, key=lambda row: row.slot))
        ]
        return max(latest, key=lambda each: each[0].slot, default=None)

    def _rows_of(self, task_id: str) -> list[Row]:
        if task_id not in self._rows:
            before = rows_ending_in(SlotRange(task_id, 0, self._first - 1), reverse=True, limit=_ROWS_BEFORE)
            within = self._store.each(rows_ending_in(SlotRange(task_id, self._first, self._last)), _ROWS_PER_READ)
            rows = [*reversed(self._store.find(before)), *within]
            self._rows[task_id] = [row for row in rows if not row.is_extra and row.cause is not Cause.PERIOD_DONE]
        return self._rows[task_id]
