"""The timeline: one lane for each task, with outages shaded and a line at now."""

from itertools import groupby
from operator import itemgetter

from textual.content import Content

from schedtui.console.formatting import charts, tasks
from schedtui.console.formatting.text import BLANK, line
from schedtui.console.reader import Reader
from schedtui.console.session import Session
from schedtui.console.widgets.table import Column, Table
from schedtui.presentation import marks
from schedtui_engine.model.task import Task
from schedtui_engine.operations.queries.chart import Chart, Steps, chart, lane
from schedtui_engine.operations.queries.load import QuietPeriod, Workload
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.slots import DAY

_HOUR = 3600
ZOOMS = {
    _HOUR: "1 hour",
    6 * _HOUR: "6 hours",
    DAY: "1 day",
    3 * DAY: "3 days",
    7 * DAY: "1 week",
    30 * DAY: "1 month",
}
_STEP_MINUTES = (0.25, 0.5, 1, 2, 3, 5, 10, 15, 20, 30, 60, 90, 120, 180, 240, 360, 480, 720, 1440, 2880)
_LABEL_MINUTES = (5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 4320, 10080, 20160, 40320)
_LABEL_ROOM = 8
_PAST_SHARE = 0.7
_LEAST_PAST_SHARE = 0.1  # The view of one day looks ahead, for planning.
AHEAD = marks.Mark("·", "to come", "accent")


class Lanes(Table[Task]):
    def __init__(self, session: Session, id: str, *, head: int = 1) -> None:
        columns: list[Column[Task]] = [
            Column("Task", tasks.name, 20, session.name_width, is_name=True),
            Column("", self._lane, 48, fills=True),
        ]
        super().__init__(id, columns, lambda task: task.id, head=head)
        self.session = session
        self.period = DAY  # Seconds from one side to the other.
        self.panned = 0  # Seconds from the usual position.
        self.around: tuple[float, float] | None = None  # If set, that period is in the middle, in place of now.
        self.for_later: dict[str, list[int]] = {}  # By task, the times of its runs for later.
        self._chart: Reader[Chart] = Reader(self, session, self.redraw)

    @property
    def steps(self) -> Steps:
        """Steps are round lengths that start on round times, so that evenly spaced runs look even."""
        count = max(self.filled, 1)
        sizes = (int(minutes * 60) for minutes in _STEP_MINUTES)
        size = next((size for size in sizes if size * count >= self.period), 2 * DAY)
        now = int(self.session.view.now)
        past = _PAST_SHARE if self.period != DAY else max(1 - DAY / (size * count), _LEAST_PAST_SHARE)
        anchor, share = (int(sum(self.around)) // 2, 0.5) if self.around else (now, past)
        start = max(anchor + self.panned - int(count * share) * size, 3 * DAY)
        return Steps(start - (start + self._utc_offset(now)) % size, size, count)

    def load(self) -> None:
        if not self.filled:
            return
        view, steps = self.session.view, self.steps
        top = self.top // 8 * 8  # A few more than are in sight, so that not every step of the cursor is a read.
        wanted = self.rows[top : top + self.page + 8]
        inputs = (steps, tuple(task.id for task in wanted))
        self._chart.read(inputs, lambda operator: chart(operator, view, wanted, steps))

    def zoom(self, by: int) -> None:
        if period := self.zoomed(by):
            self.period, self.panned = period, 0

    def zoomed(self, by: int) -> int | None:
        return min((each for each in ZOOMS if (each - self.period) * by > 0), key=lambda each: each * by, default=None)

    def action_shift(self, columns: int) -> None:
        self.panned = max(min(self.panned + columns * self.period // 4, 400 * DAY), -400 * DAY)
        self.move(0)

    def heading(self, column: Column[Task]) -> Content:
        if column.title:
            return super().heading(column)
        steps = self._shown_steps()
        now = steps.index(self.session.view.now)
        cells: list[tuple[str, str]] = [(" ", "")] * steps.count
        every = 60 * next((m for m in _LABEL_MINUTES if m * 60 >= steps.size * _LABEL_ROOM), _LABEL_MINUTES[-1])
        for index in range(steps.count):
            local = steps.edge(index) + self._utc_offset(steps.edge(index))
            if (wait := -local % every) < steps.size:
                midnight = (local + wait) % DAY == 0
                pattern = "%H:%M" if not midnight else "%a %d" if every <= DAY else "%d %b"
                label = "╷" + self.session.times.moment(steps.edge(index) + wait).strftime(pattern)
                if index + len(label) <= steps.count and not now - len(label) - 1 < index < now + 5:
                    cells[index : index + len(label)] = [(letter, "ink" if midnight else "faint") for letter in label]
        if 0 <= now <= steps.count - 4:
            cells[now : now + 4] = [(letter, "bold accent") for letter in "▼now"]
        return _merged(cells)

    def _lane(self, task: Task) -> Content:
        view, steps, drawn = self.session.view, self._shown_steps(), self._chart.value
        found = drawn.lanes.get(task.id) if drawn else None
        found = found or (None if self.session.operator else lane(view, task, (), steps))
        cells: list[tuple[str, str]] = [(" ", "")] * steps.count
        if 0 <= (now := steps.index(view.now)) < steps.count:
            cells[now] = ("│", "faint")
        for index in found.ahead if found else ():
            is_paused = view.control.pause_reason(task, steps.edge(index + 1))
            cells[index] = (AHEAD.symbol, "held" if is_paused else AHEAD.tone)
        for index in map(steps.index, self.for_later.get(task.id, ())):
            if 0 <= index < steps.count:
                cells[index] = (AHEAD.symbol, AHEAD.tone)
        for index, row in found.past.items() if found else ():
            if 0 <= index < steps.count:
                dot = marks.dot_of(row)
                cells[index] = (dot.symbol, dot.tone)
        gaps = [(outage.start, outage.end) for outage in drawn.outages] if drawn else []
        gaps += [(view.last_tick, view.now)] if view.last_tick and not view.ticking else []
        for start, end in gaps:
            for index in range(max(steps.index(start + 1), 0), min(steps.index(end - 1) + 1, steps.count)):
                symbol, tone = cells[index]
                cells[index] = ("░", "rule on shade") if symbol == " " else (symbol, f"{tone} on shade")
        return _merged(cells)

    def _shown_steps(self) -> Steps:
        return self._chart.value.steps if self._chart.value else self.steps

    def _utc_offset(self, instant: float) -> int:
        offset = self.session.times.moment(instant).utcoffset()
        return int(offset.total_seconds()) if offset else 0


class LoadLanes(Lanes):
    """Above the tasks it has a lane of their total load, and marks the quietest half hour."""

    def __init__(self, session: Session, id: str) -> None:
        super().__init__(session, id, head=3)
        self.workload: Workload | None = None
        self.quietest: QuietPeriod | None = None
        self._busy: Reader[tuple[Steps, list[float]]] = Reader(self, session, self.redraw)

    def load(self) -> None:
        super().load()
        if self.filled and (known := self.workload):
            steps = self.steps
            self._busy.compute(steps, lambda: (steps, known.busy(steps)), id(known))

    def headings(self) -> list[list[Content]]:
        steps, quietest = self._shown_steps(), self.quietest
        first, last = (steps.index(quietest.start), steps.index(quietest.end - 1)) if quietest else (-1, -1)
        busy = self._busy.value[1] if self._busy.value and self._busy.value[0] == steps else []
        now = steps.index(self.session.view.now)
        tones = ["good" if first <= at <= last else "accent" if at >= now else "rule" for at in range(len(busy))]
        lane = charts.sparkline(list(zip(busy, tones, strict=True))) if any(busy) else BLANK
        return [
            *super().headings(),
            [line(("Load", "bold")), lane],
            [BLANK, self._caption(quietest, first, steps.count) if quietest else BLANK],
        ]

    def _caption(self, quietest: QuietPeriod, index: int, width: int) -> Content:
        """It points at the half hour, or towards it if that is out of sight."""
        when = self.session.times.period(quietest.start, quietest.end)
        words = line(("quietest ", "good"), (when, "bold good"), (f", {counted(quietest.slots, 'slot')}", "soft"))
        at = max(min(index, width - 1), 0)
        arrow = ("▲" if at == index else "←" if index < 0 else "→", "bold good")
        if at + 2 + words.cell_length <= width:
            return line(" " * at, arrow, " ", words)
        return line(" " * (at - words.cell_length - 1), words, " ", arrow) if at > words.cell_length else words


def _merged(cells: list[tuple[str, str]]) -> Content:
    return line(*(("".join(text for text, _ in run), tone) for tone, run in groupby(cells, itemgetter(1))))
