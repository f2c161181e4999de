"""What operators have done or found, which a runner must tell listeners. Pauses that run out end here too."""

from msgspec.structs import replace

from schedtui_engine.api.events import OutageRecorded, SchedulePaused, ScheduleResumed
from schedtui_engine.api.run import Downtime
from schedtui_engine.model.control import PauseNews
from schedtui_engine.model.cursor import task_id_of
from schedtui_engine.model.ledger import Status
from schedtui_engine.planning.alarms import Alarm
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


def announce_findings(draft: Draft) -> None:
    if not (findings := draft.control.findings):
        return
    draft.control = draft.changes.put(draft.control, findings=())
    for each in findings:
        rows = filter(None, (draft.row(task_id_of(id), id) for id in each.lost))
        lost = {row.id: replace(row, status=Status.LOST) for row in rows}  # It may be waiting again by now.
        draft.lost += lost.values()
        draft.alarms += [Alarm(headline, detail, lost.get(run_id)) for headline, detail, run_id in each.alarms]
        if each.outage:
            draft.events.append(OutageRecorded(Downtime.between(*each.outage)))
