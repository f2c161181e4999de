"""A loaded release as a runner holds it: its tasks, and the processes that run them."""

from collections.abc import Callable

from msgspec import Struct

from schedtui_engine.base.clock import Clock
from schedtui_engine.model.release import DynamicTask, Launch, Outlets
from schedtui_engine.model.task import Task
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.processes.children import Children
from schedtui_engine.processes.loader import FirstLoad
from schedtui_engine.processes.pool import Pool, WorkerNeed


class Code:
    """The processes of one load of the schedule."""

    def __init__(
        self, load: FirstLoad, most_workers: int, clock: Clock, output: int, report: Callable[[str], None]
    ) -> None:
        self.launches = load.launches.by_id
        self.children = Children(load, output, report)
        self.pool = Pool(load, self.children, most_workers, clock, report)


class ActiveRelease(Struct, frozen=True, eq=False):
    """The tasks that a plan was made with, and the code that runs them."""

    code: Code
    deployment: Deployment
    tasks: dict[str, Task]  # By the id of their ledger, as the plan knew them.
    dynamic: dict[str, DynamicTask]  # By definition id.

    @property
    def listened_events(self) -> frozenset[str]:
        return self.deployment.release.listened_events

    def outlets_of(self, task: Task) -> Outlets | None:
        outlets = self.deployment.release.outlets
        return outlets.get(task.definition_id) if outlets else None

    def launch_of(self, task: Task) -> Launch | None:
        return (
            self.dynamic[task.definition_id].launch
            if task.dynamic_source
            else self.code.launches.get(task.definition_id)
        )

    def need_of(self, task: Task) -> WorkerNeed | None:
        """None for a plain command, which the supervisor starts with no help."""
        launch = self.launch_of(task)
        return (
            None
            if launch and launch.argv and not (task.conditional or task.has_before)
            else WorkerNeed.of(task, launch)
        )
