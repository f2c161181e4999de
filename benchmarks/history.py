"""Fills a store with a long, ordinary history."""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import islice, repeat

from msgspec.structs import replace

from schedtui_engine.model.ledger import Attempt, Chunk, Row, Status, chunk_id, later_id, slot_id
from schedtui_engine.model.record import Changes, Record, digest
from schedtui_engine.model.release import Release
from schedtui_engine.model.task import Task
from schedtui_engine.store.contract import All, Store

_BATCH = 2000
_FAILS_ONE_IN = 101


def fill(store: Store, release: Release, rows: int, now: float) -> None:
    """Writes `rows` finished runs, shared evenly: each task's latest slots before this minute. About 1% failed."""
    tasks = [task for task in release.tasks if task.timing.fires]
    share, spare = divmod(rows, len(tasks))
    stop = int(now) // 60 * 60
    slots = (zip(_latest(task, share + (n < spare), stop), repeat(n)) for n, task in enumerate(tasks))
    _put(store, (_run(tasks[n], slot, count) for count, (slot, n) in enumerate(merge(*slots))))


def add_output(store: Store, size: int) -> None:
    """Gives every run `size` characters of output."""
    text = "".join(f"12:00:00 INFO sent order {n} to the warehouse\n" for n in range(size // 40))[:size]
    rows = store.find(All(Row))
    _put(store, (replace(row, attempts=(replace(row.attempts[0], output_size=size),)) for row in rows))
    _put(store, (Chunk(id=chunk_id(row.id, 1, 0), offset=0, text=text) for row in rows), 100)


def copy_upcoming(store: Store, run_id: str, count: int) -> None:
    """Copies a run for later, each time with a key of its own and a second later."""
    row = store.get(Row, run_id)
    assert row

    def copy(number: int) -> Row:
        slot, key = row.slot + number, digest(str(number), 12)
        return replace(row, id=later_id(row.task_id, key[:16]), stamp=0, slot=slot, through=slot, run_key=key)

    _put(store, map(copy, range(1, count)))


def _put(store: Store, records: Iterable[Record], at_once: int = _BATCH) -> None:
    records = iter(records)
    while batch := list(islice(records, at_once)):
        changes = Changes()
        for record in batch:
            changes.put(record)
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
