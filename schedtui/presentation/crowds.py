"""Notices a schedule whose functions come due faster than processes can be loaded for them."""

from collections import defaultdict
from itertools import islice, pairwise

from schedtui_engine.model.release import Release
from schedtui_engine.model.task import Task
from schedtui_engine.processes.capacity import cores
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import span
from schedtui_engine.timing.slots import END_OF_TIME, Timing

_PROCESS_SECONDS = 0.01  # To start and end a worker, apart from the import.
_SLOTS = 4  # Looked at, for the shortest interval.


def crowd_in(release: Release, now: float) -> tuple[Task, str] | None:
    """The first task of the largest crowd, and what to do about it. It judges by this machine."""
    each_run, groups = release.import_seconds + _PROCESS_SECONDS, defaultdict[Timing, list[Task]](list)
    for task in release.tasks:
        has_code = task.is_function or task.conditional or task.has_before or task.has_after
        if has_code and not (task.reuse_worker or task.dormant):
            groups[task.timing].append(task)
    loads, line_is_too_long = [], False
    for timing, tasks in groups.items():
        slots = pairwise(islice(timing.slots(int(now), END_OF_TIME), _SLOTS))
        if interval := min((later - slot for slot, later in slots), default=0):
            loads.append((len(tasks) * each_run / interval, interval, tasks))
            in_line = 1 if timing.is_frequent else sum(not task.background for task in tasks)
            line_is_too_long |= in_line * each_run > interval
    if not line_is_too_long and sum(load for load, _, _ in loads) <= cores():
        return None
    _, interval, tasks = max(loads, key=lambda each: each[0])
    return tasks[0], (
        f"Each run imports the schedule, which takes {each_run:.2f} seconds here. With {counted(len(tasks), 'task')} "
        f"due every {span(interval)}, that falls behind. Add reuse_worker(), or import less."
    )
