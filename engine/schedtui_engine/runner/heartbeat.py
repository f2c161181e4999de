"""Recording a tick that runs nothing. It needs no schedule, and moves no cursor."""

from schedtui_engine.base.clock import Clock
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.release import Release
from schedtui_engine.notify.notifier import Notifier
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.snapshot import Intent, Purpose
from schedtui_engine.runner.observer import Observer
from schedtui_engine.runner.opening import open_for_runner
from schedtui_engine.state.planner import commit_plan


def beat(settings: Settings, clock: Clock, observer: Observer) -> None:
    with open_for_runner(settings, clock) as store:
        nothing = Deployment(Release(id="", schedule_digest="", tasks=()), settings, publishes=False)
        plan = commit_plan(store, nothing, Intent(Purpose.HEARTBEAT), clock)
    observer.planned(plan)
    notifier = Notifier(settings, observer.problem)
    notifier.heartbeat()
    for alert in plan.alerts:
        notifier.alert(alert)
    notifier.finish()
