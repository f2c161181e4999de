"""Pause and continue, maintenance mode, and interrupt."""

import math

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.errors import Refused
from schedtui_engine.model.control import Control, Pause, PauseNews
from schedtui_engine.model.ledger import FAILURES, Cause, Entry, Status
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.audit import audit, checked, control_of
from schedtui_engine.operations.actions.unticked import record_unticked_slots
from schedtui_engine.operations.operator import Desk
from schedtui_engine.planning import rows
from schedtui_engine.state.scans import open_rows
from schedtui_engine.store.contract import Get
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import span
from schedtui_engine.timing.slots import END_OF_TIME

_NEWS_KEPT = 50


class Resumed(Struct, frozen=True):
    was_paused: bool
    slots: int  # Left owed by the pause, or given up if they were discarded.


def pause(desk: Desk, task: Task | None, reason: str = "", seconds: float | None = None) -> Pause:
    """Pauses every task with that name, or the whole schedule. Pausing again replaces the reason and the end."""
    now, name = desk.clock.now(), task.name if task else None
    new = Pause(since=now, by=desk.operator, reason=checked(reason), until=now + seconds if seconds else None)

    def decide(changes: Changes) -> None:
        _set_pause(changes, control_of(desk), name, new)
        details = (new.reason, f"for {span(seconds)}" if seconds else "")
        audit(desk, changes, "pause", name or "", ", ".join(filter(None, details)))

    desk.store.update(decide)
    return new


def resume(desk: Desk, task: Task | None, *, discard: bool = False) -> Resumed:
    name = task.name if task else None
    if discard:
        record_unticked_slots(desk, lambda view, t: name in (None, t.name) and view.control.hold_on(t, view.now))

    def decide(changes: Changes) -> Resumed:
        control = control_of(desk)
        current = control.task_pauses.get(name) if name else control.pause
        if name and not current and control.pause and control.pause.lasts(desk.clock.now()):
            raise Refused(f"{name} has no pause of its own: the whole schedule is paused. Use `schedtui continue`.")
        if current:
            control = _set_pause(changes, control, name, None)
        owed = _left_owed(desk, control, Cause.PAUSE, name, current)
        for entry, part in owed if discard else ():
            if earlier := rows.part_of(entry, 0, part.slot):
                changes.put(earlier)
                part = rows.as_new(part, changes.stamp)
            reason = f"discarded by {desk.operator} after a pause"
            changes.put(part, status=Status.CANCELLED, owed=False, cause=Cause.OPERATOR, reason=reason)
        slots = sum(part.count for _, part in owed)
        if changes:
            audit(
                desk, changes, "continue", name or "", f"{counted(slots, 'slot')} {'discarded' if discard else 'owed'}"
            )
        return Resumed(current is not None, slots)

    return desk.store.update(decide)


def down(desk: Desk, reason: str = "") -> None:
    maintenance = Pause(since=desk.clock.now(), by=desk.operator, reason=checked(reason))

    def decide(changes: Changes) -> None:
        changes.put(control_of(desk), maintenance=maintenance)
        audit(desk, changes, "down", detail=maintenance.reason)

    desk.store.update(decide)


def up(desk: Desk) -> Resumed:
    def decide(changes: Changes) -> Resumed:
        control = control_of(desk)
        if control.maintenance:
            changes.put(control, maintenance=None)
            audit(desk, changes, "up")
        owed = _left_owed(desk, replace(control, maintenance=None), Cause.MAINTENANCE, None, control.maintenance)
        return Resumed(control.maintenance is not None, sum(part.count for _, part in owed))

    return desk.store.update(decide)


def interrupt(desk: Desk) -> None:
    def decide(changes: Changes) -> None:
        control = control_of(desk)
        changes.put(control, interrupts=control.interrupts + 1)
        audit(desk, changes, "interrupt")

    desk.store.update(decide)


def _set_pause(changes: Changes, control: Control, name: str | None, new: Pause | None) -> Control:
    news = (*control.news, PauseNews(new is not None, name, new.reason if new else ""))[-_NEWS_KEPT:]
    if name is None:
        return changes.put(control, pause=new, news=news)
    others = {each: kept for each, kept in control.task_pauses.items() if each != name}
    return changes.put(control, task_pauses=others | ({name: new} if new else {}), news=news)


def _left_owed(
    desk: Desk, control: Control, cause: Cause, name: str | None, ended: Pause | None
) -> list[tuple[Entry, Entry]]:
    """Each owed row with the part of it that the pause held back, except of tasks that another pause still holds."""
    # A replay that failed keeps the cause that first held it back, but is owed for its failure.
    owed = [e for e in desk.store.find(open_rows()) if e.owed and e.status not in FAILURES and name in (None, e.task)]
    tasks = {task.id: task for task in desk.store.find(Get(Task, list({entry.task_id for entry in owed})))}
    found = []
    for entry in owed:
        task = tasks.get(entry.task_id)
        if entry.owner or entry.request or (name is None and task and control.hold_on(task, desk.clock.now())):
            continue
        exempt = task and name is None and (task.even_when_paused if cause is Cause.PAUSE else task.even_in_maintenance)
        if entry.cause is cause:
            found.append((entry, entry))
        elif ended and entry.cause is Cause.DOWNTIME and not exempt:  # It would have been held, had a tick come.
            part = rows.part_of(entry, math.ceil(ended.since), END_OF_TIME)
            found += [(entry, part)] if part and ended.lasts(part.through) else []
    return found
