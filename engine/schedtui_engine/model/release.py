"""One version of the schedule as one host sees it. It travels from a worker to the runner, and is not stored."""

import os
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping
from typing import Any

from msgspec import Struct

from schedtui_engine.base.errors import LoadError
from schedtui_engine.model.task import Resource, Task
from schedtui_engine.text.masking import Secrets


class Outlets(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where a task's output and news go. These hold secrets, so they stay out of `Task`."""

    output_file: str = ""  # Absolute.
    appends: bool = False
    mail_always: tuple[str, ...] = ()  # Mailed when there is output.
    mail_on_failure: tuple[str, ...] = ()
    mail_from: str = ""
    ping_before: tuple[str, ...] = ()
    ping_after: tuple[str, ...] = ()
    ping_on_success: tuple[str, ...] = ()
    ping_on_failure: tuple[str, ...] = ()
    healthchecks: tuple[str, ...] = ()
    alerts: tuple[str, ...] = ()  # Apprise URLs, which replace those of the settings.
    secrets: Secrets = Secrets()  # From its `env` and its URLs.


class SourceSpec(Struct, frozen=True):
    """A dynamic source, as the runner knows it."""

    name: str
    refresh_seconds: float
    place: str


class Launch(Struct, frozen=True, array_like=True, gc=False):
    """What the runner must know to start a task's process. It may hold secrets, so it stays out of `Task`."""

    argv: list[bytes]  # Empty for a function, and for a command whose arguments only a worker can work out.
    stdin: bytes | None
    cwd: bytes  # Relative to the schedule's folder.
    env: dict[bytes, bytes]
    user: str
    context: dict[str, Any]


def encoded(variables: Mapping[str, str]) -> dict[bytes, bytes]:
    return {as_bytes(name): as_bytes(value) for name, value in variables.items()}


def as_bytes(text: str) -> bytes:
    """As the system takes it. Under a locale that cannot spell it, that is UTF-8."""
    try:
        return os.fsencode(text)
    except UnicodeEncodeError:
        return text.encode(errors="replace")


class DynamicTask(Struct, frozen=True, array_like=True, gc=False):
    task: Task
    outlets: Outlets | None
    recipe: bytes  # What a worker makes its code from. It is a pickle, so it must never be stored.
    launch: Launch | None
    former_id: str  # As in `Release.former_ids`, or empty.


def refuse_clashes(
    place: object, made: Iterable[Task], others: Collection[Task], asked: Mapping[str, Container[Resource]] = {}
) -> None:
    """Checks what the source at `place` has `made` against the tasks of the other sources. Raises `LoadError`.

    `asked` has the limits in each source's latest answer, even a refused one, so that they can change a limit together.
    """
    by_id = {task.id: task for task in others}
    limits: dict[str, dict[str, int]] = defaultdict(dict)  # By resource, then by source.
    for task in others:
        for resource in task.uses:
            limits[resource.name][task.dynamic_source] = resource.limit
    for task in made if others else ():
        if rival := by_id.get(task.id):
            raise LoadError(
                f"{place}: {task.dynamic_source} and {rival.dynamic_source} both make a task with the key "
                f"{task.key!r}; give each a name() of its own"
            )
        for resource in task.uses:
            for source, limit in limits[resource.name].items():
                if limit != resource.limit and resource not in asked.get(source, ()):
                    raise LoadError(
                        f"{place}: {resource.name!r} has the limit {resource.limit} in {task.dynamic_source}, "
                        f"and {limit} in {source}; a resource has one limit"
                    )


class SourceReading(Struct, frozen=True):
    """What one call of a dynamic source gave."""

    digests: list[str]  # One for each task, in order. It changes whenever the task or its code does.
    new: dict[str, DynamicTask]  # By digest, the tasks that the caller did not know.


class Release(Struct, frozen=True, kw_only=True):
    id: str  # A digest of `tasks`.
    schedule_digest: str  # The same on every host that has this schedule, whatever `on_host` and `on_every_server` do.
    tasks: tuple[Task, ...]  # In definition order, dormant ones too.
    dynamic: tuple[SourceSpec, ...] = ()
    outlets: dict[str, Outlets] = {}  # By task id, for the tasks that have any.
    listened_events: frozenset[str] = frozenset()  # The class names of the events that have a listener.
    name: str = ""  # From `Schedule(name=...)`.
    zone: str = "UTC"  # The schedule's own. A task may have another.
    answered_at: dict[str, float] = {}  # By dynamic source: when the call began that gave its tasks.
    watched_files: tuple[str, ...] = ()  # The files whose change makes `work` reload.
    secrets: Secrets = Secrets()  # From the environment, as it is once the schedule has loaded.
    former_ids: dict[str, str] = {}  # For each task with a masked key, the id that its unmasked key gave.
    import_seconds: float = 0  # How long its file took to run.

    @property
    def unread_sources(self) -> list[str]:
        """Dynamic sources that have given no answer. Their stored tasks stay as they are."""
        return [source.name for source in self.dynamic if source.name not in self.answered_at]

    def secrets_of(self, task: Task) -> Secrets:
        outlets = self.outlets.get(task.definition_id)
        return self.secrets | outlets.secrets if outlets else self.secrets


NO_RELEASE = Release(id="", schedule_digest="", tasks=())
