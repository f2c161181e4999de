"""What follows the time fields on a crontab's line."""

import pwd
import re
import shutil
from functools import lru_cache
from pathlib import Path

from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.definition.shell_lines import ASSIGNMENT, BUILT_IN

_PERCENT = re.compile(r"((?:[^\\%]|\\.?)*+)(?:%(.*))?", re.DOTALL)
_TWO_WORDS = re.compile(r"([A-Za-z_][\w.-]{0,31})\s+([^\s-].*)", re.DOTALL)
_ONLY_STARTS_A_COMMAND = re.compile(r"cd\s+[/~$]|\[\s|if\s|test\s+-|command\s+-v|\(")
_USUAL_USERS = ("root", "www-data", "nobody")


def split_user(text: str) -> tuple[str, str]:
    user, *command = text.split(None, 1)
    if not command:
        raise Misuse("this is not a line of a system crontab: it needs the time, then a user and a command")
    if "/" in user:  # Whether a name exists is asked later, because `import-crontab` may run on another machine.
        refuse_unknown_user(user)
    return user, command[0]


def refuse_unknown_user(user: str) -> None:
    if not _is_user(user):
        raise Misuse(
            f"there is no user {user[:60]!r}; a system crontab has the user between time and command. "
            "If this file has no user column, put `# schedtui: format=cron` in it"
        )


def split_quiet(text: str) -> tuple[bool, str]:
    """Whether the command has cronie's `-n` before it, and the command without."""
    if not text.startswith("-"):
        return False, text
    option, *command = text.split(None, 1)
    if option != "-n" or not command or command[0].startswith("-"):
        raise Misuse("the command starts with `-`, and the only option that cronie takes there is one `-n`")
    return True, command[0]


def split_input(text: str) -> tuple[str, str]:
    """The command, and the standard input that follows its first bare `%`."""
    parts = _PERCENT.fullmatch(text)
    assert parts
    command = re.sub(r"\\([%\\])", r"\1", parts[1]) if "\\" in text else parts[1]
    if not parts[2]:
        return command, ""
    stdin = re.sub(r"\\.|%", lambda found: {"%": "\n", "\\%": "%"}.get(found[0], found[0]), parts[2])
    return command, stdin.removesuffix("\n") + "\n"


def refuse_user_column(text: str, search_path: str) -> None:
    """Raises if the first word is a user and no program, as in a system crontab that was copied to another folder."""
    if not (words := _TWO_WORDS.fullmatch(text)) or words[1] in BUILT_IN:
        return
    first, rest = words.groups()
    looks_like_user = (
        first in _USUAL_USERS
        or _ONLY_STARTS_A_COMMAND.match(rest)
        or (_is_user(first) and _starts_a_command(rest.split()[0], search_path))
    )
    if looks_like_user and not _is_program(first, search_path):
        raise Misuse(
            f"{first!r} looks like a user, and is no program. If this file has a user column, as /etc/crontab does, "
            "put `# schedtui: format=system` in it. If it has none, put `# schedtui: format=cron`"
        )


def _starts_a_command(word: str, search_path: str) -> bool:
    if "/" in word:
        return not Path(word[:255]).is_dir()
    return bool(word in BUILT_IN or ASSIGNMENT.match(word) or _is_program(word, search_path))


def _is_program(name: str, search_path: str) -> bool:
    return bool(shutil.which(name, path=search_path) or shutil.which(name))


@lru_cache(maxsize=1024)  # A look-up may go over the network, and many lines start with the same word.
def _is_user(name: str) -> bool:
    try:
        return bool(pwd.getpwnam(name))
    except (KeyError, UnicodeError):
        return False
