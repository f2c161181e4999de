"""Loads workers a few seconds before the slots that need them, so that a function starts on time."""

import math
from collections import Counter

from schedtui_engine.model.control import Control
from schedtui_engine.model.record import sortable
from schedtui_engine.model.task import Task, host_scope
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.processes.capacity import cores
from schedtui_engine.processes.pool import FEW_WORKERS, WorkerNeed
from schedtui_engine.runner.release import ActiveRelease
from schedtui_engine.store.contract import Scan, Store

_LEAD, _LONGEST_LEAD = 2, 30  # Seconds.
_MOST_READ = 500


class Preloader:
    def __init__(self) -> None:
        self.next_load = math.inf
        self._slot = 0
        self._needs: Counter[WorkerNeed] = Counter()

    def look_ahead(self, store: Store, active: ActiveRelease, control: Control, now: float) -> None:
        """Finds the next instant at which a run needs a worker. It reads the store, so it is called in a thread."""
        scopes = {f"{host_scope(host)}:" for host in ("", active.deployment.settings.host)}
        first, last = sortable(now + 1), sortable(now + 60 + _LONGEST_LEAD)
        scans = [Scan(Timeline, "by_due", scope + first, scope + last, limit=_MOST_READ) for scope in scopes]
        reading = store.read(*scans)
        due: dict[int, list[Task]] = {}
        for timeline in (timeline for scan in scans for timeline in reading[scan]):
            if (
                timeline.due
                and (task := active.tasks.get(timeline.id))
                and not control.pause_reason(task, timeline.due)
            ):
                due.setdefault(timeline.due, []).append(task)
        self.next_load = math.inf
        for self._slot in sorted(due):
            # Only the first task of a line starts at its slot. The others get a worker when their turn comes.
            in_line = (task for task in due[self._slot] if not task.runs_apart and active.need_of(task))
            head = min(in_line, key=lambda task: active.deployment.order.get(task.id, 0), default=None)
            starting = (task for task in due[self._slot] if task is head or task.runs_apart)
            self._needs = Counter(filter(None, map(active.need_of, starting)))
            if self._needs:
                rounds = math.ceil(min(self._needs.total(), FEW_WORKERS) / cores())
                lead = _LEAD + 2 * rounds * active.deployment.release.import_seconds
                self.next_load = self._slot - min(lead, _LONGEST_LEAD)
                return

    def load(self, active: ActiveRelease, now: float) -> None:
        if now >= self.next_load:
            self.next_load = math.inf
            active.code.pool.expect(self._needs, self._slot)
