"""The dry run, and the progress of the runs that were then asked for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from textual.app import ComposeResult
from textual.content import Content

from schedtui.console.dialogs import running
from schedtui.console.dialogs.confirm import Confirmation
from schedtui.console.filters import Filter
from schedtui.console.formatting import charts, rows
from schedtui.console.formatting.text import Part, joined, line, message
from schedtui.console.keys import view_bindings
from schedtui.console.reader import Reader
from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.pane import Drawing
from schedtui.console.widgets.table import Column, Table
from schedtui.presentation import marks
from schedtui.presentation.forecasts import estimate_in_words
from schedtui_engine.base.errors import Refused
from schedtui_engine.model.ledger import DONE, FAILURES, Row, Status
from schedtui_engine.model.reason import BY_RULE
from schedtui_engine.operations.actions import requests
from schedtui_engine.operations.actions.requests import Request
from schedtui_engine.operations.queries.dry_run import dry_run
from schedtui_engine.operations.queries.estimate import Estimate, estimate
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.operations.queries.rehearsal import Rehearsal
from schedtui_engine.planning.draft import Held
from schedtui_engine.planning.plan import Plan
from schedtui_engine.text.counting import counted

Step = tuple[int, Row]
Note = tuple[tuple[str, str], ...]  # Texts and their tones.

_PROGRESS_EVERY = 0.3  # Seconds.
_WATCHED = 500  # Rows run in order, so those behind this many have not begun.


class TaskSlots(NamedTuple):
    rows: list[Row]
    note: Note = ()  # What becomes of them, if they do not simply run.


class SlotsPage(View):
    """A summary, the slots by task, and the slots in running order."""

    FILTERS_PROBLEMS = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        groups: list[Column[TaskSlots]] = [
            Column("Task", lambda group: group.rows[0].task, 20, is_name=True),
            Column("Slots", lambda group: f"{_slots(group):,}", right=True, order=lambda group: -_slots(group)),
            Column("Due", self._range, 12, order=lambda group: group.rows[0].slot),
            Column("What happens", lambda group: line(*group.note) or self.fate(group.rows), 24),
        ]
        steps: list[Column[Step]] = [
            Column("#", lambda step: (f"{step[0]:,}", "faint"), right=True, order=lambda step: step[0]),
            Column("Slot", lambda step: (rows.slot_of(session, step[1]), "soft"), order=lambda step: step[1].slot),
            Column("Task", lambda step: step[1].task, 20, is_name=True),
            Column("Status", lambda step: self.status(step[1])),
            Column("Detail", lambda step: self.detail(step[1]), 12),
        ]
        self.head = Drawing(lambda width, _: self.summary(width), "plan")
        self.groups = Table("groups", groups, lambda group: (group.rows[0].task_id, group.note))
        self.home = self.steps = Table("steps", steps, lambda step: step[1].id)

    def summary(self, width: int) -> list[Content]:
        raise NotImplementedError

    def fate(self, of_task: list[Row]) -> Part:
        raise NotImplementedError

    def status(self, row: Row) -> Part:
        raise NotImplementedError

    def detail(self, row: Row) -> Part:
        return rows.reason_of(self.session, row), "soft"

    def compose(self) -> ComposeResult:
        yield self.head
        yield self.groups
        yield self.steps

    def moved(self) -> None:
        pass

    def show_slots(self, to_run: list[Row], others: Iterable[tuple[Row, Note]], *, others_first: bool = False) -> None:
        groups: dict[tuple[str, Note], list[Row]] = defaultdict(list)
        for row, note in (*((row, ()) for row in to_run), *others):
            groups[row.task_id, note].append(row)
        listed = [TaskSlots(of_task, note) for (_, note), of_task in groups.items()]
        self.groups.show(sorted(listed, key=lambda group: bool(group.note) != others_first))
        self.steps.show(list(enumerate(to_run, 1)))

    def redraw(self, *notes: Part) -> None:
        self.head.entitle(self.crumb, *notes)
        self.groups.entitle("By task")
        self.steps.entitle("In running order")
        self.groups.display = bool(self.groups.rows)
        for pane in (self.head, self.groups, self.steps):
            pane.redraw()

    def chosen(self) -> Row | None:
        if self.pane is self.groups and self.groups.row:
            return self.groups.row.rows[0]
        return self.steps.row[1] if self.steps.row else None

    def _range(self, group: TaskSlots) -> Part:
        first, last = min(row.slot for row in group.rows), max(row.through for row in group.rows)
        return self.session.times.stretch(first, last, self.session.view.by_id.get(group.rows[0].task_id)), "soft"


class DryRunPage(SlotsPage):
    """A plan stays as it was shown until `d` is pressed again, since it is what `C` agrees to."""

    TITLE = "Dry run"
    BINDINGS = view_bindings("C esc u tab enter w d /")
    FILTER_HINT = "only tasks with this text"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.plan: Plan | None = None
        self._planner: Reader[Plan] = self.reader()
        self._planned: Plan | None = None
        self._estimate: Reader[Estimate] = self.reader()

    def parse(self, typed: str) -> Filter:
        return Filter(typed=typed.strip())

    async def ready(self) -> None:
        await self._planner.wait()

    def update(self) -> None:
        only, known = self.filter.typed, self.session.view
        planned = self._planner.read(only, lambda operator: dry_run(operator, overview(operator, known), only=only), 0)
        if planned is not self._planned:
            self._planned = planned
            self._show_plan(planned)
        if plan := self.plan:
            self._estimate.read(id(plan), lambda operator: estimate(operator, plan), 0)
        self.redraw("nothing has changed yet")

    def subject(self) -> Subject:
        row = self.chosen()
        return Subject(task=self.session.view.by_id.get(row.task_id), slot=row.slot) if row else Subject()

    def replaying(self) -> Confirmation:
        if not self.plan:
            raise Refused("There is no plan yet.")
        return running.replay(self.session, self.plan, self.filter.typed, self._show_plan)

    def summary(self, width: int) -> list[Content]:
        if error := self._planner.error or ("" if self.session.operator else self.session.why_closed):
            return [line(("There is no plan. ", "bold bad"), ("d tries again.", "soft")), line(error)]
        if not self.plan:
            return [line(("Making the plan…", "soft"))]
        catch_up, held = self.plan.catch_up, sum(each.row.count for each in self.plan.held)
        if not catch_up.replays and not held:
            return message("✓ Nothing is owed.", "Every slot of a replayable task has run, or been settled.", "good")
        parts = [
            (f"{counted(len(catch_up.replays), 'slot')} would be replayed", "bold"),
            (f"{held:,} held" * bool(held), "held"),
            (f"{catch_up.remaining:,} left for the next pass" * bool(catch_up.remaining), "warn"),
        ]
        known = None if self._estimate.busy else self._estimate.value
        takes = f" That takes {estimate_in_words(known, len(catch_up.replays))}." if known else ""
        advice = line(("C", "bold warn"), (f" replays exactly these.{takes}", "soft"))
        return [joined(parts), advice if catch_up.replays else line(("Each task below says what holds it.", "soft"))]

    def fate(self, of_task: list[Row]) -> Part:
        task = self.session.view.by_id.get(of_task[0].task_id)
        return line(
            ("◆ would be replayed", "accent"), (", if its filter allows" * bool(task and task.conditional), "soft")
        )

    def status(self, row: Row) -> Part:
        return f"↻ attempt {len(row.attempts) + 1}", "warn"

    def _show_plan(self, plan: Plan | None) -> None:
        self.plan = plan
        self.steps.empty = [line(("Nothing would run.", "soft"))] if plan else []
        self.show_slots(plan.catch_up.replays if plan else [], _held(self.session, plan.held if plan else []))
        self.redraw("nothing has changed yet")


class RehearsalPage(SlotsPage):
    """What downtime that is still to come would cost."""

    TITLE = "Rehearsal"
    BINDINGS = view_bindings("esc u tab enter", u="another time")
    FILTER_HINT = ""

    def __init__(self, session: Session, rehearsal: Rehearsal) -> None:
        super().__init__(session)
        self._rehearsal = rehearsal

    def on_mount(self) -> None:
        self.steps.empty = [line(("Nothing would be replayed.", "soft"))]
        self.show_slots(self._rehearsal.replays, self._others(), others_first=True)

    def update(self) -> None:
        self.redraw(
            f"down {self.session.times.period(self._rehearsal.down, self._rehearsal.up)}",
            "nothing changes",
        )

    def subject(self) -> Subject:
        row = self.chosen()
        return Subject(task=self.session.view.by_id.get(row.task_id), slot=row.slot) if row else Subject()

    def summary(self, width: int) -> list[Content]:
        found = self._rehearsal
        replays, missed = len(found.replays) + found.remaining, sum(row.count for row in found.missed)
        parts = [
            (f"{counted(replays, 'slot')} to replay", "bold"),
            (f"{missed:,} missed for good" * bool(missed), "warn"),
            (f"{len(found.cut_short):,} cut short" * bool(found.cut_short), "bad"),
            (f"{counted(len(found.deadlines), 'deadline')} broken" * bool(found.deadlines), "bad"),
        ]
        takes = f"Catching up takes {estimate_in_words(found.estimate, replays)}." if replays else ""
        return [joined(parts), line((takes, "soft"))]

    def fate(self, of_task: list[Row]) -> Part:
        return "◆ would be replayed", "accent"

    def status(self, row: Row) -> Part:
        return f"↻ attempt {len(row.attempts) + 1}", "warn"

    def _others(self) -> Iterator[tuple[Row, Note]]:
        found, session = self._rehearsal, self.session
        for each in found.deadlines:
            yield each.row, (("✗ breaks its deadline of ", "bad"), (session.times.when(each.deadline), "bad"))
        for row in found.cut_short:
            yield row, (("✗ cut short", "bad"), (", and run again" if row.owed else "", "soft"))
        for row in found.missed:
            yield (
                row,
                (("○ missed for good", "warn"), (f": {rows.reason_of(session, row)}" * (row.cause in BY_RULE), "soft")),
            )
        yield from _held(session, found.held)


class ProgressPage(SlotsPage):
    TITLE = DryRunPage.TITLE  # So that each takes the other's place.
    BINDINGS = view_bindings("esc enter l w X d tab")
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
        self.show_slots(self._rows, [])

    def update(self) -> None:
        self.redraw()

    def subject(self) -> Subject:
        return self.session.about(self.chosen())

    def summary(self, width: int) -> list[Content]:
        left, count = len(self._pending()), len(self._rows)
        state = f"{count - left:,} of {count:,} ended" if left else "Finished"
        return [joined([(state, "bold"), *rows.tally(self._rows)]), _bar(self._rows, width)]

    def fate(self, of_task: list[Row]) -> Part:
        return line(_bar(of_task, 12), "  ", joined(rows.tally(of_task), ", "))

    def status(self, row: Row) -> Part:
        return marks.of_row(row).span

    def detail(self, row: Row) -> Part:
        if row.status is Status.WAITING:
            return super().detail(row)
        return joined([rows.duration(self.session, row.last), rows.outcome(self.session, row)])

    def _pending(self) -> list[Row]:
        return [row for row in self._rows if requests.is_pending(row, self._request)]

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
        self.show_slots(self._rows, [])
        self.update()


def _held(session: Session, held: list[Held]) -> list[tuple[Row, Note]]:
    return [(each.row, (("‖ held: ", "held"), (each.reason.words(session.times.when), "soft"))) for each in held]


def _slots(group: TaskSlots) -> int:
    return sum(row.count for row in group.rows)


def _bar(listed: list[Row], width: int) -> Content:
    done, failed = (sum(row.status in statuses for row in listed) for statuses in (DONE, FAILURES))
    started, waiting = (sum(row.status is status for row in listed) for status in (Status.RUNNING, Status.WAITING))
    other = len(listed) - done - failed - started - waiting
    return charts.shares(
        [(done, "good"), (failed, "bad"), (other, "warn"), (started, "busy"), (waiting, "rule")], width
    )
