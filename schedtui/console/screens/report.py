"""What became of every slot that was due in a month, or in the filter's period."""

from collections.abc import Callable

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.content import Content

from schedtui.console.formatting import charts
from schedtui.console.formatting.text import Part, joined, line, message, wrap
from schedtui.console.formatting.times import month_start
from schedtui.console.reader import Reader
from schedtui.console.screens.view import View
from schedtui.console.session import FEW_TASKS, Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.pane import Drawing
from schedtui.console.widgets.table import Column, Table
from schedtui.presentation.formats import took
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.report import Account, Statement, accounts, on_time_share, total_of
from schedtui_engine.operations.queries.tasks import TaskList, ledger_ids
from schedtui_engine.timing.moments import instant_of, iso

_ROOMY = 110  # Columns.
_MOST_MONTHS_BACK = 120
_TONES = {
    "on_time": "calm",
    "late": "accent",
    "failed": "bad",
    "missed": "warn",
    "open": "busy",
    "resolved": "good",
    "skipped": "soft",
    "pruned": "faint",
}
_OTHERS = ("resolved", "skipped", "pruned")  # A narrow table has one column for these.


class ReportPage(View):
    TITLE = "Report"
    HINTS = "esc ← → enter o / ! c >"
    LABELS = {"←": "earlier month", "→": "later"}
    FILTER_HINT = "since:2026-01-01 until:2026-03-31 tag:billing text"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        on_time, *others = (
            _counting(name.replace("_", " "), [name], tone, from_width=_ROOMY if name in _OTHERS else 0)
            for name, tone in _TONES.items()
        )
        columns: list[Column[Account]] = [
            Column("Task", lambda each: each.statement.task, 14, is_name=True),
            _counting("Due", ["due"], ""),
            on_time,
            Column("%", lambda each: on_time_share(each.statement), right=True, order=_worst_first, is_state=True),
            *others,
            _counting("Other", list(_OTHERS), "soft", below_width=_ROOMY),
            _lasting("Mean", lambda each: each.usual_seconds),
            _lasting("Worst", lambda each: each.worst_seconds),
        ]
        self.totals = Drawing(self._totals, "totals")
        self.home = self.table = Table("accounts", columns, lambda each: each.statement.task)
        self._months_back = 0
        self._accounts: Reader[list[Account]] = self.reader()
        self._listed_from: list[Account] | None = None
        self._total: Statement | None = None

    def compose(self) -> ComposeResult:
        yield self.totals
        yield self.table

    def action_shift(self, columns: int) -> None:
        self._months_back = min(max(self._months_back - columns, 0), _MOST_MONTHS_BACK)
        self.update()

    def update(self) -> None:
        """The report is made once for each period and filter, since it can take seconds."""
        view, filter, (start, end) = self.session.view, replace(self.filter, problems_only=False), self._period()
        only_static = len(view.tasks) > FEW_TASKS and not (filter.tag or filter.text or filter.task)

        def query(operator: Operator) -> list[Account]:
            wanted = (task for task in filter.tasks(view, set()) if not (only_static and task.dynamic_source))
            tasks = {id: view.by_id[id] for task in wanted for id in ledger_ids([task]) if id in view.by_id}
            return accounts(operator, replace(view, task_list=TaskList(tasks)), start, end) if tasks else []

        found = self._accounts.read((filter, start), query, self.session.changes)
        listed = [
            each for each in found or () if (_worst_first(each)[0] if self.filter.problems_only else each.statement.due)
        ]
        if found is None:
            self.table.restart()
        if not self.table.rows or found is not self._listed_from or len(listed) != len(self.table.rows):
            self._listed_from, self._total = found, total_of(found) if found else None
            self.table.show(listed)
        self.table.empty = self.nothing("No task had a slot", "← shows the month before.")
        if found is None and self.session.operator:
            error = "" if self._accounts.busy else self._accounts.error
            self.table.empty = message("There is no report", error) if error else [line(("Counting…", "soft"))]
        custom = filter.since is not None or filter.until is not None
        title = (
            self.session.times.period(start, min(end, view.now))
            if custom
            else f"{self.session.times.moment(start):%B %Y}"
        )
        so_far = "so far" if end > view.now and not custom else ""
        self.totals.entitle("Report", title, so_far, self.session.times.name())
        self.table.entitle("By task", "/ finds dynamic tasks" if only_static else "")
        self.totals.redraw()
        self.table.redraw()

    def moved(self) -> None:
        pass

    def subject(self) -> Subject:
        start, end = self._period()
        tag = ["--tag", self.filter.tag] if self.filter.tag else []
        command = ["report", "--from", iso(start), "--to", iso(end), *tag]
        return Subject(task=self.table.row.tasks[0] if self.table.row else None, command=command)

    def _period(self) -> tuple[float, float]:
        times = self.session.times
        today = times.moment(self.session.view.now).date()
        first, after = (instant_of(month_start(today, step - self._months_back), times.name()) for step in (0, 1))
        since, until = self.filter.since, self.filter.until
        if since is None and until is not None:
            first = instant_of(month_start(times.moment(until).date(), 0), times.name())
        end = after - 1 if since is None else self.session.view.now
        return first if since is None else since, end if until is None else until

    def _totals(self, width: int, height: int) -> list[Content]:
        if not (total := self._total):
            return []
        counts = {name: getattr(total, name) for name in _TONES}
        parts = [(f"{count:,} {name.replace('_', ' ')}", _TONES[name]) for name, count in counts.items() if count]
        bar = charts.shares([(count, _TONES[name]) for name, count in counts.items()], width)
        return [*wrap(line((f"{total.due:,} due: ", "bold"), joined(parts, ", ")), width), bar]


def _counting(title: str, fields: list[str], tone: str, **widths: int) -> Column[Account]:
    def count(account: Account) -> int:
        return sum(getattr(account.statement, name) for name in fields)

    def cell(account: Account) -> Part:
        return (f"{count(account):,}", tone) if count(account) else ("·", "rule")

    return replace(Column(title, cell, right=True, order=lambda account: -count(account)), **widths)


def _lasting(title: str, seconds: Callable[[Account], float | None]) -> Column[Account]:
    def cell(account: Account) -> Part:
        length = seconds(account)
        return "" if length is None else (took(length), "soft")

    return Column(title, cell, right=True, order=lambda account: -(seconds(account) or 0), from_width=_ROOMY)


def _worst_first(account: Account) -> tuple[float, float]:
    """Its first part is zero if no slot went wrong."""
    each = account.statement
    return -(each.failed + each.missed + each.open) / max(each.due, 1), -each.late / max(each.due, 1)
