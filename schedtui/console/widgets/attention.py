"""What needs an operator. Each line leads with the cause, and ends with the key that deals with it."""

from collections.abc import Hashable

from msgspec.structs import replace
from textual.content import Content

from schedtui.console.formatting.text import Part, fact, joined, line, some, spread
from schedtui.console.outage_slots import OutageSlots
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.table import Column, MarkableTable
from schedtui.presentation import marks
from schedtui_engine.model.ledger import UNDER_WAY, Status
from schedtui_engine.operations.queries.health import Concern, Problem
from schedtui_engine.text.counting import counted

_FAULTS = (Concern.TICKS, Concern.RESTORE, Concern.GIVEN_UP, Concern.FAILURE)
_FIRST = (Concern.TICKS, Concern.RESTORE)
_REMEDIES = {
    Concern.TICKS: ("6", "servers"),
    Concern.RESTORE: ("A", "settle"),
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


class Attention(MarkableTable[Problem]):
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
        urgent = sum(problem.urgent for problem in self.rows)
        count = f"{urgent:,}" if urgent else ""
        way_in = line(("tab", "accent"), " to act") if self.rows and self.screen.focused is not self else ""
        self.entitle(("Needs attention", "bad" if urgent else ""), count, self.marks_note, way_in)

    def subject(self) -> Subject:
        if not (problem := self.row):
            return Subject()
        if problem.row:
            return replace(self.session.about(problem.row), rows=problem.rows if problem.rows[1:] else ())
        host = problem.subject if problem.concern is Concern.SERVER else ""
        task = self.session.view.by_id.get(problem.task_id)
        return Subject(task=task, outage=problem.outage, host=host, rows=problem.rows)

    def marked_subject(self) -> Subject | None:
        rows = {row.id: row for problem in self.marked_rows for row in problem.rows}
        return Subject(rows=list(rows.values())) if rows else None

    def facts(self, problem: Problem) -> list[Content]:
        """All that the problem's line had no room for."""
        several = len({row.task_id for row in problem.rows}) > 1
        facts: dict[str, Part] = {
            "Error": (problem.error, "bad"),
            "Tasks" if several else "What": some((row.task for row in problem.rows), 12) if several else problem.text,
            "Slots": counted(sum(row.count for row in problem.rows), "slot") if problem.rows[1:] else "",
            "Waiting": (some((row.task for row in problem.waiting), 12), "warn"),
        }
        return [fact(label, part) for label, part in facts.items() if line(part)]

    def _cause_and_effect(self, problem: Problem) -> Part:
        """The cause has the width first, and the tasks that it touches are named only where there is room."""
        cause, effect = line(self._cause(problem)), line(_effect(problem, brief=False))
        if cause.cell_length + effect.cell_length + 2 > self.filled:
            effect = line(_effect(problem, brief=True)).truncate(max(self.filled // 3, 1), ellipsis=True)
        return spread(cause, effect.pad_left(2) if effect else effect, self.filled)

    def _cause(self, problem: Problem) -> Part:
        mark = _mark(problem)
        if problem.error:
            return line((f"{mark.symbol} {problem.error}", mark.tone))
        text: Part = problem.text
        if (outage := problem.outage) and (fates := self._outages.in_words(outage)):
            text = line(self.session.times.period(outage.start, outage.end), ": ", fates)
        return line((f"{mark.symbol} {problem.subject} ", mark.tone), text)

    def _remedy(self, problem: Problem) -> Part:
        key, words = _REMEDIES.get(problem.concern, ("", ""))
        if problem.concern is Concern.PAUSE and self.session.view.paused and problem.subject == "schedule":
            key, words = "S", "continue"
        elif problem.concern is Concern.OUTAGE and not problem.urgent:
            key, words = "4", "outages"
        elif key == "R" and all(row.status in UNDER_WAY for row in problem.rows):
            return "retrying", "busy"
        elif key == "X" and not problem.rows:
            key, words = ("7", "activity") if problem.concern is Concern.RUN else ("", "")
        elif key == "X" and all(row.cancelling and row.status is Status.RUNNING for row in problem.rows):
            return "stopping", "busy"
        if key.isupper() and self.session.read_only:
            return ""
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


def _effect(problem: Problem, *, brief: bool) -> Part:
    failed = list(dict.fromkeys(row.task for row in problem.rows)) if problem.error else []
    waiting = list(dict.fromkeys(row.task for row in problem.waiting))
    if brief:
        who = counted(len(failed), "task") if failed[1:] else "".join(failed)
        return joined([who, (f"holds up {len(waiting):,}" * bool(waiting), "warn")], ", ")
    who = f"{counted(len(failed), 'task')}: " * bool(failed[1:]) + some(failed, 3)
    held = f"holds up {len(waiting):,}" + f": {some(waiting, 3)}" * (not failed)
    given_up = "given up" * (problem.concern is Concern.GIVEN_UP and not failed[1:])
    return joined([(held * bool(waiting), "warn"), who, (given_up, "soft")])
