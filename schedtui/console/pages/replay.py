"""The dry run, and then the progress of what was asked for."""

from collections import Counter, defaultdict

from textual.app import ComposeResult

from schedtui.console.drawing import charts, marks, runs
from schedtui.console.drawing.line import Line, joined
from schedtui.console.filters import Filter
from schedtui.console.session import Session, Subject
from schedtui.console.widgets.pane import Sketch
from schedtui.console.widgets.table import Column, Table
from schedtui.console.widgets.view import View
from schedtui_engine.base.errors import SchedtuiError
from schedtui_engine.model.ledger import DONE, FAILURES, Row, Status
from schedtui_engine.operations.actions import requests
from schedtui_engine.operations.actions.requests import Request
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.dry_run import dry_run
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.planning.plan import Plan
from schedtui_engine.text.counting import counted

Group = tuple[list[Row], str]  # One task's rows, and why they are held if they are.
Step = tuple[int, Row]

_PROGRESS_EVERY = 0.3  # Seconds.


class ReplayPage(View):
    """A plan stays as it was shown until `d` is pressed again, since it is what `C` agrees to."""

    TITLE = "Dry run"
    KEYS = ("replay", "back", "next_pane", "open", "why", "dry_run", "filter")
    FILTER_HINT = "only tasks with this text"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        groups: list[Column[Group]] = [
            Column("Task", lambda group: [(group[0][0].task, "")], 40, least=14, is_name=True),
            Column("Slots", lambda group: [(f"{sum(row.count for row in group[0]):,}", "")], 6, right=True),
            Column("Due", self._range, 36, least=9),
            Column("What happens", self._fate),
        ]
        steps: list[Column[Step]] = [
            Column("#", lambda step: [(f"{step[0]:,}", "faint")], 6, least=2, right=True),
            Column("Slot", lambda step: [(runs.slot_of(session, step[1]), "soft")], 24, least=5),
            Column("Task", lambda step: [(step[1].task, "")], 40, least=14, is_name=True),
            Column("Status", self._status, 14, least=12),
            Column("Detail", self._detail),
        ]
        self.summary = Sketch(self._summary, "plan")
        self.groups = Table("groups", groups, lambda group: (group[0][0].task_id, group[1]))
        self.pane = self.steps = Table("steps", steps, lambda step: step[1].id)
        self.plan: Plan | None = None
        self.request: Request | None = None
        self._rows: list[Row] = []
        self._error = ""
        self._too_early = False

    @property
    def crumb(self) -> str:
        return "Progress" if self.request else self.TITLE

    @property
    def offered(self) -> tuple[str, ...]:
        return ("back", "open", "output", "why", "cancel", "dry_run", "next_pane") if self.request else self.KEYS

    def compose(self) -> ComposeResult:
        yield self.summary
        yield self.groups
        yield self.steps

    def on_mount(self) -> None:
        self._timer = self.set_interval(_PROGRESS_EVERY, self._read_progress, pause=True)

    def enter(self, subject: Subject) -> None:
        self.filter = Filter()
        self.make_plan()

    def parse(self, typed: str) -> Filter:
        return Filter(typed=typed.strip())

    def refilter(self, new: Filter) -> None:
        self.filter = new
        self.make_plan()

    def make_plan(self) -> None:
        only, known = self.filter.typed, self.session.view
        self.plan = self.request = None
        self._too_early = not self.session.operator
        self._show([], [])

        def arrived(plan: Plan) -> None:
            if not self.request and only == self.filter.typed:
                self.show_plan(plan)

        def query(operator: Operator) -> Plan:
            return dry_run(operator, overview(operator, known), only=only)

        self.session.ask(self, query, arrived, self._failed)

    def show_plan(self, plan: Plan) -> None:
        self.plan, self.request = plan, None
        self._show(plan.catch_up.replays, [(held.row, held.reason.words()) for held in plan.held])

    def show_progress(self, request: Request) -> None:
        self.plan, self.request = None, request
        self._show(request.rows, [])
        self._timer.resume()

    def update(self) -> None:
        if self._too_early and self.session.operator:
            self.make_plan()
        self.summary.entitle((self.crumb, ""), (" · nothing has changed yet" * (not self.request), "not bold soft"))
        self.groups.entitle(("By task", ""))
        self.steps.entitle(("In running order", ""))
        self.steps.empty = [[("Nothing would run.", "soft")]] if self.plan else []
        self.set_class(not self.groups.rows, "-bare")
        for pane in (self.summary, self.groups, self.steps):
            pane.redraw()

    def subject(self) -> Subject:
        if self.screen.focused is self.groups and self.groups.row:
            row = self.groups.row[0][0]
        elif self.steps.row:
            row = self.steps.row[1]
        else:
            return Subject()
        if self.request:
            return self.session.about(row)
        return Subject(task=self.session.view.by_id.get(row.task_id), slot=row.slot)

    def _show(self, rows: list[Row], held: list[tuple[Row, str]]) -> None:
        groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
        for row, reason in (*((row, "") for row in rows), *held):
            groups[row.task_id, reason].append(row)
        self._rows, self._error = rows, ""
        self.groups.show([(rows, reason) for (_, reason), rows in groups.items()])
        self.steps.show(list(enumerate(rows, 1)))
        self.update()

    def _failed(self, error: SchedtuiError) -> None:
        self._error = str(error)
        self.update()

    def _read_progress(self) -> None:
        request = self.request
        if not request or not self.display or not (pending := self._pending(self._rows)):
            self._timer.pause()
            return

        def arrived(found: list[Row]) -> None:
            if request is self.request:
                fresh = {row.id: row for row in found}
                self._show([fresh.get(row.id, row) for row in self._rows], [])

        front = Request(request.id, pending[:500])  # They run in order, so the rest have not begun.
        self.session.read((self, "progress"), lambda operator: requests.progress(operator, front), arrived)

    def _pending(self, rows: list[Row]) -> list[Row]:
        return [row for row in rows if self.request and requests.is_pending(row, self.request)]

    def _summary(self, width: int, height: int) -> list[Line]:
        if self._error:
            return [[("There is no plan. ", "bold bad"), ("d tries again.", "soft")], [(self._error, "")]]
        if self.request:
            left = len(self._pending(self._rows))
            state = (
                (f"{len(self._rows) - left:,} of {len(self._rows):,} ended", "bold") if left else ("Finished", "bold")
            )
            return [joined([[state], *self._tally(self._rows)]), self._bar(self._rows, width)]
        if not self.plan:
            return [[("Making the plan…", "soft")]]
        held, replays = sum(each.row.count for each in self.plan.held), self.plan.catch_up.replays
        if not replays and not held:
            return [[("✓ Nothing is owed.", "bold good")], [("Every tagged slot has run, or been settled.", "soft")]]
        parts = [
            [(f"{counted(len(replays), 'slot')} would be replayed", "bold")],
            [(f"{held:,} held", "held")] * bool(held),
            [(f"{self.plan.catch_up.remaining:,} left for the next pass", "warn")] * bool(self.plan.catch_up.remaining),
        ]
        advice = [("C", "bold warn"), (" replays exactly these, oldest first.", "soft")]
        return [joined(parts), advice if replays else [("Each task below says what holds it.", "soft")]]

    def _tally(self, rows: list[Row]) -> list[Line]:
        return [[(f"{count:,} {mark.word}", mark.tone)] for mark, count in Counter(map(marks.of_row, rows)).items()]

    def _bar(self, rows: list[Row], width: int) -> Line:
        done, failed = (sum(row.status in statuses for row in rows) for statuses in (DONE, FAILURES))
        running, waiting = (sum(row.status is status for row in rows) for status in (Status.RUNNING, Status.WAITING))
        other = len(rows) - done - failed - running - waiting
        return charts.shares(
            [(done, "good"), (failed, "bad"), (other, "warn"), (running, "busy"), (waiting, "rule")], width
        )

    def _range(self, group: Group) -> Line:
        rows = group[0]
        first, last = min(row.slot for row in rows), max(row.through for row in rows)
        return [(self.session.times.stretch(first, last, self.session.view.by_id.get(rows[0].task_id)), "soft")]

    def _fate(self, group: Group) -> Line:
        rows, reason = group
        if reason:
            return [("‖ held: ", "held"), (self.session.times.within(reason), "soft")]
        if self.request:
            return [*self._bar(rows, 12), ("  ", ""), *joined(self._tally(rows), ", ")]
        task = self.session.view.by_id.get(rows[0].task_id)
        return [("◆ would be replayed", "accent"), (", if its filter allows" * bool(task and task.conditional), "soft")]

    def _status(self, step: Step) -> Line:
        row = step[1]
        return [marks.of_row(row).span if self.request else (f"↻ attempt {len(row.attempts) + 1}", "warn")]

    def _detail(self, step: Step) -> Line:
        row = step[1]
        if self.request and row.status is not Status.WAITING:
            return joined([runs.duration(self.session, row), runs.outcome(self.session, row)])
        return [(runs.reason_of(self.session, row), "soft")]
