"""Pause and continue, maintenance mode, and interrupt."""

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.clock import span
from schedtui_engine.controls.trail import audit, checked, control_of
from schedtui_engine.counting import counted
from schedtui_engine.desk import Desk
from schedtui_engine.errors import Refused
from schedtui_engine.model.changes import Changes
from schedtui_engine.model.control import Control, Pause, PauseNews
from schedtui_engine.model.entry import FAILURES, Cause, Entry, Status
from schedtui_engine.model.task import Task
from schedtui_engine.store.contract import Get
from schedtui_engine.survey import open_rows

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

    def decide(changes: Changes) -> Resumed:
        control = control_of(desk)
        current = control.task_pauses.get(name) if name else control.pause
        if name and not current and control.pause and control.pause.lasts(desk.clock.now()):
            raise Refused(f"{name} has no pause of its own: the whole schedule is paused. Use `schedtui continue`.")
        if current:
            control = _set_pause(changes, control, name, None)
        rows = _left_owed(desk, control, Cause.PAUSE, name)
        for entry in rows if discard else ():
            reason = f"discarded by {desk.operator} after a pause"
            changes.put(entry, status=Status.CANCELLED, owed=False, cause=Cause.OPERATOR, reason=reason)
        slots = sum(entry.count for entry in rows)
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
        rows = _left_owed(desk, replace(control, maintenance=None), Cause.MAINTENANCE, None)
        return Resumed(control.maintenance is not None, sum(entry.count for entry in rows))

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


def _left_owed(desk: Desk, control: Control, cause: Cause, name: str | None) -> list[Entry]:
    """Owed rows of that cause, except those of tasks that another pause still holds."""
    # A replay that failed keeps the cause that first held it back, and is owed for its failure.
    rows = [e for e in desk.store.find(open_rows()) if e.cause is cause and e.status not in FAILURES]
    rows = [e for e in rows if not (e.owner or e.request) and name in (None, e.task)]
    tasks = desk.store.find(Get(Task, list({entry.task_id for entry in rows})))
    held = {task.id for task in tasks if name is None and control.hold_on(task, desk.clock.now())}
    return [entry for entry in rows if entry.owed and entry.task_id not in held]
