"""What needs an operator. Each line leads with the cause, and ends with the key that deals with it."""

from msgspec.structs import replace
from rich.cells import cell_len
from textual.content import Content

from schedtui.console.formatting import rows
from schedtui.console.formatting.text import Part, fact, joined, key_hint, line, some, spread
from schedtui.console.outage_slots import OutageSlots
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.table import Column, MarkableTable
from schedtui.presentation import marks
from schedtui.presentation.formats import without_middle
from schedtui_engine.model.ledger import UNDER_WAY, Row, Status
from schedtui_engine.operations.queries.health import Concern, Problem
from schedtui_engine.operations.queries.trends import Trend
from schedtui_engine.text.counting import counted

_FAULTS = (Concern.TICKS, Concern.RESTORE, Concern.DOUBT, Concern.GIVEN_UP, Concern.FAILURE)
_LEAST_EFFECT = 11  # Cells that a long cause leaves for the tasks that it touches.
_LEAST_SUBJECT = 24  # A name may be a whole command line, which would leave no room for what is wrong.
_REMEDIES = {
    Concern.TICKS: ("6", "servers"),
    Concern.RESTORE: ("A", "settle"),
    Concern.HELD: ("R", "run"),
    Concern.SERVER: ("6", "servers"),
    Concern.GIVEN_UP: ("R", "retry"),
    Concern.FAILURE: ("R", "retry"),
    Concern.DEADLINE: ("w", "why"),
    Concern.AT_RISK: ("w", "why"),
    Concern.RUN: ("X", "stop"),
    Concern.WAITING: ("w", "why"),
    Concern.LOCK: ("U", "unlock"),
    Concern.RETIRED: ("X", "cancel"),
    Concern.OUTAGE: ("d", "replay"),
    Concern.MISSED: ("R", "run it"),
    Concern.BACKFILL: ("X", "cancel"),
    Concern.PAUSE: ("P", "resume"),
}
_KEY_WIDTH = 9
_FOR_THE_CHOSEN = frozenset("RXUPw")  # These keys act on the row under the cursor, so only that row offers one.
_TIME_TO_SEE = 2  # Seconds for which a line must have been first before `tab` chooses it.


class Attention(MarkableTable[Problem]):
    HINTS = "enter R X K M l w tab c m"

    def __init__(self, session: Session) -> None:
        columns: list[Column[Problem]] = [Column("", self._whole_line, fills=True)]
        super().__init__("attention", columns, lambda problem: problem.key, head=0)
        self.session = session
        self._outages = OutageSlots(self, session, self.redraw)
        self._first: tuple[str, float] | None = None  # The first line's key, and since when it has been first.

    def update(self) -> None:
        session, listed = self.session, self.session.inbox.lines()
        self.can_focus = bool(listed) or self.has_keys
        if not session.operator:
            start = line(("Nothing has ticked yet.", "warn"), " Start ", ("schedtui work", "accent"))
            self.empty = [line(start, ", or see ", ("schedtui init", "accent"), " for cron.")]
        else:
            self.empty = [line(("✓ Nothing needs you.", "good"), (" No failure, no outage, no silent server.", "soft"))]
        if listed and (not self._first or self._first[0] != listed[0].key):
            self._first = listed[0].key, session.view.now if self._first else 0
        if not self.has_keys and self._first and session.view.now - self._first[1] >= _TIME_TO_SEE:
            self.restart()
        self.show(listed)

    def enter(self) -> None:
        """`update` has chosen the first line already, unless that has only just come."""

    def move(self, lines: int) -> None:
        super().move(lines)
        self.redraw()  # The key at the end of a line goes with the cursor.

    def update_title(self) -> None:
        urgent, unseen = any(problem.urgent for problem in self.rows), len(self.rows) - len(self.in_sight) - self.top
        count = f"{len(self.rows):,}" + (f", {unseen:,} below" if unseen > 0 else "") if self.rows else ""
        way_in = key_hint("tab", "to act") if self.rows and not self.has_keys else ""
        whole = key_hint("0", "full screen") if self.rows and not self.screen.has_class("-page") else ""
        self.entitle(("Needs attention", "bad" if urgent else ""), count, self.marks_note, way_in, whole)

    def subject(self) -> Subject:
        if not (problem := self.row):
            return Subject()
        if problem.row:
            rows = problem.rows if problem.rows[1:] else ()
            return replace(self.session.about(problem.row), rows=rows, problems=[problem])
        host = problem.subject if problem.concern is Concern.SERVER else ""
        task = self.session.view.by_id.get(problem.task_id)
        rows = problem.rows or problem.missed
        return Subject(task=task, outage=problem.outage, host=host, rows=rows, problems=[problem])

    def marked_subject(self) -> Subject | None:
        marked = {row.id: row for problem in self.marked_rows for row in problem.rows}
        return Subject(rows=list(marked.values()), problems=self.marked_rows) if self.marked else None

    def title_of(self, problem: Problem) -> str:
        is_backfill = problem.concern is Concern.BACKFILL
        rows = self.session.rest_of_backfill(problem.row) if is_backfill and problem.row else problem.rows
        count = len({row.task_id for row in rows})
        return counted(count, "task") if count > 1 else problem.subject

    def facts(self, problem: Problem) -> list[Content]:
        """All that the problem's line had no room for."""
        several, view = len({row.task_id for row in problem.rows}) > 1, self.session.view
        facts: dict[str, Part] = {
            "Error": (problem.error, "bad"),
            "Known": (problem.ack.words(self.session.times.when) if problem.ack else "", "held"),
            "Tasks" if several else "What": some(view.labels_of(problem.rows), 16) if several else problem.text,
            "Due": rows.due(self.session, problem.rows) if problem.rows[1:] else "",
            "Waiting": (some(view.labels_of(problem.waiting), 12), "warn"),
        }
        return [fact(label, part) for label, part in facts.items() if line(part)]

    def _whole_line(self, problem: Problem) -> Part:
        """With the focus, every line that has a key keeps room for it, so that none shifts as the cursor passes."""
        key, words = self._remedy(problem)
        needs_cursor = key in _FOR_THE_CHOSEN or (key == "A" and bool(problem.task_id))
        if not words or (key.isupper() and self.session.read_only) or (needs_cursor and not self.has_keys):
            return self._cause_and_effect(problem, self.filled)
        hint = key_hint(key, words) if key else line((words, "busy"))
        is_offered = not needs_cursor or (problem is self.row and not self.has_slid)
        room = self.filled - _KEY_WIDTH - 2
        return line(self._cause_and_effect(problem, room), "  ", hint if is_offered else "")

    def _cause_and_effect(self, problem: Problem, width: int) -> Part:
        """The cause gets as much width as it needs. The affected tasks are named only where there is room."""
        cause = line(self._cause(problem))
        room = max(width - cause.cell_length - 2, _LEAST_EFFECT)
        view = self.session.view
        failed, waiting = view.labels_of(problem.rows if problem.error else ()), view.labels_of(problem.waiting)
        effects = [_effect(problem, failed, waiting, names) for names in ((0,) if problem.ack else (4, 3, 2, 1, 0))]
        effect = next((each for each in effects if each.cell_length <= room), effects[-1])
        if problem.ack:
            effect = line(
                effect, ", " if effect else "", (f"known until {self.session.times.when(problem.ack.until)}", "held")
            )
        effect = effect if problem.waiting or problem.ack else effect.truncate(room, ellipsis=True)
        return spread(cause, effect.pad_left(2) if effect else effect, width)

    def _cause(self, problem: Problem) -> Part:
        mark = _mark(problem)
        if problem.error:
            return line((f"{mark.symbol} {problem.error}", mark.tone))
        text: Part = problem.text
        if (outage := problem.outage) and (fates := self._outages.in_words(outage, with_total=False)):
            text = line(self.session.times.period(outage.start, outage.end), ": ", fates)
            missed = some(self.session.view.labels_of(problem.missed))
            text = line(text, (f" ({missed})" if missed else "", "soft"))
        elif problem.concern is Concern.DEADLINE and (row := problem.row):
            text = self._lateness(row) or text
        elif problem.concern is Concern.BACKFILL:  # Its text goes on to name a command, for which there is a key here.
            progress = problem.text.removeprefix("backfill: ").partition(". ")[0]
            return line((f"{mark.symbol} backfill of {self.title_of(problem)}: ", mark.tone), progress)
        subject = without_middle(problem.subject, max(self.filled // 3, _LEAST_SUBJECT), cell_len)
        return line((f"{mark.symbol} {subject} ", mark.tone), text)

    def _lateness(self, row: Row) -> str:
        """It leaves out the slot, so that there is room for what the run waits for."""
        session = self.session
        deadline = next((each.deadline for each in session.view.breaches if each.id == row.task_id), None)
        why = marks.of_row(row).word if row.attempts or not row.reason else rows.reason_of(session, row)
        return f"not done by {session.times.when(deadline)}: {why}" if deadline else ""

    def _remedy(self, problem: Problem) -> tuple[str, str]:
        key, words = _REMEDIES.get(problem.concern, ("", ""))
        if problem.concern is Concern.PAUSE and self.session.view.paused and problem.subject == "schedule":
            key, words = "S", "continue"
        elif isinstance(problem, Trend) or (problem.concern is Concern.PAUSE and not problem.task_id):
            key, words = "", ""
        elif problem.concern is Concern.OUTAGE and not problem.urgent:
            key, words = "4", "outages"
        elif key == "R" and all(row.status in UNDER_WAY for row in problem.rows):
            return "", "retrying"
        elif key == "X" and not problem.rows and not problem.row:
            key, words = ("7", "activity") if problem.concern is Concern.RUN else ("", "")
        elif (
            key == "X" and problem.rows and all(row.cancelling and row.status is Status.RUNNING for row in problem.rows)
        ):
            return "", "stopping"
        return key, words


def _mark(problem: Problem) -> marks.Mark:
    if problem.concern is Concern.PAUSE:
        return marks.PAUSED
    if problem.concern is Concern.MISSED:
        return marks.STATUSES[Status.MISSED]
    if isinstance(problem, Trend) and problem.rows:
        return marks.OK._replace(tone="soft")
    if not problem.urgent:
        return marks.WARNING._replace(tone="soft")
    return marks.PROBLEM if problem.concern in _FAULTS else marks.WARNING


def _effect(problem: Problem, failed: list[str], waiting: list[str], names: int) -> Content:
    """The tasks that failed or wait, of which at most `names` are named."""
    if not names:
        who = counted(len(failed), "task") if failed[1:] else "".join(failed)
        return joined([who, (f"holds up {len(waiting):,}" if waiting else "", "warn")], ", ")
    who = (f"{counted(len(failed), 'task')}: " if failed[1:] else "") + some(failed, names)
    held = f"holds up {len(waiting):,}" + ("" if failed else f": {some(waiting, names)}")
    given_up = "given up" if problem.concern is Concern.GIVEN_UP and not failed[1:] else ""
    return joined([(held if waiting else "", "warn"), who, (given_up, "soft")])
