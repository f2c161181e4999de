"""What operators have done or found, which a runner must tell listeners. Pauses that run out end here too."""

from schedtui_engine.model.notice import Continued
from schedtui_engine.planning.draft import Draft


def announce_pauses(draft: Draft) -> None:
    control = draft.control
    pause = control.pause if control.pause and control.pause.lasts(draft.now) else None
    task_pauses = {name: each for name, each in control.task_pauses.items() if each.lasts(draft.now)}
    notices = list(control.notices)
    notices += [Continued(None)] if control.pause and not pause else []
    notices += [Continued(name) for name in control.task_pauses if name not in task_pauses]
    if notices:
        draft.control = draft.changes.put(control, pause=pause, task_pauses=task_pauses, notices=())
    draft.notices += notices
