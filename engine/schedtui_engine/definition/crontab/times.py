"""The time fields at the start of a crontab's line."""

import re
import zlib

from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.timing import expression as expressions
from schedtui_engine.timing.expression import DATE, HOUR, MINUTE, MONTH, WEEKDAY

REBOOT = "@reboot"

_DAY_NAME = r"(?:mon|tue|wed|thu|fri|sat|sun)"
_WEEKDAY = re.compile(rf"(?:[\d*?]|{_DAY_NAME})(?:[\d*,/#L-]|{_DAY_NAME})*+", re.IGNORECASE)
_YEAR = re.compile(r"(?:\*|\d{4})[\d,/-]*")
_ANACRON = re.compile(r"(?:\d+|@\w+)\s+\d+\s+(?!LW?\s)[A-Z_]\S*\s+\S", re.IGNORECASE)
_BOUNDS = {MINUTE: (0, 59), HOUR: (0, 23), DATE: (1, 31), MONTH: (1, 12), WEEKDAY: (0, 6)}


def needs_supercronic(line: str) -> bool:
    """Whether the line has a seconds field or names a year. Cron refuses a whole file for one such line."""
    if line[0] not in "*0123456789":
        return False
    words = line.split(None, 7)
    count = _field_count(words)
    return count == 7 or (count == 6 and words[5] != "*")


def split(line: str, supercronic: bool) -> tuple[list[str], str]:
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


def expression(fields: list[str], seed: str, supercronic: bool) -> str:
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
    """Cronie picks anew at each load. Here every load and every server must agree, so the pick follows the seed."""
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
