"""A task's last months: a line for each month, and a cell for each day in the task's zone."""

from datetime import date, datetime, timedelta

from textual.content import Content

from schedtui.console.formatting.text import Part, joined, line
from schedtui.console.formatting.times import month_start
from schedtui.console.reader import Reader
from schedtui.console.session import Session
from schedtui.console.widgets.pane import Pane
from schedtui.presentation import marks
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.queries.report import Statement, calendar
from schedtui_engine.timing import zones

_MONTHS = 3  # The stylesheet has room for this many.
_LABEL = 10  # Cells before the first day.
_ROOMY = 110  # Columns at which a day is two cells wide.
_MOST_MONTHS_BACK = 120

# What became of a day, the worst first.
_FAILED, _MISSED = marks.STATUSES[Status.FAILED], marks.STATUSES[Status.MISSED]
_OPEN, _PRUNED = marks.OWED.saying("open"), marks.Mark("░", "pruned", "faint")
_RESOLVED, _SKIPPED = marks.STATUSES[Status.RESOLVED], marks.STATUSES[Status.SKIPPED]
_LATE, _ON_TIME = marks.REPLAYED_DOT.saying("late"), marks.DONE_DOT
_NOT_DUE = marks.Mark("·", "not due", "rule")


class DayGrid(Pane):
    def __init__(self, session: Session) -> None:
        super().__init__("calendar", focusable=False)
        self.session = session
        self.months_back = 0
        self._months: list[date] = []
        self._days: Reader[dict[date, Statement]] = Reader(self, session, self.redraw)

    def show(self, task: Task) -> None:
        session = self.session
        today = datetime.fromtimestamp(session.view.now, zones.named(task.timing.zone)).date()
        self._months = [month_start(today, -self.months_back - back) for back in reversed(range(_MONTHS))]
        first, last = self._months[0], month_start(self._months[-1], 1) - timedelta(1)
        version = session.changes, session.view.now // 60, sum(row.stamp for row in session.view.unsettled(task.id))
        self._days.read((first, last), lambda operator: calendar(operator, task, first, last), version)
        self.entitle("Calendar", f"days in {task.timing.zone}", line(("← →", "accent"), " other months"))
        self.redraw()

    def shift(self, columns: int) -> None:
        self.months_back = min(max(self.months_back - columns, 0), _MOST_MONTHS_BACK)

    def draw(self, width: int, height: int) -> list[Content]:
        size = 2 if width >= _ROOMY else 1
        numbers = "1".ljust(4 * size) + "".join(str(day).ljust(5 * size) for day in range(5, 31, 5))
        return [line((" " * _LABEL + numbers, "faint")), *(self._month(first, size) for first in self._months)]

    def _month(self, first: date, size: int) -> Content:
        known = self._days.value or {}
        days = [_mark(known[day]) if (day := first + timedelta(n)) in known else None for n in range(31)]
        days = days[: (month_start(first, 1) - first).days]
        cells = [(mark.symbol.ljust(size), mark.tone) if mark else " " * size for mark in days]
        label = (f"{first:%b %Y}".ljust(_LABEL), "soft")
        return line(label, *cells, " " * (size * (31 - len(days)) + 2), _summary([mark for mark in days if mark]))


def _mark(day: Statement) -> marks.Mark:
    counts = {
        _FAILED: day.failed,
        _MISSED: day.missed,
        _OPEN: day.open,
        _PRUNED: day.pruned,
        _RESOLVED: day.resolved,
        _LATE: day.late,
        _ON_TIME: day.on_time,
        _SKIPPED: day.skipped,
    }
    return next((mark for mark, count in counts.items() if count), _NOT_DUE)


def _summary(days: list[marks.Mark]) -> Part:
    """A day counts as run only if none of its slots failed, was missed or is still open."""
    due = [mark for mark in days if mark is not _NOT_DUE]
    ran = due.count(_ON_TIME) + due.count(_LATE)
    if not due:
        return "nothing due" if days else "", "faint"
    if ran < len(due):
        words = (f"ran {ran} of {len(due)} days", "")
    else:
        words = ("ran every day" if len(due) == len(days) else "ran whenever it was due", "good")
    others = (_FAILED, _MISSED, _OPEN, _PRUNED, _RESOLVED, _SKIPPED, _LATE)
    return joined([words, *((f"{due.count(mark)} {mark.word}", mark.tone) for mark in others if mark in due)], ", ")
