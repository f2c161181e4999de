"""What needs an operator. Each line leads with the cause, and ends with the key that deals with it."""

from collections.abc import Hashable

from msgspec.structs import replace
from rich.cells import cell_len
from textual.content import Content

from schedtui.console.formatting import rows
from schedtui.console.formatting.text import Part, fact, joined, line, some, spread
from schedtui.console.keys import view_bindings
from schedtui.console.outage_slots import OutageSlots
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.table import Column, MarkableTable
from schedtui.presentation import marks
from schedtui.presentation.formats import without_middle
from schedtui_engine.model.ledger import UNDER_WAY, Row, Status
from schedtui_engine.operations.queries.health import Concern, Problem
from schedtui_engine.text.counting import counted

_FAULTS = (Concern.TICKS, Concern.RESTORE, Concern.GIVEN_UP, Concern.FAILURE)
_LEAST_EFFECT = 11  # Cells that a long cause leaves for the tasks that it touches.
_LEAST_SUBJECT = 24  # A name may be a whole command line, which would leave no room for what is wrong.
_FIRST = (Concern.TICKS, Concern.RESTORE)
_REMEDIES = {
    Concern.TICKS: ("6", "servers"),
    Concern.RESTORE: ("A", "settle"),
    Concern.HELD: ("R", "run them"),
    Concern.SERVER: ("6", "servers"),
    Concern.GIVEN_UP: ("R", "retry"),
    Concern.FAILURE: ("R", "retry"),
    Concern.DEADLINE: ("w", "why"),
    Concern.RUN: ("X", "stop"),
    Concern.WAITING: ("w", "why"),
    Concern.LOCK: ("U", "unlock"),
    Concern.RETIRED: ("X", "cancel"),
    Concern.OUTAGE: ("d", "replay"),
    Concern.MISSED: ("R", "run it"),
}
_FOR_THE_CHOSEN = "RXUw"  # These keys act on the row under the cursor, which may be in another pane.


class Attention(MarkableTable[Problem]):
    BINDINGS = view_bindings("enter R X M l tab w c m", R="retry", X="stop", tab="tasks")

    def __init__(self, session: Session) -> None:
        columns: list[Column[Problem]] = [Column("", self._cause_and_effect, fills=True), Column("Key", self._remedy)]
        super().__init__("attention", columns, _key, headed=False)
        self.session = session
        self._outages = OutageSlots(self, session, self.redraw)

    def update(self) -> None:
        session = self.session
        self.can_focus = bool(session.causes)
        if not session.operator:
            start = line(("Nothing has ticked yet.", "warn"), " Start ", ("schedtui work", "accent"))
            self.empty = [line(start, ", or see ", ("schedtui init", "accent"), " for cron.")]
        else:
            self.empty = [line(("✓ Nothing needs you.", "good"), (" No failure, no outage, no silent server.", "soft"))]
        self.show(sorted(session.causes, key=_urgency))

    def update_title(self) -> None:
        urgent, unseen = any(problem.urgent for problem in self.rows), len(self.rows) - len(self.in_sight) - self.top
        count = f"{len(self.rows):,}" + f", {unseen:,} below" * (unseen > 0) if self.rows else ""
        way_in = line(("tab", "bold accent"), " to act") if self.rows and self.screen.focused is not self else ""
        self.entitle(("Needs attention", "bad" if urgent else ""), count, self.marks_note, way_in)

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.redraw()

    def subject(self) -> Subject:
        if not (problem := self.row):
            return Subject()
        if problem.row:
            return replace(self.session.about(problem.row), rows=problem.rows if problem.rows[1:] else ())
        host = problem.subject if problem.concern is Concern.SERVER else ""
        task = self.session.view.by_id.get(problem.task_id)
        return Subject(task=task, outage=problem.outage, host=host, rows=problem.rows)

    def marked_subject(self) -> Subject | None:
        marked = {row.id: row for problem in self.marked_rows for row in problem.rows}
        return Subject(rows=list(marked.values())) if marked else None

    def facts(self, problem: Problem) -> list[Content]:
        """All that the problem's line had no room for."""
        several = len({row.task_id for row in problem.rows}) > 1
        facts: dict[str, Part] = {
            "Error": (problem.error, "bad"),
            "Tasks" if several else "What": some((row.task for row in problem.rows), 12) if several else problem.text,
            "Due": rows.due(self.session, problem.rows) if problem.rows[1:] else "",
            "Waiting": (some((row.task for row in problem.waiting), 12), "warn"),
        }
        return [fact(label, part) for label, part in facts.items() if line(part)]

    def _cause_and_effect(self, problem: Problem) -> Part:
        """The cause has the width first, and the tasks that it touches are named only where there is room."""
        cause = line(self._cause(problem))
        room = max(self.filled - cause.cell_length - 2, _LEAST_EFFECT)
        effects = [_effect(problem, names) for names in (4, 3, 2, 1, 0)]
        effect = next((each for each in effects if each.cell_length <= room), effects[-1])
        effect = effect if problem.waiting else effect.truncate(room, ellipsis=True)
        return spread(cause, effect.pad_left(2) if effect else effect, self.filled)

    def _cause(self, problem: Problem) -> Part:
        mark = _mark(problem)
        if problem.error:
            return line((f"{mark.symbol} {problem.error}", mark.tone))
        text: Part = problem.text
        if (outage := problem.outage) and (fates := self._outages.in_words(outage)):
            text = line(self.session.times.period(outage.start, outage.end), ": ", fates)
        elif problem.concern is Concern.DEADLINE and (row := problem.row):
            text = self._lateness(row) or text
        subject = without_middle(problem.subject, max(self.filled // 3, _LEAST_SUBJECT), cell_len)
        return line((f"{mark.symbol} {subject} ", mark.tone), text)

    def _lateness(self, row: Row) -> str:
        """It leaves out the slot, so that there is room for what the run waits for."""
        session = self.session
        deadline = next((each.deadline for each in session.view.breaches if each.id == row.task_id), None)
        why = marks.of_row(row).word if row.attempts or not row.reason else rows.reason_of(session, row)
        return f"not done by {session.times.when(deadline)}: {why}" if deadline else ""

    def _remedy(self, problem: Problem) -> Part:
        key, words = _REMEDIES.get(problem.concern, ("", ""))
        if problem.concern is Concern.PAUSE and self.session.view.paused and problem.subject == "schedule":
            key, words = "S", "continue"
        elif problem.concern is Concern.OUTAGE and not problem.urgent:
            key, words = "4", "outages"
        elif key == "A" and not (
            problem.rows or self.session.view.control.unsettled_restore or self.session.view.unnoticed_restore
        ):
            key, words = "", ""  # Only keys are in doubt, and the problem names the commands that end that.
        elif key == "R" and all(row.status in UNDER_WAY for row in problem.rows):
            return "retrying", "busy"
        elif key == "X" and not problem.rows:
            key, words = ("7", "activity") if problem.concern is Concern.RUN else ("", "")
        elif key == "X" and all(row.cancelling and row.status is Status.RUNNING for row in problem.rows):
            return "stopping", "busy"
        if key.isupper() and self.session.read_only:
            return ""
        if key in _FOR_THE_CHOSEN and not (self.is_attached and self.screen.focused is self):
            return f"{key} {words}", "faint"
        return line((key, "bold warn" if key.isupper() else "bold accent"), (f" {words}", "soft"))


def _key(problem: Problem) -> Hashable:
    about = problem.outage.id if problem.outage else problem.row.id if problem.row else ""
    return problem.error or (problem.concern, problem.subject, problem.task_id, about)


def _urgency(problem: Problem) -> tuple[int, ...]:
    """After what stops everything, the more tasks a problem touches, the higher it is."""
    touched = len({row.task_id for row in (*problem.rows, *problem.waiting)})
    return not problem.urgent, problem.concern not in _FIRST, not problem.waiting, -touched


def _mark(problem: Problem) -> marks.Mark:
    if problem.concern is Concern.PAUSE:
        return marks.PAUSED
    if problem.concern is Concern.MISSED:
        return marks.STATUSES[Status.MISSED]
    if not problem.urgent:
        return marks.WARNING._replace(tone="soft")
    return marks.PROBLEM if problem.concern in _FAULTS else marks.WARNING


def _effect(problem: Problem, names: int) -> Content:
    """The tasks that failed or wait, of which at most `names` are named."""
    failed = list(dict.fromkeys(row.task for row in problem.rows)) if problem.error else []
    waiting = list(dict.fromkeys(row.task for row in problem.waiting))
    if not names:
        who = counted(len(failed), "task") if failed[1:] else "".join(failed)
        return joined([who, (f"holds up {len(waiting):,}" * bool(waiting), "warn")], ", ")
    who = f"{counted(len(failed), 'task')}: " * bool(failed[1:]) + some(failed, names)
    held = f"holds up {len(waiting):,}" + f": {some(waiting, names)}" * (not failed)
    given_up = "given up" * (problem.concern is Concern.GIVEN_UP and not failed[1:])
    return joined([(held * bool(waiting), "warn"), who, (given_up, "soft")])
