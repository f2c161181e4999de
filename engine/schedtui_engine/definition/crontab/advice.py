"""What `check` says of a crontab's lines that load, but are unlikely to do what was meant."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from schedtui_engine.definition.builder import TaskBuilder
from schedtui_engine.definition.crontab.commands import ASSIGNMENT, BUILT_IN
from schedtui_engine.definition.crontab.formats import header_of
from schedtui_engine.definition.crontab.lines import texts_of

_SEPARATORS = frozenset({";", "&&", "||", "|", "&", "(", ")"})
# After one of these, only the shell knows where a program is looked for, or whether it is needed.
_BEYOND_ADVICE = frozenset({".", "source", "export", "if", "case", "for", "test", "[", "[[", "command", "which"})
_DATE_FORMAT = re.compile(r"""\bdate\b[^|;&]*\+["']?[\w./:-]*$|\bprintf\s+["'][^"']*$""")
_AS_SUPERCRONIC = "If this file ran under supercronic, put `# schedtui: format=supercronic` in it."


def about(tasks: Sequence[TaskBuilder], folder: Path) -> Iterator[str]:
    """`folder` is the schedule's."""
    for file in dict.fromkeys(Path(task._place.file) for task in tasks):
        header = header_of(file, texts_of(file), system=False)
        if header.detected_at:
            yield (
                f"{header.detected_at.short}: only supercronic has a seconds or year field, so the whole file is read "
                "by its rules: lines run in the schedule's folder, do not overlap, and keep their % signs. "
                "Put `# schedtui: format=supercronic` in it to agree, or `format=cron` for cron's rules."
            )
    which = cache(shutil.which)
    for task in tasks:
        merged = task._with_groups()
        variables = merged._tables.get("env", {})
        cwd = folder / os.path.expanduser(merged._values.get("cwd", ""))  # noqa: PTH111  # It never raises.
        command = task._body.target
        if "stdin" in merged._values and (_DATE_FORMAT.search(command[-200:]) or _words(command) is None):
            yield (
                f"{task._place.short}: cron ends a command at its first %, and makes the rest its standard input. "
                f"For a percent sign, write \\%. {_AS_SUPERCRONIC}"
            )
        elif missing := _misplaced_file(command, cwd, Path(task._place.file).parent):
            yield (
                f"{task._place.short}: {missing} is beside the crontab, but this line runs in {cwd}, as under cron. "
                f"Start it with `cd`, or give a full path. {_AS_SUPERCRONIC}"
            )
        elif "BASH_ENV" not in variables:
            search_path = variables.get("PATH", os.environ.get("PATH", os.defpath))
            if name := next((name for name in _programs(command) if not which(name, path=search_path)), None):
                yield f"{task._place.short}: {_not_found(name, search_path, which(name))}"


def _not_found(name: str, search_path: str, elsewhere: str | None) -> str:
    problem = f"there is no program {name} in this line's PATH, {search_path}."
    if "$" in search_path or "~" in search_path:
        return f"{problem} Cron fills in no variable and no ~ there, so write each folder out."
    if elsewhere:
        return f"{problem} Write {elsewhere}, or set PATH= above the line. {_AS_SUPERCRONIC}"
    return f"{problem} If that word is a user, put `# schedtui: format=system` in the file."


@lru_cache(1)  # Each line is looked at in two ways.
def _words(command: str) -> list[str] | None:
    """Returns None if a quote or a parenthesis is left open."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return None
    return None if command.count("$(") > command.count(")") or command.count("`") % 2 else words


def _programs(command: str) -> Iterator[str]:
    """The names that the shell will look for in PATH."""
    starts = True
    for word in _words(command) or ():
        if starts and (word in _BEYOND_ADVICE or word.startswith("PATH=")):
            return
        if starts and word not in BUILT_IN and re.fullmatch(r"\w[\w.+-]*", word):
            yield word
        starts = word in _SEPARATORS - {")"} or (starts and bool(ASSIGNMENT.match(word)))


def _misplaced_file(command: str, cwd: Path, crontab_folder: Path) -> str | None:
    """A relative path that names a file beside the crontab, and none in the folder where the line runs."""
    for before, word in zip(["", *(words := _words(command) or [])], words, strict=False):
        if before == "cd" and word.startswith(("/", "~", "$")):
            return None
        if word.startswith("/") or before.startswith(">") or (not before and "/" not in word):
            continue
        with suppress(OSError):
            beside = crontab_folder / word
            if (beside.is_file() or (before == "cd" and beside.is_dir())) and not (cwd / word).exists():
                return word
        if before == "cd":
            return None
    return None
