"""What `check` says of a schedule that loads, but may not do what was meant."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from schedtui_engine.definition.builder import TaskBuilder
from schedtui_engine.definition.crontab import advice as crontab_advice
from schedtui_engine.definition.schedule import Schedule
from schedtui_engine.definition.shell_lines import hides_failures, programs, words_of
from schedtui_engine.model.task import Kind


def about(schedule: Schedule, folder: Path, environment: str, host: str) -> Iterator[str]:
    tasks = [task._with_groups() for task in schedule._tasks]
    yield from _about_djangos_zone(schedule, tasks)
    yield from chain.from_iterable(schedule._advice)
    yield from crontab_advice.about([task for task in tasks if task._body.verbatim], folder)
    yield from dict.fromkeys(_about_pipes(tasks))
    here = (task for task in tasks if task._is_in(environment) and host in task._values.get("on_host", (host,)))
    # A `before` hook may make what is missing.
    ours = [task for task in here if not task._body.verbatim and "before" not in task._lists]
    yield from dict.fromkeys(_about_what_is_missing(ours, folder))


def _about_pipes(tasks: Sequence[TaskBuilder]) -> Iterator[str]:
    for task in tasks:
        if task._body.kind is Kind.EXEC and "pipefail" not in task._values and hides_failures(task._body.target):
            on, off = (
                ("`# schedtui: pipefail`", "`no-pipefail`")
                if task._body.verbatim
                else ("pipefail()", "pipefail(False)")
            )
            yield (
                f"{task._place.short}: only the last command of a pipe decides whether this line succeeds. "
                f"Add {on} to fail it if any of them fails, or {off} to keep it so."
            )


def _about_what_is_missing(tasks: Sequence[TaskBuilder], folder: Path) -> Iterator[str]:
    is_missing, is_folder = cache(_is_missing), cache(os.path.isdir)
    usual_path = os.pathsep.join((str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)))
    for task in tasks:
        cwd, search_path = task._values.get("cwd"), task._tables.get("env", {}).get("PATH", usual_path)
        if cwd and not is_folder(directory := folder / os.path.expanduser(cwd)):  # noqa: PTH111  # It never raises.
            yield f"{task._place.short}: there is no folder {directory} on this machine, so the task would fail here."
        elif name := next((name for name in _programs_of(task) if is_missing(name, search_path)), None):
            yield f"{task._place.short}: there is no program {name} in PATH on this machine."


def _is_missing(name: str, search_path: str) -> bool:
    """What a relative folder holds depends on where the task runs."""
    return all(map(os.path.isabs, search_path.split(os.pathsep))) and not shutil.which(name, path=search_path)


def _programs_of(task: TaskBuilder) -> Iterator[str]:
    """Another shell has other built-in commands, and perhaps another syntax."""
    body = task._body
    if body.kind is not Kind.EXEC or "shell" in task._values:
        return
    if body.target:
        yield from programs(words_of(body.target) or [])
    elif isinstance(body.args[0], str) and "/" not in body.args[0]:
        yield body.args[0]


def _about_djangos_zone(schedule: Schedule, tasks: Sequence[TaskBuilder]) -> Iterator[str]:
    if schedule._zone_given or "django.conf" not in sys.modules:
        return
    settings = sys.modules["django.conf"].settings
    if not settings.configured or settings.TIME_ZONE in (None, "UTC", "Etc/UTC"):
        return
    if any("timezone" not in task._values for task in tasks):
        yield (
            f"{schedule._place.short}: the schedule's times are in UTC, but Django's TIME_ZONE is "
            f'{settings.TIME_ZONE}. Say which is meant, as in Schedule(timezone="{settings.TIME_ZONE}").'
        )
