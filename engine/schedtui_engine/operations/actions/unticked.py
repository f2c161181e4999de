"""Slots that no tick has reached have no row yet, and so would escape an operator who settles a backlog."""

from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.dry_run import as_published
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.planning.plan import ClockSkewed
from schedtui_engine.planning.snapshot import Intent, Purpose
from schedtui_engine.state.planner import commit_plan


def record_unticked_slots(operator: Operator, wanted: Callable[[Overview, Task], object]) -> None:
    view = overview(replace(operator, release=None))
    deployment = as_published(view, (task for task in view.tasks if task.replay and wanted(view, task)))
    with suppress(ClockSkewed):
        commit_plan(operator.store, deployment, Intent(Purpose.ACCOUNT), operator.clock)
