"""Plans that an operator commits. Most go by the published tasks, since an operator need not have the schedule."""

from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.dry_run import as_published
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.plan import ClockSkewed
from schedtui_engine.planning.snapshot import Intent, Purpose
from schedtui_engine.state.plans import commit_plan

Choice = Callable[[Overview, Task], object]


def plan_as_published(operator: Operator, purpose: Purpose, wanted: Choice = lambda *_: False) -> Overview:
    """Returns the overview from before it."""
    view = overview(replace(operator, release=None))
    deployment = as_published(view, (task for task in view.tasks if wanted(view, task)))
    commit_plan(operator.store, deployment, Intent(purpose), operator.clock)
    return view


def record_unticked_slots(operator: Operator, wanted: Choice) -> None:
    """Slots that no tick has reached have no row yet, and so would escape an operator who settles a backlog."""
    with suppress(ClockSkewed):
        plan_as_published(operator, Purpose.ACCOUNT, lambda view, task: task.replay and wanted(view, task))


def publish(operator: Operator) -> None:
    """Makes the tasks of `operator.release` known to the store before their first tick. It starts no timeline."""
    assert operator.release
    commit_plan(
        operator.store, Deployment(operator.release, operator.settings), Intent(Purpose.PUBLISH), operator.clock
    )
