"""The dry run, and the progress of the runs that were then asked for."""

from collections import defaultdict
from collections.abc import Hashable

from textual.app import ComposeResult
from textual.content import Content

from schedtui.console.dialogs import running
from schedtui.console.filters import Filter
from schedtui.console.formatting import charts, rows
from schedtui.console.formatting.text import Part, joined, line, message
from schedtui.console.reader import Reader
from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.pane import TextPane
from schedtui.console.widgets.table import REST, Column, Table
from schedtui.presentation import marks
from schedtui.presentation.forecasts import REPLAYED, DryRun, Group, catch_up_now
from schedtui_engine.base.errors import Refused
from schedtui_engine.model.ledger import DONE, FAILURES, Row, Status
from schedtui_engine.operations.actions import requests
from schedtui_engine.operations.actions.requests import Request
from schedtui_engine.operations.queries.overview import overview

Step = tuple[int, Row]
Fate = tuple[Group, marks.Mark]

_PROGRESS_EVERY = 0.3  # Seconds.
_WATCHED = 500  # Rows run in order, so those behind this many have not begun.
_PLANNING = [line(("Making the plan…", "soft"))]
_NOTHING_OWED = message("✓ Nothing is owed.", "Every slot of a replayable task has run, or been settled.", "good")


class SlotsPage(View):
    """A summary, the slots by task, and the slots in running order. By default they are those of a dry run."""

    FILTERS_PROBLEMS = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        groups: list[Column[Fate]] = [
            Column("Task", lambda fate: fate[0].task, 20, is_name=True),
            Column("Slots", lambda fate: f"{fate[0].count:,}", right=True, order=lambda fate: -fate[0].count),
            Column("Due", self._range, 12, order=lambda fate: fate[0].first),
            Column("What happens", lambda fate: self.fate(*fate), 24),
        ]
        steps: list[Column[Step]] = [
            Column("#", lambda step: (f"{step[0]:,}", "faint"), right=True, order=lambda step: step[0]),
            Column("Slot", lambda step: (rows.slot_of(session, step[1]), "soft"), order=lambda step: step[1].slot),
            Column("Task", lambda step: step[1].task, 20, is_name=True),
            Column("Status", lambda step: self.status(step[1]), width=13),
            Column("Detail", lambda step: self.detail(step[1]), 12, REST),
        ]
        self.head = TextPane("plan")
        self.groups = Table("groups", groups, lambda fate: (fate[0].rows[0].id, fate[1]))
        self.home = self.steps = Table("steps", steps, lambda step: step[1].id)

    def compose(self) -> ComposeResult:
        yield self.head
        yield self.groups
        yield self.steps

    def fate(self, group: Group, mark: marks.Mark) -> Part:
        return line(mark.span, (f": {group.note}" if group.note else "", "soft"))

    def status(self, row: Row) -> Part:
        return f"↻ attempt {len(row.attempts) + 1}", "warn"

    def detail(self, row: Row) -> Part:
        return rows.reason_of(self.session, row), "soft"

    def moved(self) -> None:
        pass

    def subject(self) -> Subject:
        row = self.chosen()
        return Subject(task=self.session.view.by_id.get(row.task_id), slot=row.slot) if row else Subject()

    def chosen(self) -> Row | None:
        if self.pane is self.groups and self.groups.row:
            return self.groups.row[0].rows[0]
        return self.steps.row[1] if self.steps.row else None

    def show_slots(self, fates: list[Fate], to_run: list[Row]) -> None:
        self.groups.display = bool(fates)
        self.groups.show(fates)
        self.groups.entitle("By task")
        self.steps.show(list(enumerate(to_run, 1)))
        self.steps.entitle("In running order")

    def show_dry_run(self, found: DryRun, nothing: list[Content]) -> None:
        sections = found.sections(self.session.times.when)
        headings = joined((section.heading, f"bold {section.mark.tone}") for section in sections)
        notes = joined(((text, tone or "soft") for text, tone in found.notes()), " ")
        self.head.show([each for each in (headings, notes) if each] or nothing)
        self.steps.empty = [line(("Nothing would be replayed.", "soft"))]
        self.show_slots([(group, section.mark) for section in sections for group in section.groups], found.replays)

    def _range(self, fate: Fate) -> Part:
        group = fate[0]
        task = self.session.view.by_id.get(group.rows[0].task_id)
        return self.session.times.stretch(group.first, group.last, task), "soft"


class DryRunPage(SlotsPage):
    """A plan stays as it was shown until `d` is pressed again, since it is what `C` agrees to."""

    TITLE = "Dry run"
    HINTS = "C esc u tab enter w d /"
    FILTER_HINT = "only tasks with this text"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._planner: Reader[DryRun] = self.reader()
        self._found: DryRun | None = None
        self._shown_for: Hashable = None
        self._plans = 0

    def parse(self, typed: str) -> Filter:
        return Filter(typed=typed.strip())

    async def ready(self) -> None:
        await self._planner.wait()

    def update(self) -> None:
        session, only = self.session, self.filter.typed
        self._found = found = self._planner.read(
            (only, self._plans), lambda operator: catch_up_now(operator, overview(operator, session.view), only=only), 0
        )
        self.head.entitle("Dry run", "nothing has changed yet")
        if not found:
            error = self._planner.error or ("" if session.operator else session.why_closed)
            self.head.show(message("There is no plan. d tries again.", error, "bad") if error else _PLANNING)
            self.show_slots([], [])
        elif self._shown_for != (shown_for := (only, self._plans, session.times.zone)):
            self._shown_for = shown_for
            self.groups.restart()
            self.steps.restart()
            self.show_dry_run(found, _NOTHING_OWED)
        self._shown_for = found and self._shown_for
        self.frame.update_keys()

    def check_replay(self) -> str:
        if not self._found or not self._found.replays:
            raise Refused("The dry run shows nothing to replay." if self._found else "There is no plan yet.")
        return "replay exactly these"

    async def action_replay(self) -> None:
        assert self._found
        await self.frame.confirm(running.replay(self.session, self._found, self.filter.typed, self._plan_again))

    def _plan_again(self) -> None:
        self._plans += 1
        self.update()


class RehearsalPage(SlotsPage):
    """What downtime that is still to come would cost."""

    TITLE = "Rehearsal"
    HINTS = "esc u tab enter"
    LABELS = {"u": "another time"}
    FILTER_HINT = ""

    def __init__(self, session: Session, found: DryRun) -> None:
        super().__init__(session)
        self._found = found
        self._shown_for: Hashable = None

    def update(self) -> None:
        if self._shown_for != (times := self.session.times).zone:
            self._shown_for = times.zone
            self.head.entitle(self._found.title(times.when), "nothing changes")
            self.show_dry_run(self._found, [])


class ProgressPage(SlotsPage):
    TITLE = DryRunPage.TITLE  # With the same title, this page and the dry run replace each other.
    HINTS = "esc enter l w X d tab"
    FILTER_HINT = ""

    def __init__(self, session: Session, request: Request) -> None:
        super().__init__(session)
        self._request = request
        self._rows = request.rows
        self._progress: Reader[list[Row]] = Reader(self, session, self._arrived)
        self._polls = 0

    @property
    def crumb(self) -> str:
        return "Progress"

    def on_mount(self) -> None:
        self._timer = self.set_interval(_PROGRESS_EVERY, self._poll)

    def update(self) -> None:
        left, count, by_task = len(self._pending()), len(self._rows), defaultdict(list)
        for row in self._rows:
            by_task[row.task_id].append(row)
        state = f"{count - left:,} of {count:,} ended" if left else "Finished"
        self.head.entitle("Progress")
        self.head.show([joined([(state, "bold"), *rows.tally(self._rows)]), _bar(self._rows, self.app.size.width - 6)])
        self.show_slots([(Group(each[0].task, each, ""), REPLAYED) for each in by_task.values()], self._rows)

    def subject(self) -> Subject:
        return self.session.about(self.chosen())

    def fate(self, group: Group, mark: marks.Mark) -> Part:
        return line(_bar(group.rows, 12), "  ", joined(rows.tally(group.rows), ", "))

    def status(self, row: Row) -> Part:
        return marks.of_row(row).span

    def detail(self, row: Row) -> Part:
        if row.status is Status.WAITING:
            return super().detail(row)
        return joined([rows.duration(self.session, row.last), rows.outcome(self.session, row)])

    def _pending(self) -> list[Row]:
        return requests.pending(self._rows, self._request)

    def _poll(self) -> None:
        if not (pending := self._pending()):
            self._timer.stop()
        elif not self._progress.busy:
            self._polls += 1
            front = Request(self._request.id, pending[:_WATCHED])
            self._progress.read(None, lambda operator: requests.progress(operator, front), self._polls)

    def _arrived(self) -> None:
        fresh = {row.id: row for row in self._progress.value or ()}
        self._rows = [fresh.get(row.id, row) for row in self._rows]
        self.update()


def _bar(listed: list[Row], width: int) -> Content:
    done, failed = (sum(row.status in statuses for row in listed) for statuses in (DONE, FAILURES))
    started, waiting = (sum(row.status is status for row in listed) for status in (Status.RUNNING, Status.WAITING))
    other = len(listed) - done - failed - started - waiting
    return charts.shares(
        [(done, "good"), (failed, "bad"), (other, "warn"), (started, "busy"), (waiting, "rule")], width
    )
