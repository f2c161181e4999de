"""Pause and continue, maintenance mode, and interrupt."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.errors import Refused
from schedtui_engine.model import transitions
from schedtui_engine.model.control import Control, Pause
from schedtui_engine.model.ledger import FAILURES, Row
from schedtui_engine.model.notice import Continued, Paused
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.audit import audit, checked
from schedtui_engine.operations.actions.plans import record_unticked_slots
from schedtui_engine.operations.operator import Operator
from schedtui_engine.planning import stretches
from schedtui_engine.state.scans import open_rows, read_control
from schedtui_engine.store.contract import Get
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import span
from schedtui_engine.timing.slots import END_OF_TIME

_NOTICES_KEPT = 50


class Resumed(Struct, frozen=True):
    was_paused: bool
    slots: int  # Left owed by the pause, or given up if they were discarded.


Target = Task | Sequence[Task] | None  # None is the whole schedule, unless a tag is given.


def pause(
    operator: Operator, target: Target, reason: str = "", seconds: float | None = None, *, tag: str = ""
) -> Pause:
    """A task's pause holds every task with its name. Pausing again replaces the reason and the end."""
    now, names = operator.clock.now(), _names(target)
    new = Pause(since=now, by=operator.name, reason=checked(reason), until=now + seconds if seconds else None)

    def decide(changes: Changes) -> None:
        _set_pause(changes, read_control(operator.store), names, tag, new)
        details = (new.reason, f"for {span(seconds)}" if seconds else "")
        audit(operator, changes, "pause", _described(names, tag), ", ".join(filter(None, details)))

    operator.store.update(decide)
    return new


def resume(operator: Operator, target: Target, *, discard: bool = False, tag: str = "") -> Resumed:
    names = _names(target)

    def is_meant(task: Task) -> bool:
        return tag in task.tags if tag else not names or task.lineage in names

    if discard:
        record_unticked_slots(operator, lambda view, task: is_meant(task) and view.control.pause_reason(task, view.now))

    def decide(changes: Changes) -> Resumed:
        control = read_control(operator.store)
        own = [control.tag_pauses.get(tag)] if tag else [control.task_pauses.get(each) for each in names]
        current = next(filter(None, own or [control.pause]), None)
        if own and not current:
            _refuse_if_held_otherwise(operator, control, target, _described(names, tag))
        if current:
            control = _set_pause(changes, control, names, tag, None)
        owed = _left_owed(operator, control, Cause.PAUSE, is_meant if own else None, current)
        for row, part in owed if discard else ():
            if earlier := stretches.part_of(row, 0, part.slot):
                changes.put(earlier)
                part = stretches.as_new(part, changes.stamp)
            changes.put(transitions.settled(part, Reason(Cause.DISCARDED, operator.name)))
        slots = sum(part.count for _, part in owed)
        if changes:
            detail = f"{counted(slots, 'slot')} {'discarded' if discard else 'owed'}"
            audit(operator, changes, "continue", _described(names, tag), detail)
        return Resumed(current is not None, slots)

    return operator.store.update(decide)


def down(operator: Operator, reason: str = "") -> None:
    maintenance = Pause(since=operator.clock.now(), by=operator.name, reason=checked(reason))

    def decide(changes: Changes) -> None:
        _set(changes, read_control(operator.store), maintenance=maintenance)
        audit(operator, changes, "down", detail=maintenance.reason)

    operator.store.update(decide)


def up(operator: Operator) -> Resumed:
    def decide(changes: Changes) -> Resumed:
        control = read_control(operator.store)
        if control.maintenance:
            _set(changes, control, maintenance=None)
            audit(operator, changes, "up")
        owed = _left_owed(operator, replace(control, maintenance=None), Cause.MAINTENANCE, None, control.maintenance)
        return Resumed(control.maintenance is not None, sum(part.count for _, part in owed))

    return operator.store.update(decide)


def interrupt(operator: Operator) -> None:
    def decide(changes: Changes) -> None:
        control = read_control(operator.store)
        _set(changes, control, interrupts=control.interrupts + 1)
        audit(operator, changes, "interrupt")

    operator.store.update(decide)


def _names(target: Target) -> dict[str, str]:
    """The label of each task, by the key of its pause."""
    return {task.lineage: task.label for task in ([target] if isinstance(target, Task) else target or ())}


def _described(names: dict[str, str], tag: str) -> str:
    if tag:
        return f"tag {tag}"
    return counted(len(names), "task") if len(names) > 1 else "".join(names.values())


def _refuse_if_held_otherwise(operator: Operator, control: Control, target: Target, subject: str) -> None:
    now = operator.clock.now()
    if control.pause and control.pause.lasts(now):
        raise Refused(f"{subject} has no pause of its own: the whole schedule is paused. Use `schedtui continue`.")
    for tag in target.tags if isinstance(target, Task) else ():
        if tag in control.tag_pauses and control.tag_pauses[tag].lasts(now):
            raise Refused(f"{subject} has no pause of its own: its tag is paused. Use `schedtui continue --tag {tag}`.")


def _set(changes: Changes, control: Control, **fields: Any) -> Control:
    return changes.put(control, revision=control.revision + 1, **fields)


def _set_pause(changes: Changes, control: Control, names: dict[str, str], tag: str, new: Pause | None) -> Control:
    if tag:
        others = {each: kept for each, kept in control.tag_pauses.items() if each != tag}
        return _set(changes, control, tag_pauses=others | ({tag: new} if new else {}))
    subjects: list[str | None] = [*names.values()] or [None]
    told = [Paused(name, new.reason) if new else Continued(name) for name in subjects]
    notices = (*control.notices, *told)[-_NOTICES_KEPT:]
    if not names:
        return _set(changes, control, pause=new, notices=notices)
    pauses = {each: kept for each, kept in control.task_pauses.items() if each not in names}
    pauses |= {lineage: replace(new, task=name) for lineage, name in names.items() if new}
    return _set(changes, control, task_pauses=pauses, notices=notices)


def _left_owed(
    operator: Operator, control: Control, cause: Cause, is_meant: Callable[[Task], bool] | None, ended: Pause | None
) -> list[tuple[Row, Row]]:
    """Each owed row with the part of it that the pause held back.

    `is_meant` picks the tasks of a task's or tag's pause. Else, tasks that another pause still holds are left out.
    """
    # A replay that failed keeps the cause that first held it back, but is owed for its failure.
    owed = [row for row in operator.store.find(open_rows()) if row.owed and row.status not in FAILURES]
    tasks = {task.id: task for task in operator.store.find(Get(Task, list({row.task_id for row in owed})))}
    found = []
    for row in owed:
        task = tasks.get(row.task_id)
        if row.owner or row.request or task is None:
            continue
        if not is_meant(task) if is_meant else control.pause_reason(task, operator.clock.now()):
            continue
        exempt = not is_meant and (task.even_when_paused if cause is Cause.PAUSE else task.even_in_maintenance)
        if row.cause is cause:
            found.append((row, row))
        # The pause would have held it, had a tick come or a restore not held it instead.
        elif ended and row.cause in (Cause.DOWNTIME, Cause.RELEASED) and not exempt:
            part = stretches.part_of(row, math.ceil(ended.since), END_OF_TIME)
            found += [(row, part)] if part and ended.lasts(part.through) else []
    return found
