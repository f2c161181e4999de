"""What `check` says of a crontab's lines that load, but are unlikely to do what was meant."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

from schedtui_engine.definition.builder import TaskBuilder
from schedtui_engine.definition.crontab.formats import header_of
from schedtui_engine.definition.crontab.lines import texts_of
from schedtui_engine.definition.shell_lines import programs, unquoted, words_of

_DATE_FORMAT = re.compile(r"""\bdate\b[^|;&]*\+["']?[\w./:-]*$|\bprintf\s+["'][^"']*$""")
_AS_SUPERCRONIC = "If this file ran under supercronic, put `# schedtui: format=supercronic` in it."


def about(tasks: Sequence[TaskBuilder], folder: Path) -> Iterator[str]:
    """The tasks have their groups merged in. `folder` is the schedule's."""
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
