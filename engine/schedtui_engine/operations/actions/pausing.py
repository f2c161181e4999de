"""Pause and continue, maintenance mode, and interrupt."""

import math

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
from schedtui_engine.operations.actions.audit import audit, checked, control_of
from schedtui_engine.operations.actions.unticked import record_unticked_slots
from schedtui_engine.operations.operator import Operator
from schedtui_engine.planning import stretches
from schedtui_engine.state.scans import open_rows
from schedtui_engine.store.contract import Get
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import span
from schedtui_engine.timing.slots import END_OF_TIME

_NEWS_KEPT = 50


class Resumed(Struct, frozen=True):
    was_paused: bool
    slots: int  # Left owed by the pause, or given up if they were discarded.


def pause(operator: Operator, task: Task | None, reason: str = "", seconds: float | None = None) -> Pause:
    """Pauses every task with that name, or the whole schedule. Pausing again replaces the reason and the end."""
    now, name = operator.clock.now(), task.name if task else None
    new = Pause(since=now, by=operator.name, reason=checked(reason), until=now + seconds if seconds else None)

    def decide(changes: Changes) -> None:
        _set_pause(changes, control_of(operator), name, new)
        details = (new.reason, f"for {span(seconds)}" if seconds else "")
        audit(operator, changes, "pause", name or "", ", ".join(filter(None, details)))

    operator.store.update(decide)
    return new


def resume(operator: Operator, task: Task | None, *, discard: bool = False) -> Resumed:
    name = task.name if task else None
    if discard:
        record_unticked_slots(operator, lambda view, t: name in (None, t.name) and view.control.hold_on(t, view.now))

    def decide(changes: Changes) -> Resumed:
        control = control_of(operator)
        current = control.task_pauses.get(name) if name else control.pause
        if name and not current and control.pause and control.pause.lasts(operator.clock.now()):
            raise Refused(f"{name} has no pause of its own: the whole schedule is paused. Use `schedtui continue`.")
        if current:
            control = _set_pause(changes, control, name, None)
        owed = _left_owed(operator, control, Cause.PAUSE, name, current)
        for row, part in owed if discard else ():
            if earlier := stretches.part_of(row, 0, part.slot):
                changes.put(earlier)
                part = stretches.as_new(part, changes.stamp)
            changes.put(transitions.settled(part, Reason(Cause.DISCARDED, operator.name)))
        slots = sum(part.count for _, part in owed)
        if changes:
            audit(
                operator,
                changes,
                "continue",
                name or "",
                f"{counted(slots, 'slot')} {'discarded' if discard else 'owed'}",
            )
        return Resumed(current is not None, slots)

    return operator.store.update(decide)


def down(operator: Operator, reason: str = "") -> None:
    maintenance = Pause(since=operator.clock.now(), by=operator.name, reason=checked(reason))

    def decide(changes: Changes) -> None:
        changes.put(control_of(operator), maintenance=maintenance)
        audit(operator, changes, "down", detail=maintenance.reason)

    operator.store.update(decide)


def up(operator: Operator) -> Resumed:
    def decide(changes: Changes) -> Resumed:
        control = control_of(operator)
        if control.maintenance:
            changes.put(control, maintenance=None)
            audit(operator, changes, "up")
        owed = _left_owed(operator, replace(control, maintenance=None), Cause.MAINTENANCE, None, control.maintenance)
        return Resumed(control.maintenance is not None, sum(part.count for _, part in owed))

    return operator.store.update(decide)


def interrupt(operator: Operator) -> None:
    def decide(changes: Changes) -> None:
        control = control_of(operator)
        changes.put(control, interrupts=control.interrupts + 1)
        audit(operator, changes, "interrupt")

    operator.store.update(decide)


def _set_pause(changes: Changes, control: Control, name: str | None, new: Pause | None) -> Control:
    notices = (*control.notices, Paused(name, new.reason) if new else Continued(name))[-_NEWS_KEPT:]
    if name is None:
        return changes.put(control, pause=new, notices=notices)
    others = {each: kept for each, kept in control.task_pauses.items() if each != name}
    return changes.put(control, task_pauses=others | ({name: new} if new else {}), notices=notices)


def _left_owed(
    operator: Operator, control: Control, cause: Cause, name: str | None, ended: Pause | None
) -> list[tuple[Row, Row]]:
    """Each owed row with the part of it that the pause held back, except of tasks that another pause still holds."""
    # A replay that failed keeps the cause that first held it back, but is owed for its failure.
    owed = [
        e for e in operator.store.find(open_rows()) if e.owed and e.status not in FAILURES and name in (None, e.task)
    ]
    tasks = {task.id: task for task in operator.store.find(Get(Task, list({row.task_id for row in owed})))}
    found = []
    for row in owed:
        task = tasks.get(row.task_id)
        if row.owner or row.request or (name is None and task and control.hold_on(task, operator.clock.now())):
            continue
        exempt = task and name is None and (task.even_when_paused if cause is Cause.PAUSE else task.even_in_maintenance)
        if row.cause is cause:
            found.append((row, row))
        elif ended and row.cause is Cause.DOWNTIME and not exempt:  # It would have been held, had a tick come.
            part = stretches.part_of(row, math.ceil(ended.since), END_OF_TIME)
            found += [(row, part)] if part and ended.lasts(part.through) else []
    return found
