"""Running a range of past slots."""

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import DONE, UNDER_WAY, Row, Source
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.operations.actions.audit import audit
from schedtui_engine.operations.actions.requests import MAX_SLOTS, Request, ask, check_runnable
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.planning import stretches
from schedtui_engine.state.scans import SlotRange, rows_ending_in
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import iso
from schedtui_engine.timing.slots import END_OF_TIME


class Backfill(Struct, frozen=True):
    to_run: list[Row]  # Oldest first.
    left_alone: int  # Slots that are done or under way.
    stretches: list[Row]  # Rows that lose the slots in `to_run`.


def preview(
    operator: Operator, view: Overview, task: Task, start: float, end: float, *, force: bool = False
) -> Backfill:
    """Both ends count. Slots that are still to come are left to the ticks."""
    check_runnable(view, task.id, task.name)
    if end < start:
        raise BadInput(f"the range ends at {iso(end)}, before its start at {iso(start)}")
    first, last = -int(-start // 1), int(min(end, operator.clock.now()))
    if (count := task.timing.count(first, last + 1)) > MAX_SLOTS:
        raise BadInput(f"that range has {count:,} slots, and one backfill takes at most {MAX_SLOTS:,}")
    slots = list(task.timing.slots(first, last + 1))
    pruned_through = (operator.store.get(Task, task.id) or task).pruned_through
    if slots and slots[0] <= pruned_through and not force:
        raise Refused(
            f"the history of {task.name} is pruned up to {iso(pruned_through)}, so slots that were done could run "
            "again. Start later, or use --force."
        )

    later = operator.store.pages(rows_ending_in(SlotRange(task.id, first, END_OF_TIME - 1)))
    known = [row for page in later for row in page if row.slot <= last and not row.is_extra]
    own_rows = {row.slot: row for row in known if not row.timing}
    resolved = [row for row in known if row.timing and row.status in DONE]
    to_run, held = [], [row for row in known if row.timing and row.is_held]
    for slot in slots:
        row = own_rows.get(slot)
        if not (row.status in DONE | UNDER_WAY if row else any(each.covers(slot) for each in resolved)):
            reason = next((each.reason for each in held if each.covers(slot)), None)  # The request overrules it.
            to_run.append(replace(row or transitions.waiting(task, slot, reason=reason), trigger=Source.BACKFILL))
    return Backfill(to_run, len(slots) - len(to_run), [e for e in known if e.timing and e.status not in DONE])


def backfill(
    operator: Operator, view: Overview, task: Task, start: float, end: float, *, force: bool = False
) -> Request:
    def decide(changes: Changes) -> Request:
        timeline = operator.store.get(Timeline, task.id)
        planned = preview(operator, view, task, start, end, force=force)
        if not planned.to_run:
            return Request("", [])
        slots = [row.slot for row in planned.to_run]
        if timeline:  # No tick may pass the same slots meanwhile, and a later one must look for their rows.
            changes.put(timeline, rows_until=max(timeline.rows_until, slots[-1] + 1))
        for stretch in planned.stretches:
            if taken := [slot for slot in slots if stretch.slot <= slot <= stretch.through]:
                changes.delete(stretch)
                for part in stretches.around(stretch, taken, changes.stamp):
                    changes.put(part)
        audit(
            operator,
            changes,
            "backfill",
            task.name,
            f"{counted(len(slots), 'slot')}, {iso(slots[0])} to {iso(slots[-1])}",
        )
        return ask(operator, changes, [_with_previous_slot(row, timeline) for row in planned.to_run])

    return operator.store.update(decide)


def _with_previous_slot(row: Row, timeline: Timeline | None) -> Row:
    """A slot from before the present timing came into force is not in the timeline, and goes by that timing alone."""
    if row.stamp or not timeline or timeline.first(row.slot) != row.slot:
        return row
    return replace(row, previous_slot=timeline.previous_slot(row.slot))
