"""The tasks that dynamic sources last gave. The runner holds them as data, and sends a task's code with each job."""

from msgspec.structs import replace

from schedtui_engine.base.errors import LoadError
from schedtui_engine.model.record import digest
from schedtui_engine.model.release import DynamicTask, Release, SourceSpec, refuse_clashes
from schedtui_engine.model.task import Resource
from schedtui_engine.processes.protocol import Result

SOURCE_SECONDS = 60


class DynamicTasks:
    def __init__(self) -> None:
        self.by_source: dict[str, dict[str, DynamicTask]] = {}  # Each in order, by digest.
        self.answered_at: dict[str, float] = {}
        self._asked: dict[str, set[Resource]] = {}

    def keep_only(self, names: set[str]) -> None:
        for name in self.by_source.keys() - names:
            del self.by_source[name], self.answered_at[name]

    def take(self, source: SourceSpec, answer: Result, called_at: float) -> bool:
        """Whether the tasks have changed. A failure raises `LoadError`, and changes nothing."""
        if (reading := answer.reading) is None:
            error = answer.error or f"it ended its process with exit {answer.exit_code}"
            raise LoadError(error if error.partition(":")[0].endswith(".py") else f"{source.place}: {error}")
        known = self.by_source.get(source.name)
        if known is not None and not reading.new and len(known) == len(reading.digests):
            self.answered_at[source.name] = called_at
            return False
        made = [each.task for each in reading.new.values()]
        self._asked[source.name] = {resource for task in made for resource in task.uses}
        others = [each.task for name, tasks in self.by_source.items() if name != source.name for each in tasks.values()]
        refuse_clashes(source.place, made, others, self._asked)
        every = (known or {}) | reading.new
        self.by_source[source.name] = {fingerprint: every[fingerprint] for fingerprint in reading.digests}
        self.answered_at[source.name] = called_at
        return True

    def added_to(self, release: Release) -> Release:
        if not release.dynamic:
            return release
        read = [self.by_source[source.name] for source in release.dynamic if source.name in self.by_source]
        static = {task.id for task in release.tasks}
        added = [each for tasks in read for each in tasks.values() if each.task.id not in static]
        return replace(
            release,
            id=digest("".join([release.id, *map("".join, read)])),
            tasks=(*release.tasks, *(each.task for each in added)),
            outlets=release.outlets | {each.task.id: each.outlets for each in added if each.outlets},
            former_ids=release.former_ids | {each.task.id: each.former_id for each in added if each.former_id},
            answered_at=dict(self.answered_at),
        )

    def by_id(self) -> dict[str, DynamicTask]:
        return {each.task.id: each for tasks in self.by_source.values() for each in tasks.values()}
