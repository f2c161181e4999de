"""Instants, in the zone that the operator chose."""

import re
from datetime import datetime
from enum import Enum

from schedtui_engine.model.task import Task
from schedtui_engine.timing import zones

_STAMP = re.compile(r"\d{4}-[01]\d-[0-3]\dT[0-2]\d:[0-5]\d:[0-5]\dZ")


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
        """As short as leaves no doubt: `09:30` today, `Mon 09:30` within six days, else with its date."""
        moment, today = self.moment(instant, task), self.moment(self.now, task)
        days = abs((moment.date() - today.date()).days)
        date = "" if not days else "%a " if days < 7 else "%d %b " if days < 300 else "%d %b %Y "
        clock = "%H:%M:%S" if seconds else "%H:%M"
        return moment.strftime(date + clock + " %Z" * self._own)

    def slot(self, slot: int, task: Task | None = None) -> str:
        return self.when(slot, task, seconds=slot % 60 > 0)

    def stretch(self, first: int, last: int, task: Task | None = None) -> str:
        start, end = self.slot(first, task), self.slot(last, task)
        if first == last:
            return start
        day, clock = re.split(r"(?=\d\d:)", end, maxsplit=1)
        if not day and " " in start.partition(":")[0]:  # A bare time would read as one on the first day.
            end = f"today {end}"
        return f"{start}–{clock if start.startswith(day) and day else end}"

    def full(self, instant: float, task: Task | None = None) -> str:
        moment = self.moment(instant, task)
        return moment.strftime("%a %d %b %Y, %H:%M:%S %Z" if moment.second else "%a %d %b %Y, %H:%M %Z")

    def within(self, sentence: str, task: Task | None = None) -> str:
        """One of the engine's sentences, with its UTC stamps shown like every other time."""

        def shown(stamp: re.Match[str]) -> str:
            try:
                return self.when(datetime.fromisoformat(stamp[0]).timestamp(), task)
            except (ValueError, OverflowError):
                return stamp[0]

        return _STAMP.sub(shown, sentence)

    def foreign_zone(self, task: Task) -> str:
        """The abbreviation of the task's zone, if its clock is not the one on show."""
        own = datetime.fromtimestamp(self.now, zones.named(task.timing.zone))
        return "" if own.utcoffset() == self.moment(self.now, task).utcoffset() else own.tzname() or ""

    @property
    def _own(self) -> bool:
        return self.zone is Zone.TASK
