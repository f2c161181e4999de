"""Running a range of past slots."""

import os
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import DONE, UNDER_WAY, Backfill, OnceKey, Row, Trigger, extra_id
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.operations.actions.audit import audit
from schedtui_engine.operations.actions.requests import MAX_SLOTS, Request, ask, check_runnable
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.dry_run import next_tick
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.planning import stretches
from schedtui_engine.planning.draft import NotStarted
from schedtui_engine.planning.needs import needed_span
from schedtui_engine.state.scans import SlotRange, rows_ending_in
from schedtui_engine.store.contract import under
from schedtui_engine.store.overlay import OverlayStore
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import iso
from schedtui_engine.timing.slots import END_OF_TIME

MOST_PARALLEL = 1000


class Options(Struct, frozen=True, kw_only=True):
    force: bool = False  # Take slots whose history is pruned.
    redo: bool = False
    parallel: int = 1
    downstream: bool = False


_PLAIN = Options()


class Preview(Struct, frozen=True):
    to_run: list[Row]  # In running order.
    left_alone: int  # Slots that are done or under way.
    blocked: list[NotStarted]  # Those of `rows` that would wait for something outside the backfill.
    keeps_keys: list[str]  # The tasks whose `once_per_period` work a redo would skip.

    @property
    def redone(self) -> int:
        return sum(row.is_extra for row in self.to_run)


def backfill(
    operator: Operator, view: Overview, task: Task, start: float, end: float, options: Options = _PLAIN
) -> Request:
    """Both ends count. Slots that are still to come are left to the ticks."""
    return _ask(operator, _tasks_meant(operator, view, task, options), start, end, options)[0]


def preview(
    operator: Operator, view: Overview, task: Task, start: float, end: float, options: Options = _PLAIN
) -> Preview:
    """Makes the request in memory, and then the plan that would follow it."""
    tasks = _tasks_meant(operator, view, task, options)
    trial = replace(operator, store=OverlayStore(operator.store, operator.clock))
    request, left_alone = _ask(trial, tasks, start, end, options)
    ids, blocked = {row.id for row in request.rows}, {}
    held = {each.row.id: each for each in next_tick(trial, view, tasks).not_started} if ids else {}
    for each in (held[row.id] for row in request.rows if row.id in held):
        reason = each.reason
        is_stuck = reason.cause is Cause.NEEDS and (reason.note or reason.run_id in blocked)
        if is_stuck or reason.cause in (Cause.PAUSE, Cause.MAINTENANCE):
            blocked[each.row.id] = each
    redone = {row.task_id for row in request.rows if row.is_extra}
    keys = {each.name: under(OnceKey, "by_task", digest(each.lineage), limit=1) for each in tasks if each.id in redone}
    reading = operator.store.read(*keys.values())
    return Preview(request.rows, left_alone, list(blocked.values()), [name for name in keys if reading[keys[name]]])


def _tasks_meant(operator: Operator, view: Overview, task: Task, options: Options) -> list[Task]:
    """The task, and with `downstream` all that need it however indirectly, each after those that it needs."""
    check_runnable(view, task.id, task.name)
    if not 1 <= options.parallel <= MOST_PARALLEL:
        raise BadInput(f"parallel is a number from 1 to {MOST_PARALLEL:,}, and not {options.parallel}")
    if not options.downstream:
        return [task]
    view, needing = overview(operator), defaultdict(list)
    for each in view.tasks:
        for name in each.needs if view.is_scheduled(each) and not each.merged_into else ():
            needing[name].append(each)
    found, order, reached = {task.id: task}, TopologicalSorter[str]({task.id: ()}), [task]
    for other in reached:
        for each in needing[other.name]:
            order.add(each.id, other.id)
            if each.id not in found:
                reached.append(found.setdefault(each.id, each))
    return [found[id] for id in order.static_order()]


def _ask(operator: Operator, tasks: list[Task], start: float, end: float, options: Options) -> tuple[Request, int]:
    """Also returns how many slots it left alone."""
    if end < start:
        raise BadInput(f"the range ends at {iso(end)}, before its start at {iso(start)}")
    now = int(operator.clock.now())

    def decide(changes: Changes) -> tuple[Request, int]:
        id, count = os.urandom(6).hex(), 0
        rows_of: dict[str, list[Row]] = defaultdict(list)  # By task name, oldest first.
        for task in tasks:
            inputs = [rows_of[name] for name in task.needs if rows_of.get(name)]
            slots = _slots_of(task, -int(-start // 1), min(int(end), now), inputs, now)
            if (count := count + len(slots)) > MAX_SLOTS:
                raise _too_many(count)
            rows = rows_of[task.name]
            for row in _rows_for(operator, changes, task, slots, options):
                after = [other.id for others in inputs for other in _feeding(others, row, task)]
                after += [rows[-1].id] if task.replay and task.replay.in_order and rows else []
                rows.append(replace(row, backfill=Backfill(id, now, 0, options.parallel, tuple(after))))
        rows = sorted((row for rows in rows_of.values() for row in rows), key=lambda row: row.slot)
        if not rows:
            return Request("", []), count
        said = [f"backfill {id}", counted(len(rows), "slot"), f"{iso(rows[0].slot)} to {iso(rows[-1].slot)}"]
        said += [name for name in ("redo", "downstream") if getattr(options, name)]
        audit(operator, changes, "backfill", tasks[0].label, ", ".join(said))
        rows = [replace(row, backfill=row.backfill and replace(row.backfill, size=len(rows))) for row in rows]
        return ask(operator, changes, rows, id), count - len(rows)

    return operator.store.update(decide)


def _slots_of(task: Task, first: int, last: int, inputs: list[list[Row]], now: int) -> list[int]:
    """Those in the range. A task downstream goes on to the slot that the last of its inputs feeds, if that has come."""
    for rows in inputs:
        last = max(last, task.timing.first(rows[-1].slot, now + 1) or 0)
    if (count := task.timing.count(first, last + 1)) > MAX_SLOTS:
        raise _too_many(count)
    return list(task.timing.slots(first, last + 1))


def _too_many(count: int) -> BadInput:
    return BadInput(f"that range has {count:,} slots, and one backfill takes at most {MAX_SLOTS:,}")


def _feeding(others: list[Row], row: Row, task: Task) -> list[Row]:
    """Of another task's rows, those since the row's previous slot, or else the latest before it."""
    first, last = needed_span(row, task)
    stop = bisect_right(others, last, key=lambda other: other.slot)
    return others[min(bisect_left(others, first, key=lambda other: other.slot), max(stop - 1, 0)) : stop]


def _rows_for(operator: Operator, changes: Changes, task: Task, slots: list[int], options: Options) -> list[Row]:
    """A row for each slot that is to run. It takes them out of their stretches."""
    if not slots:
        return []
    timeline = operator.store.get(Timeline, task.id)
    pruned_through = (operator.store.get(Task, task.id) or task).pruned_through
    if slots[0] <= pruned_through and not (options.force or options.redo):
        raise Refused(
            f"the history of {task.name} is pruned up to {iso(pruned_through)}, so slots that were done could run "
            "again. Start later, or use --force."
        )
    later = operator.store.each(rows_ending_in(SlotRange(task.id, slots[0], END_OF_TIME - 1)))
    known = [row for row in later if row.slot <= slots[-1]]
    rows = list(_chosen(task, slots, known, timeline, pruned_through, options))
    if own := [row.slot for row in rows if not row.is_extra]:
        if timeline:  # No tick may pass the same slots meanwhile, and a later one must look for their rows.
            changes.put(timeline, rows_until=max(timeline.rows_until, own[-1] + 1))
        for stretch in (row for row in known if row.timing):
            if taken := own[bisect_left(own, stretch.slot) : bisect_right(own, stretch.through)]:
                changes.delete(stretch)
                for part in stretches.around(stretch, taken, changes.stamp):
                    changes.put(part)
    return rows


def _chosen(
    task: Task, slots: Iterable[int], known: list[Row], timeline: Timeline | None, pruned_through: int, options: Options
) -> Iterator[Row]:
    own = {row.slot: row for row in known if not (row.timing or row.is_extra)}
    ranges, redos = [row for row in known if row.timing], defaultdict(list)
    for extra in (row for row in known if row.is_extra):
        redos[extra.slot].append(extra)
    for slot in slots:
        row = own.get(slot) or next((each for each in ranges if each.covers(slot)), None)
        # A slot from before the present timing came into force is not in the timeline, and goes by that timing alone.
        previous = timeline.previous_slot(slot) if timeline and timeline.first(slot) == slot else None
        new = transitions.waiting(task, slot, Trigger.BACKFILL, previous_slot=previous)
        if row.status in DONE if row else slot <= pruned_through and options.redo:
            if options.redo and not any(each.backfill and each.is_open for each in redos[slot]):
                number = max((int(each.id[-4:], 16) + 1 for each in redos[slot]), default=0)
                previous = row.previous_slot if row and not row.timing else previous
                yield replace(new, id=extra_id(task.id, slot, number), previous_slot=previous)
        elif row is None:
            yield new
        elif row.timing:  # The request overrules a hold.
            yield replace(new, reason=row.reason if row.is_held else None, awaited_as=row.awaited_as)
        elif row.status not in UNDER_WAY and not row.request:
            yield replace(row, trigger=Trigger.BACKFILL, retried=False)
