"""Pauses that run out, and telling listeners of every change."""

from schedtui_engine.events import SchedulePaused, ScheduleResumed
from schedtui_engine.model.control import PauseNews
from schedtui_engine.planning.draft import Draft


def announce_pauses(draft: Draft) -> None:
    control = draft.control
    pause = control.pause if control.pause and control.pause.lasts(draft.now) else None
    task_pauses = {name: each for name, each in control.task_pauses.items() if each.lasts(draft.now)}
    news = list(control.news)
    news += [PauseNews(False, None)] if control.pause and not pause else []
    news += [PauseNews(False, name) for name in control.task_pauses if name not in task_pauses]
    if news:
        draft.control = draft.changes.put(control, pause=pause, task_pauses=task_pauses, news=())
    for each in news:
        draft.events.append(SchedulePaused(each.task, each.reason) if each.paused else ScheduleResumed(each.task))
