"""How the timing calls of a task and its groups add up to one cron expression."""

from collections.abc import Sequence
from enum import Enum, auto

from msgspec import Struct

MINUTE, HOUR, DATE, MONTH, WEEKDAY, SECONDS = range(6)


class Pace(Enum):
    """How often a call says that the task runs. A task has one pace; `at` and `mondays` leave it open."""

    CRON = auto()  # Also the helpers that count in minutes or seconds.
    HOURS = auto()
    DAILY = auto()
    WEEKLY = auto()
    MONTHLY = auto()
    QUARTERLY = auto()
    YEARLY = auto()
    BOOT = auto()


class Clause(Struct, frozen=True, gc=False):
    """What one call says of the fields, and what it assumes of those that no call speaks of."""

    method: str
    pace: Pace | None
    says: dict[int, str]
    assumes: dict[int, str] = {}

    def conflict(self, other: "Clause") -> str:
        """Why the two cannot stand together, or nothing."""
        if (self.pace and other.pace and self.pace is not other.pace) or any(
            other.says.get(position, field) != field for position, field in self.says.items()
        ):
            return f"{self.method}() contradicts {other.method}()"
        if (self._narrows(DATE) and other._narrows(WEEKDAY)) or (self._narrows(WEEKDAY) and other._narrows(DATE)):
            return (
                f"{self.method}() contradicts {other.method}(): with a day of the month and a weekday, cron runs on "
                "either. Say it in one cron(), where '0 0 * * 1#1' is the first Monday"
            )
        return ""

    def _narrows(self, position: int) -> bool:
        return (self.says.get(position) or self.assumes.get(position, "*"))[0] != "*"


def inherit(outer: Sequence[Clause], own: Sequence[Clause]) -> tuple[Clause, ...]:
    """A group's clauses give way to those of a task or group inside it."""
    paced = any(clause.pace for clause in own)
    kept = [each for each in outer if not (paced and each.pace) and not any(each.conflict(mine) for mine in own)]
    return (*kept, *own)


def resolve(clauses: Sequence[Clause]) -> tuple[str, int]:
    """The expression, and the seconds between runs within a minute."""
    fields = ["*", "*", "*", "*", "*", "0"]
    for clause in sorted(clauses, key=lambda clause: clause.pace is not None) if clauses[1:] else clauses:
        for position, field in clause.assumes.items():
            fields[position] = field
    for clause in clauses:
        for position, field in clause.says.items():
            fields[position] = field
    return " ".join(fields[:SECONDS]), int(fields[SECONDS])
