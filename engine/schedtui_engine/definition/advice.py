"""What `check` says of a schedule that loads, but may not do what was meant."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, pairwise
from pathlib import Path

from schedtui_engine.definition.builder import TaskBuilder
from schedtui_engine.definition.crontab.reading import header_of, texts_of
from schedtui_engine.definition.schedule import Schedule
from schedtui_engine.definition.shell_lines import hides_failures, programs, unquoted, words_of
from schedtui_engine.model.task import Kind

_DATE_FORMAT = re.compile(r"""\bdate\b[^|;&]*\+["']?[\w./:-]*$|\bprintf\s+["'][^"']*$""")
_AS_SUPERCRONIC = "If this file ran under supercronic, put `# schedtui: format=supercronic` in it."


def about(schedule: Schedule, folder: Path, environment: str, host: str) -> Iterator[str]:
    tasks = [task._with_groups() for task in schedule._tasks]
    yield from _about_djangos_zone(schedule, tasks)
    yield from chain.from_iterable(schedule._advice)
    yield from _about_crontabs([task for task in tasks if task._body.verbatim], folder)
    yield from dict.fromkeys(_about_pipes(tasks))
    here = (task for task in tasks if task._runs_on(environment, host))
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
    """False if PATH has a relative folder, since what that holds depends on where the task runs."""
    return all(map(os.path.isabs, search_path.split(os.pathsep))) and not shutil.which(name, path=search_path)


def _programs_of(task: TaskBuilder) -> Iterator[str]:
    """Gives none for a task with its own shell, whose built-in commands and syntax are unknown."""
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


def _about_crontabs(tasks: Sequence[TaskBuilder], folder: Path) -> Iterator[str]:
    folders = {file: Path(file).parent for file in dict.fromkeys(task._place.file for task in tasks)}
    for file in map(Path, folders):
        header = header_of(file, texts_of(file), system=False)
        if header.detected_at:
            yield (
                f"{header.detected_at.short}: only supercronic has a seconds or year field, so the whole file is read "
                "by its rules: lines run in the schedule's folder, do not overlap, and keep their % signs. "
                "Put `# schedtui: format=supercronic` in it to agree, or `format=cron` for cron's rules."
            )
    which = cache(shutil.which)
    directory = cache(lambda cwd: folder / os.path.expanduser(cwd))  # noqa: PTH111  # It never raises.
    for task in tasks:
        variables, cwd = task._tables.get("env", {}), directory(task._values.get("cwd", ""))
        words = words_of(command := task._body.target)
        if "stdin" in task._values and (_DATE_FORMAT.search(command[-200:]) or words is None):
            yield (
                f"{task._place.short}: cron ends a command at its first %, and makes the rest its standard input. "
                f"For a percent sign, write \\%. {_AS_SUPERCRONIC}"
            )
        elif missing := _misplaced_file(words or [], cwd, folders[task._place.file]):
            yield (
                f"{task._place.short}: {missing} is beside the crontab, but this line runs in {cwd}, as under cron. "
                f"Start it with `cd`, or give a full path. {_AS_SUPERCRONIC}"
            )
        elif "BASH_ENV" not in variables:
            search_path = variables["PATH"] if "PATH" in variables else os.environ.get("PATH", os.defpath)
            if name := next((name for name in programs(words or []) if not which(name, path=search_path)), None):
                yield f"{task._place.short}: {_not_found(name, search_path, which(name))}"


def _not_found(name: str, search_path: str, elsewhere: str | None) -> str:
    problem = f"there is no program {name} in this line's PATH, {search_path}."
    if "$" in search_path or "~" in search_path:
        return f"{problem} Cron fills in no variable and no ~ there, so write each folder out."
    if elsewhere:
        return f"{problem} Write {elsewhere}, or set PATH= above the line. {_AS_SUPERCRONIC}"
    return f"{problem} If that word is a user, put `# schedtui: format=system` in the file."


def _misplaced_file(words: list[str], cwd: Path, crontab_folder: Path) -> str | None:
    """A relative path that names a file beside the crontab, and none in the folder where the line runs."""
    for before, word in pairwise(["", *map(unquoted, words)]):
        if before == "cd" and word.startswith(("/", "~", "$")):
            return None
        if word.startswith(("/", "-")) or before.startswith(">") or (not before and "/" not in word):
            continue
        is_there = os.path.exists if before == "cd" else os.path.isfile  # pathlib is slow for each word of each line.
        if is_there(f"{crontab_folder}/{word}") and not os.path.exists(cwd / word):  # noqa: PTH110
            return word
        if before == "cd":
            return None
    return None
