"""Instants, in the zone that the operator chose, and short lengths of time."""

from collections.abc import Callable
from datetime import date, datetime
from enum import Enum

from schedtui.presentation.formats import rough
from schedtui_engine.model.task import Task
from schedtui_engine.timing import zones


def month_start(day: date, months_later: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months_later, 12)
    return date(year, month + 1, 1)


def brief(seconds: float) -> str:
    """Only the largest unit, for a narrow column."""
    return rough(seconds).partition(" ")[0]


class Zone(Enum):
    UTC = "UTC"
    LOCAL = "this machine's zone"
    TASK = "each task's own zone"


class Times:
    def __init__(self) -> None:
        self.zone = Zone.UTC
        self.now = 0.0

    def switch(self) -> None:
        self.zone = {Zone.UTC: Zone.LOCAL, Zone.LOCAL: Zone.TASK, Zone.TASK: Zone.UTC}[self.zone]

    def moment(self, instant: float, task: Task | None = None) -> datetime:
        if self.zone is Zone.LOCAL:
            return datetime.fromtimestamp(instant).astimezone()
        return datetime.fromtimestamp(instant, zones.named(task.timing.zone if task and self._own else "UTC"))

    def when(self, instant: float, task: Task | None = None, *, seconds: bool = False) -> str:
        """Returns `09:30` for today, `Mon 09:30` within six days, and otherwise a time with its date."""
        clock = "%H:%M:%S" if seconds else "%H:%M"
        return self._day(instant, task) + self.moment(instant, task).strftime(clock + " %Z" * self._own)

    def of(self, task: Task | None) -> Callable[[float], str]:
        """How the engine's reasons should show the times of `task`."""
        return lambda instant: self.when(instant, task)

    def slot(self, slot: int, task: Task | None = None) -> str:
        return self.when(slot, task, seconds=slot % 60 > 0)

    def stretch(self, first: int, last: int, task: Task | None = None) -> str:
        start, end = self.slot(first, task), self.slot(last, task)
        if first == last:
            return start
        if (day := self._day(last, task)) == self._day(first, task):
            return f"{start}–{end.removeprefix(day)}"
        return f"{start}–{'' if day else 'today '}{end}"  # A bare time would read as one on the first day.

    def period(self, start: float, end: float) -> str:
        return self.stretch(int(start) // 60 * 60, int(end) // 60 * 60)

    def full(self, instant: float, task: Task | None = None) -> str:
        moment = self.moment(instant, task)
        return moment.strftime("%a %d %b %Y, %H:%M:%S %Z" if moment.second else "%a %d %b %Y, %H:%M %Z")

    def foreign_zone(self, task: Task) -> str:
        """The abbreviation of the task's zone, if its clock is not the one on show."""
        own = datetime.fromtimestamp(self.now, zones.named(task.timing.zone))
        return "" if own.utcoffset() == self.moment(self.now, task).utcoffset() else own.tzname() or ""

    def _day(self, instant: float, task: Task | None) -> str:
        moment = self.moment(instant, task)
        days = abs((moment.date() - self.moment(self.now, task).date()).days)
        return moment.strftime("" if not days else "%a " if days < 7 else "%d %b " if days < 300 else "%d %b %Y ")

    @property
    def _own(self) -> bool:
        return self.zone is Zone.TASK
