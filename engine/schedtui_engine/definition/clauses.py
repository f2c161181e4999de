"""How the timing calls of a task and its groups add up."""

from collections.abc import Hashable, Mapping, Sequence
from enum import IntEnum, auto
from functools import lru_cache
from typing import Any

from msgspec import Struct

from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.timing import expression
from schedtui_engine.timing.expression import DATE, HOUR, MINUTE, WEEKDAY, YEAR

# The positions of the fields that follow the seven of cron.
EVERY, ONCE, BUSINESS_DAY, ROLL, CELERY = range(YEAR + 1, YEAR + 6)
FROM_START = "?"  # The value of a field that `every` takes from `starting`.

Fields = Mapping[int, Hashable]

_UNSAID: tuple[Hashable, ...] = ("*", "*", "*", "*", "*", "0", "*", None, None, 0, 0, False)


class Pace(IntEnum):
    """How often a call says that the task runs. A task has one pace; `at` and `mondays` leave it open."""

    CRON = auto()  # Also the helpers that count in minutes or seconds.
    ELAPSED = auto()
    HOURS = auto()
    DAILY = auto()
    WEEKLY = auto()
    MONTHLY = auto()
    QUARTERLY = auto()
    YEARLY = auto()
    ONCE = auto()
    BY_HAND = auto()
    BOOT = auto()


class Clause(Struct, frozen=True, eq=False, gc=False):
    """One timing call: the fields that it sets (`says`), and its defaults for those that no call sets (`assumes`)."""

    method: str
    pace: Pace | None
    says: Fields
    assumes: Fields

    def conflict(self, other: "Clause") -> str:
        """Why one task cannot have both clauses. Empty if it can."""
        if (self.pace and other.pace and self.pace is not other.pace) or any(
            other.says.get(position, field) != field for position, field in self.says.items()
        ):
            rolls_no_day = {bool(each.says[ROLL]) for each in (self, other) if ROLL in each.says} == {True, False}
            reason = ": only a timing in days, weeks or months has days to move" if rolls_no_day else ""
            if rolls_no_day and (BUSINESS_DAY in self.says or BUSINESS_DAY in other.says):
                reason = ": a business day needs no moving, so give the holidays to monthly_on_business_day()"
            return f"{self.method}() contradicts {other.method}(){reason}"
        if (self._narrows(DATE) and other._narrows(WEEKDAY)) or (self._narrows(WEEKDAY) and other._narrows(DATE)):
            return (
                f"{self.method}() contradicts {other.method}(): with a day of the month and a weekday, cron runs on "
                "either. Say it in one cron(), where '0 0 * * 1#1' is the first Monday"
            )
        return ""

    def _narrows(self, position: int) -> bool:
        return str(self.says.get(position) or self.assumes.get(position, "*"))[0] != "*"


def clause(method: str, pace: Pace | None, says: Fields, assumes: Fields | None = None) -> Clause:
    """Equal calls share one clause, so that the timing of many alike tasks is worked out once."""
    return _shared(method, pace, tuple(says.items()), tuple(assumes.items()) if assumes else ())


@lru_cache(maxsize=8192)
def _shared(method: str, pace: Pace | None, says: tuple[Any, ...], assumes: tuple[Any, ...]) -> Clause:
    return Clause(method, pace, dict(says), dict(assumes))


@lru_cache(maxsize=65536)
def joined(earlier: tuple[Clause, ...], later: tuple[Clause, ...]) -> tuple[Clause, ...]:
    """The clauses of one chain. Raises `Misuse` if they conflict."""
    for first in earlier:
        for each in later:
            if conflict := each.conflict(first):
                raise Misuse(conflict)
    return earlier + later


@lru_cache(maxsize=8192)
def inherit(outer: tuple[Clause, ...], own: tuple[Clause, ...]) -> tuple[Clause, ...]:
    """Joins a group's clauses to those of a task or group inside it. Where they conflict, the inner ones win."""
    paced = any(each.pace for each in own)
    kept = [each for each in outer if not (paced and each.pace) and not any(each.conflict(mine) for mine in own)]
    return (*kept, *own)


def says_how_often(clauses: Sequence[Clause]) -> bool:
    """False if the clauses only narrow or move another timing, as `weekdays` and `roll_back` do."""
    return any(each.pace or HOUR in each.says or MINUTE in each.assumes for each in clauses)


def resolve(clauses: Sequence[Clause]) -> list[Any]:
    """The value of each field, by position."""
    fields = list(_UNSAID)
    assuming = [each for each in clauses if each.assumes]
    for each in sorted(assuming, key=lambda each: (each.pace is not None, bool(each.says.get(EVERY)))):
        for position, field in each.assumes.items():
            fields[position] = field
    for each in clauses:
        for position, field in each.says.items():
            fields[position] = field
    return fields


def cron_of(clauses: Sequence[Clause]) -> str:
    """The cron expression that the clauses add up to."""
    return expression.joined(tuple(resolve(clauses)[:EVERY]))
