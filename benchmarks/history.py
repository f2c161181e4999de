"""Fills a store with a long, ordinary history."""

from collections.abc import Iterator
from heapq import merge
from itertools import islice, repeat

from schedtui_engine.model.ledger import Attempt, Row, Status, slot_id
from schedtui_engine.model.record import Changes
from schedtui_engine.model.release import Release
from schedtui_engine.model.task import Task
from schedtui_engine.store.contract import Store

_BATCH = 2000
_FAILS_ONE_IN = 101


def fill(store: Store, release: Release, rows: int, now: float) -> None:
    """Writes `rows` finished runs, shared evenly: each task's latest slots before this minute. About 1% failed."""
    tasks = [task for task in release.tasks if task.timing.fires]
    share, spare = divmod(rows, len(tasks))
    stop = int(now) // 60 * 60
    slots = (zip(_latest(task, share + (n < spare), stop), repeat(n)) for n, task in enumerate(tasks))
    runs = (_run(tasks[n], slot, count) for count, (slot, n) in enumerate(merge(*slots)))
    while batch := list(islice(runs, _BATCH)):
        changes = Changes()
        for row in batch:
            changes.put(row)
        store.commit(changes)


def _latest(task: Task, count: int, stop: int) -> Iterator[int]:
    reach = 3600
    while (found := task.timing.count(max(stop - reach, 0), stop)) < count:
        if reach > stop:
            raise ValueError(f"{task.name} has had only {found} slots since 1970, and {count} are wanted")
        reach *= 2
    return islice(task.timing.slots(max(stop - reach, 0), stop), found - count, None)


def _run(task: Task, slot: int, number: int) -> Row:
    failed = number % _FAILS_ONE_IN == _FAILS_ONE_IN - 1
    status = Status.FAILED if failed else Status.SUCCEEDED
    attempt = Attempt(
        host="web-1",
        started_at=slot + 0.125,
        finished_at=slot + 1 + number % 7,
        status=status,
        exit_code=int(failed),
        error="TimeoutError: no answer" * failed,
    )
    return Row(
        id=slot_id(task.id, slot),
        task_id=task.id,
        task=task.name,
        key=task.key,
        slot=slot,
        through=slot,
        status=status,
        attempts=(attempt,),
    )
