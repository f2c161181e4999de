"""Making ledger rows, and cutting stretches."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from schedtui_engine.api.run import Run
from schedtui_engine.model.ledger import Row, Source, Status, slot_id, stretch_id
from schedtui_engine.model.task import Task


def waiting(task: Task, slot: int, source: Source = Source.SCHEDULED, /, **fields: Any) -> Row:
    """A new row for a slot that is about to run."""
    fields.setdefault("id", slot_id(task.id, slot))
    return Row(
        task_id=task.id,
        task=task.name,
        key=task.key,
        slot=slot,
        through=slot,
        status=Status.WAITING,
        source=source,
        owed=True,
        **fields,
    )


def part_of(stretch: Row, start: int, stop: int) -> Row | None:
    """The same row with only its slots from `start` to before `stop`; None if that leaves none."""
    start, stop = max(start, stretch.slot), min(stop, stretch.through + 1)
    if start == stretch.slot and stop > stretch.through:
        return stretch
    timing = stretch.timing
    if timing is None or (first := timing.first(start, stop)) is None:
        return None
    if stop > stretch.through and start - stretch.slot < stop - start:
        # Counting what goes is cheaper when a long backlog is peeled from the front.
        return replace(stretch, slot=first, count=stretch.count - timing.count(stretch.slot, first))
    return replace(stretch, slot=first, through=timing.last(first, stop), count=timing.count(first, stop))


def as_new(stretch: Row, stamp: int) -> Row:
    return replace(stretch, id=stretch_id(stretch.task_id, stretch.slot, stamp), stamp=0)


def around(stretch: Row, taken: Iterable[int], stamp: int) -> Iterator[Row]:
    """New rows for the parts of `stretch` that lie between the slots in `taken`."""
    start = stretch.slot
    for slot in (*sorted(slot for slot in taken if stretch.covers(slot)), stretch.through + 1):
        if start < slot and (part := part_of(stretch, start, slot)):
            yield as_new(part, stamp)
        start = slot + 1


def run_of(row: Row, task: Task | None) -> Run:
    """The row as user code sees it. One that has not started speaks of its next attempt."""
    last = row.last
    current = last if last and last.status is row.status else None
    return Run(
        id=row.id,
        task=row.task,
        slot=row.slot,
        timezone=task.timing.zone if task else "UTC",
        source=row.source,
        is_replay=row.is_replay,
        attempt=len(row.attempts) + (current is None),
        status=row.status,
        exit_code=current.exit_code if current else None,
        error=current.error or None if current else None,
    )
