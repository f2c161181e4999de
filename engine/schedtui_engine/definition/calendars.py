"""Turns the containers given to `except_on` into days that can be stored with a task."""

from collections.abc import Container, KeysView, Sequence
from datetime import UTC, date, datetime
from typing import Any

from schedtui_engine.definition import limits
from schedtui_engine.definition.place import Misuse, Place

YEARS_BACK, YEARS_AHEAD = 5, 10

_EPOCH = date(1970, 1, 1).toordinal()


class Calendars:
    def __init__(self, now: float) -> None:
        year = datetime.fromtimestamp(now, UTC).year
        self._probed = range(date(year - YEARS_BACK, 1, 1).toordinal(), date(year + YEARS_AHEAD + 1, 1, 1).toordinal())
        self._days: dict[int, frozenset[int]] = {}
        self._unions: dict[tuple[int, ...], tuple[int, ...]] = {}

    def days(self, containers: Sequence[tuple[Container[date], Place]]) -> tuple[int, ...]:
        """Sorted days since 1970."""
        ids = tuple(id(container) for container, _ in containers)
        if ids not in self._unions:
            for container, place in containers:
                if id(container) not in self._days:
                    try:
                        self._days[id(container)] = frozenset(day - _EPOCH for day in self._ordinals(container))
                    except Misuse as error:
                        raise place.error(error) from None
            self._unions[ids] = tuple(sorted({day for each in ids for day in self._days[each]}))
        return self._unions[ids]

    def _ordinals(self, container: Any) -> list[int]:
        # A subclass is asked day by day: a `holidays` calendar is a dict that fills itself as it is asked.
        if type(container) not in (list, tuple, set, frozenset, dict) and not isinstance(container, KeysView):
            return [day for day in self._probed if date.fromordinal(day) in container]
        if len(container) > limits.EXCEPTED_DAYS:
            raise Misuse(f"except_on() takes at most {limits.EXCEPTED_DAYS:,} dates")
        return [_date(each).toordinal() for each in container]


def _date(value: Any) -> date:
    try:
        return value if isinstance(value, date) else date.fromisoformat(value)
    except (TypeError, ValueError):
        raise Misuse(f"except_on() takes dates, and {value!r} is none; write date(2030, 12, 25)") from None
