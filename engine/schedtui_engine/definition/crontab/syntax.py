"""Takes a crontab's job line apart: its time fields, its user, its command and its standard input."""

import pwd
import re
import shutil
import zlib
from functools import lru_cache
from pathlib import Path

from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.definition.shell_lines import ASSIGNMENT, BUILT_IN
from schedtui_engine.timing import expression as expressions
from schedtui_engine.timing.expression import DATE, HOUR, MINUTE, MONTH, WEEKDAY

REBOOT = "@reboot"

_DAY_NAME = r"(?:mon|tue|wed|thu|fri|sat|sun)"
_WEEKDAY = re.compile(rf"(?:[\d*?]|{_DAY_NAME})(?:[\d*,/#L-]|{_DAY_NAME})*+", re.IGNORECASE)
_YEAR = re.compile(r"(?:\*|\d{4})[\d,/-]*")
_ANACRON = re.compile(r"(?:\d+|@\w+)\s+\d+\s+(?!LW?\s)[A-Z_]\S*\s+\S", re.IGNORECASE)
_BOUNDS = {MINUTE: (0, 59), HOUR: (0, 23), DATE: (1, 31), MONTH: (1, 12), WEEKDAY: (0, 6)}

_PERCENT = re.compile(r"((?:[^\\%]|\\.?)*+)(?:%(.*))?", re.DOTALL)
_TWO_WORDS = re.compile(r"([A-Za-z_][\w.-]{0,31})\s+([^\s-].*)", re.DOTALL)
_ONLY_STARTS_A_COMMAND = re.compile(r"cd\s+[/~$]|\[\s|if\s|test\s+-|command\s+-v|\(")
_USUAL_USERS = ("root", "www-data", "nobody")


def needs_supercronic(line: str) -> bool:
    """Whether the line has a seconds field or names a year. Cron refuses a whole file for one such line."""
    if line[0] not in "*0123456789":
        return False
    words = line.split(None, 7)
    count = _field_count(words)
    return count == 7 or (count == 6 and words[5] != "*")


def split_times(line: str, supercronic: bool) -> tuple[list[str], str]:
    """The line's time fields, and the rest of it."""
    if _ANACRON.match(line):
        raise Misuse(
            "this is a line of an anacrontab, with a period, a delay and a name. Write it as a cron line such as "
            "`@daily COMMAND` under `# schedtui: latest-only`, which runs it once after downtime, as anacron does"
        )
    line = line.removeprefix("-")  # It keeps the line out of cronie's syslog.
    count = 1 if line.startswith("@") else _field_count(line.split(None, 7))
    *fields, rest = line.split(None, count) or [""]
    if len(fields) < count:
        raise Misuse("this is not a cron line: it needs five time fields or a name such as @daily, then a command")
    has_sixth = count == 5 and _WEEKDAY.fullmatch(rest.split()[0]) and not rest.isalpha()
    if has_sixth or (count == 6 and fields[5] == "*" and not supercronic):
        raise Misuse(
            "this line has six time fields. If the first is seconds, add a seventh, `*`, for the year. If the last is "
            "the year, as under supercronic, put `# schedtui: format=supercronic` in the file"
        )
    return fields, rest


def expression_of(fields: list[str], seed: str, supercronic: bool) -> str:
    """Raises `ValueError` with the cause. `seed` decides what cronie's `~` picks."""
    if len(fields) == 1:
        return REBOOT if fields[0].lower() == REBOOT else expressions.parse(fields[0])
    seconds, five = (fields[:1], fields[1:6]) if len(fields) == 7 else (["0"], fields[:5])
    five = [_without_tildes(position, field, seed) if "~" in field else field for position, field in enumerate(five)]
    if supercronic and {five[DATE], five[WEEKDAY]}.isdisjoint({"*", "?"}):
        # A day that matches either field counts. For cron, `*/2` in one of them would mean that both must match.
        five[DATE], five[WEEKDAY] = five[DATE].replace("*", "1-31"), five[WEEKDAY].replace("*", "0-6")
    return expressions.parse(" ".join(five if len(fields) == 5 else [*seconds, *five, fields[-1]]))


def _field_count(words: list[str]) -> int:
    """Supercronic's seven fields start with the seconds. Its six and its seven end with the year."""
    if len(words) > 7 and _WEEKDAY.fullmatch(words[5]) and _YEAR.fullmatch(words[6]):
        return 7
    return 6 if len(words) > 6 and _YEAR.fullmatch(words[5]) else 5


def _without_tildes(position: int, field: str, seed: str) -> str:
    """Replaces each `~` by a value that `seed` decides. Cronie picks at random, but our servers must all agree."""
    items = field.split(",")
    for index, item in enumerate(items):
        if ends := re.fullmatch(r"(\w*)~(\w*)", item):
            low, high = (
                expressions.parse_field(position, end) if end else str(bound)
                for end, bound in zip(ends.groups(), _BOUNDS[position], strict=True)
            )
            if not (low.isdigit() and high.isdigit() and int(low) <= int(high)):
                raise ValueError(f"{item!r} is not a range to pick from; write the lower end first, as in 6~15")
            pick = zlib.crc32(f"{position} {index} {seed}".encode(errors="surrogateescape"))
            items[index] = str(int(low) + pick % (int(high) - int(low) + 1))
    return ",".join(items)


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
