"""Instants, in the zone that the operator chose, and short lengths of time."""

from datetime import date, datetime
from enum import StrEnum
from functools import cache

from schedtui.presentation.formats import rough
from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.task import Task
from schedtui_engine.timing import zones
from schedtui_engine.timing.moments import parse_time


def month_start(day: date, months_later: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months_later, 12)
    return date(year, month + 1, 1)


def brief(seconds: float) -> str:
    """Only the largest unit, for a narrow column."""
    return rough(seconds).partition(" ")[0]


class Zone(StrEnum):
    SCHEDULE = "schedule"
    UTC = "utc"
    LOCAL = "local"
    TASK = "task"


class Times:
    """A time that the operator types is read in the zone in which times are shown."""

    def __init__(self, zone: Zone = Zone.SCHEDULE) -> None:
        self.zone = zone
        self.of_schedule = "UTC"
        self.now = 0.0

    @property
    def in_words(self) -> str:
        whose = {Zone.SCHEDULE: ", the schedule's zone", Zone.LOCAL: ", this machine's zone"}.get(self.zone, "")
        return "each task's own zone" if self._own else self.name() + whose

    def switch(self) -> None:
        left_out = {Zone.UTC: self.of_schedule == "UTC", Zone.LOCAL: not _machine_zone()}
        order = [zone for zone in Zone if zone is self.zone or not left_out.get(zone)]
        self.zone = order[(order.index(self.zone) + 1) % len(order)]

    def name(self, task: Task | None = None) -> str:
        if self.zone is Zone.LOCAL:
            return _machine_zone() or self.of_schedule
        return "UTC" if self.zone is Zone.UTC else task.timing.zone if task and self._own else self.of_schedule

    def moment(self, instant: float, task: Task | None = None) -> datetime:
        return datetime.fromtimestamp(instant, zones.named(self.name(task)))

    def for_command(self, typed: str, task: Task | None = None, *, end: bool = False, ahead: bool = False) -> str:
        """A typed time with its offset, since the command line may read it in another zone or on another day."""
        try:
            return self.exact(parse_time(typed, self.now, self.name(task), end=end, ahead=ahead), task)
        except BadInput:
            return typed

    def exact(self, instant: float, task: Task | None = None) -> str:
        moment = self.moment(int(instant), task)
        return moment.isoformat(timespec="seconds" if moment.second else "minutes").replace("+00:00", "Z")

    def when(self, instant: float, task: Task | None = None, *, seconds: bool = False) -> str:
        """Returns `09:30` for today, `Mon 09:30` within six days, and otherwise a time with its date."""
        clock = "%H:%M:%S" if seconds else "%H:%M"
        return self._day(instant, task) + self.moment(instant, task).strftime(f"{clock} %Z" if self._own else clock)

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


@cache
def _machine_zone() -> str:
    """Empty if it has no name that matches its clock, as when a zone is mounted over /etc/localtime."""
    from tzlocal import get_localzone_name

    try:
        name, now = get_localzone_name() or "", datetime.now().astimezone()
        return name if now.astimezone(zones.named(name)).utcoffset() == now.utcoffset() else ""
    except (KeyError, ValueError):
        return ""
