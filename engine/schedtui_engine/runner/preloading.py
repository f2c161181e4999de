"""Which processes the slots of the next minute will need."""

from collections import Counter

from schedtui_engine.model.task import Task
from schedtui_engine.runner.context import ActiveRelease
from schedtui_engine.runner.jobs import is_function, runs_apart
from schedtui_engine.timing.slots import END_OF_TIME, Timing


class Demand:
    def __init__(self) -> None:
        self._tasks: dict[str, Task] = {}
        # How many tasks there are of each timing, by whether they run apart, need a worker, and spawn a command.
        self._groups: Counter[tuple[Timing, int, bool, bool, bool]] = Counter()
        self._next_slots: dict[Timing, int] = {}

    def until(self, active: ActiveRelease, now: float, end: float) -> tuple[int, bool]:
        """How many workers could be wanted at once, and whether any command is due."""
        if active.tasks is not self._tasks:
            self._tasks = active.tasks
            self._groups = Counter(self._group(task, active) for task in active.tasks.values())
            self._next_slots = {key[0]: self._next_slots.get(key[0], 0) for key in self._groups}
        release = active.code.release
        apart, in_line, commands = 0, bool(release.dynamic), False
        for (timing, jitter, is_apart, needs_worker, is_command), count in self._groups.items():
            if self._next_slots[timing] < now - jitter:
                self._next_slots[timing] = timing.first(int(now - jitter)) or END_OF_TIME
            if self._next_slots[timing] <= end:
                commands |= is_command
                if needs_worker and is_apart:
                    apart += count
                else:
                    in_line |= needs_worker or bool(release.listened_events)
        return apart + in_line, commands

    def _group(self, task: Task, active: ActiveRelease) -> tuple[Timing, int, bool, bool, bool]:
        needs_worker = bool(task.dynamic_source) or task.conditional or task.has_before or task.has_after
        needs_worker = needs_worker or is_function(task) or task.definition_id not in active.code.programs.by_id
        return task.timing, task.jitter_seconds, runs_apart(task), needs_worker, not is_function(task)
