"""Making and cutting a stretch, which is one row for several slots that did not run."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import Row, slot_id, stretch_id
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Piece


def not_run(task: Task, piece: Piece) -> Row | None:
    """The slots of a piece that has a reason, if there are any."""
    start, stop, timing, reason = piece
    assert reason
    if start >= stop or (first := timing.first(start, stop)) is None:
        return None
    row = transitions.waiting(task, first, timing=timing, count=timing.count(first, stop))
    return transitions.not_run(replace(row, through=timing.last(first, stop)), task, reason)


def part_of(stretch: Row, start: int, stop: int) -> Row | None:
    """The same row with only its slots from `start` to before `stop`; None if that leaves none."""
    start, stop = max(start, stretch.slot), min(stop, stretch.through + 1)
    if start == stretch.slot and stop > stretch.through:
        return stretch
    timing = stretch.timing
    if timing is None or (first := timing.first(start, stop)) is None:
        return None
    if first > stretch.slot:
        stretch = replace(stretch, previous_slot=timing.last(stretch.slot, first))
    if stop > stretch.through and start - stretch.slot < stop - start:
        # Counting what goes is cheaper when a long backlog is peeled from the front.
        return replace(stretch, slot=first, count=stretch.count - timing.count(stretch.slot, first))
    return replace(stretch, slot=first, through=timing.last(first, stop), count=timing.count(first, stop))


def one_by_one(stretch: Row, task: Task) -> Iterator[Row]:
    """A waiting row for each of its slots."""
    # A later restore takes a release back only from open rows, so that of a closed one may be out of date.
    released = stretch.released and stretch.is_open
    blank = transitions.waiting(task, 0, reason=stretch.reason, released=released, awaited_as=stretch.awaited_as)
    previous = stretch.previous_slot
    for slot in stretch.slots():
        yield replace(blank, id=slot_id(task.id, slot), slot=slot, through=slot, previous_slot=previous)
        previous = slot


def as_new(stretch: Row, stamp: int) -> Row:
    return replace(stretch, id=stretch_id(stretch.task_id, stretch.slot, stamp), stamp=0, parked=None)


def around(stretch: Row, taken: Iterable[int], stamp: int) -> Iterator[Row]:
    """New rows for the parts of `stretch` that lie between the slots in `taken`."""
    start = stretch.slot
    for slot in (*sorted(slot for slot in taken if stretch.covers(slot)), stretch.through + 1):
        if start < slot and (part := part_of(stretch, start, slot)):
            yield as_new(part, stamp)
        start = slot + 1
