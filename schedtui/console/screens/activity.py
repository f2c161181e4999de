"""Everything that runs or waits, on every server. What waits is listed under the run that is in its way."""

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.content import Content

from schedtui.console.formatting import charts, rows
from schedtui.console.formatting.text import Part, joined, line
from schedtui.console.formatting.times import brief
from schedtui.console.reader import Reader
from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.log import RunLog
from schedtui.console.widgets.table import Column, MarkableTable
from schedtui.presentation import marks
from schedtui.presentation.formats import rough
from schedtui.presentation.rows import summary
from schedtui_engine.model.fleet import Progress, Usage
from schedtui_engine.model.ledger import FAILURES, Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.operations.queries.activity import OpenRun, open_runs
from schedtui_engine.operations.queries.overview import HolderState

_ROOMY = 110  # Columns.
_BAR = 6
_DEEPEST = 4  # Levels of indentation.


class ActivityTab(View):
    TITLE = "Activity"
    HINTS = "X enter l e w m > / ! R"
    FILTER_HINT = "status:waiting tag:billing text"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        columns: list[Column[OpenRun]] = [
            Column("Task", self._task_cell, 24, order=lambda run: run.row.task.casefold()),
            Column("State", lambda run: _mark(run).span, order=_worst_first, is_state=True, from_width=_ROOMY),
            Column(
                "Slot",
                lambda run: (rows.slot_of(session, run.row), "soft"),
                9,
                order=lambda run: run.row.slot,
                from_width=_ROOMY,
            ),
            Column("Time", self._time, right=True, order=self._since),
            Column("Usual", _usual, right=True, order=lambda run: -(run.usual or 0)),
            Column("CPU", _cpu, right=True, order=lambda run: -(run.usage or Usage()).cpu_percent),
            Column("Mem", _memory, right=True, order=lambda run: -(run.usage or Usage()).memory),
            Column("Server", lambda run: (self._host(run), "soft"), 8, from_width=96),
            Column("Detail", self._detail, 16, order=_worst_first, is_state=True),
        ]
        self.home = self.table = MarkableTable("activity", columns, lambda run: run.row.id)
        self.output = RunLog(session, "live")
        self._runs: Reader[list[OpenRun]] = self.reader()

    def compose(self) -> ComposeResult:
        yield self.table
        yield self.output

    async def ready(self) -> None:
        await self._runs.wait()

    def update(self) -> None:
        session, view, filter = self.session, self.session.view, self.filter
        version = session.version, sum(each.stamp for each in view.activity.values())
        found = self._runs.read(None, lambda operator: open_runs(operator, view), version)
        listed = found or []
        if filter:
            selection = replace(filter, problems_only=False).selection(view)
            listed = [run for run in listed if selection.matches(run.row) and filter.keeps(run.row)]
            listed = [run for run in listed if not filter.problems_only or not _worst_first(run)[0]]
        self.table.empty = self.nothing("Nothing runs or waits", "Runs on every server appear here as they start.")
        if found is None and view.open:
            self.table.empty = []
        self.table.show(listed)
        self.set_class(not listed, "-bare")
        self.moved()

    def moved(self) -> None:
        self.table.entitle("Activity", self.table.marks_note, *self._totals())
        if not (run := self.table.row):
            return
        row = run.row
        self.output.entitle(
            row.task, line(f"{rows.slot_of(self.session, row)} ", marks.of_row(row).span), self._host(run)
        )
        why = run.reason.words(self.session.when_of(row)) if run.reason else ""
        self.output.empty = [line(("It has not started", "bold")), line((why, "soft"))]
        self.output.show(row)

    def subject(self) -> Subject:
        return self.session.about(self.table.row.row if self.table.row else None)

    def marked(self) -> Subject | None:
        return Subject(rows=[run.row for run in self.table.marked_rows]) if self.table.marked else None

    def _totals(self) -> list[Part]:
        runs = self._runs.value or []
        running = sum(run.row.status is Status.RUNNING for run in runs)
        waiting = sum(run.row.count for run in runs if run.row.owed and run.row.status is not Status.RUNNING)
        slow, used = sum(run.is_slow for run in runs), [run.usage for run in runs if run.usage]
        return [
            (f"{running:,} running" if running else "", "busy"),
            (f"{slow:,} slow" if slow else "", "warn"),
            f"{waiting:,} waiting or owed" if waiting else "",
            f"CPU {sum(each.cpu_percent for each in used):.0f}%" if used else "",
            rows.memory(sum(each.memory for each in used)),
        ]

    def _is_indented(self, run: OpenRun) -> bool:
        return bool(run.depth) and not self.table.sorting and not self.filter

    def _task_cell(self, run: OpenRun) -> Part:
        mark = _mark(run)
        branch = "  " * (min(run.depth, _DEEPEST) - 1) + "└ " if self._is_indented(run) else ""
        return line((branch, "faint"), (f"{mark.symbol} ", mark.tone), run.row.task)

    def _since(self, run: OpenRun) -> float:
        if (row := run.row).status is Status.RUNNING:
            return row.attempts[-1].started_at
        return row.backfill.at if row.backfill else row.slot

    def _time(self, run: OpenRun) -> Part:
        so_far = rough(max(self.session.view.now - self._since(run), 0))
        if run.row.status is not Status.RUNNING:
            return so_far, "faint"
        return so_far, "bold warn" if run.is_slow else "busy"

    def _host(self, run: OpenRun) -> str:
        lease = self.session.view.live_leases.get(run.row.owner)
        return lease.host if lease else run.row.last.host if run.row.last else ""

    def _detail(self, run: OpenRun) -> Part:
        row, view = run.row, self.session.view
        holds = (f"holds up {run.holds_up:,}" if run.holds_up else "", "bold warn")
        if row.status in FAILURES and row.last:
            again = (
                f"again at {self.session.times.when(row.retry_at)}" if row.retry_at and row.retry_at > view.now else ""
            )
            return joined([holds, summary(row.last), (again, "soft")])
        if not row.is_open:  # It is listed only because others need it to succeed.
            return joined([holds, marks.of_row(row).word, ("R retries, M resolves", "soft")])
        if row.status is not Status.RUNNING:
            return joined([holds, f"{row.count:,} slots" if row.count > 1 else "", (self._why(run), "soft")])
        holder = view.holder_state(row)
        return joined(
            [
                (f"being stopped by {row.cancelling}" if row.cancelling else "", "warn"),
                ("" if holder is HolderState.ALIVE else f"its runner is {holder}", "bad"),
                holds,
                _progress(run.usage.progress) if run.usage and run.usage.progress else "",
            ]
        )

    def _why(self, run: OpenRun) -> str:
        """A row that is listed under the run in its way gets a shorter reason."""
        if not (reason := run.reason):
            return "is about to start"
        short = {Cause.NEEDS: f"needs {reason.task}", Cause.RESOURCE: f"uses {reason.note}", Cause.LINE: "in line"}
        if self._is_indented(run) and reason.cause in short:
            return short[reason.cause]
        return reason.words(self.session.when_of(run.row))


def _mark(run: OpenRun) -> marks.Mark:
    mark = marks.of_row(run.row)
    return mark._replace(word="slow", tone="warn") if run.is_slow else mark


def _worst_first(run: OpenRun) -> tuple[bool, int]:
    return not (run.is_slow or run.depth or run.holds_up or run.row.status in FAILURES), -run.holds_up


def _usual(run: OpenRun) -> Part:
    return (brief(max(run.usual, 1)), "soft") if run.usual is not None and run.row.status is Status.RUNNING else ""


def _cpu(run: OpenRun) -> Part:
    return f"{run.usage.cpu_percent:.0f}%" if run.usage else ""


def _memory(run: OpenRun) -> Part:
    return rows.memory(run.usage.memory) if run.usage else ""


def _progress(progress: Progress) -> Content:
    if not progress.total or progress.total <= 0:
        return joined([f"{progress.done:,.0f} done", (progress.note, "soft")], " ")
    share = min(max(progress.done / progress.total, 0), 1)
    bar = charts.shares([(share, "busy"), (1 - share, "rule")], _BAR)
    return joined([f"{int(share * 100)}%", bar, (progress.note, "soft")], " ")
