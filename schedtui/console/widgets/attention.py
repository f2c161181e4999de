"""What needs an operator, the most urgent first."""

import re

from schedtui.console.aftermaths import Aftermaths
from schedtui.console.drawing import runs
from schedtui.console.drawing.line import Line
from schedtui.console.session import Session, Subject
from schedtui.console.widgets.table import Column, Table
from schedtui_engine.model.ledger import FAILURES
from schedtui_engine.operations.queries.health import Concern, Problem

_FAULTS = (Concern.TICKS, Concern.GIVEN_UP, Concern.FAILURE)


class Attention(Table[Problem]):
    def __init__(self, session: Session, aftermaths: Aftermaths) -> None:
        columns: list[Column[Problem]] = [Column("What", _subject, 30, least=10), Column("Why", self._text)]
        super().__init__("attention", columns, _key, headed=False)
        self.session = session
        self._aftermaths = aftermaths

    def update(self) -> None:
        session, problems = self.session, self.session.problems
        urgent = sum(problem.urgent for problem in problems)
        self.can_focus = bool(problems)
        self.entitle(("Needs attention", "bad" if urgent else ""), (f" · {urgent:,}" * bool(urgent), "not bold soft"))
        if not session.operator:
            start = [("Nothing has ticked yet.", "warn"), (" Start ", ""), ("schedtui work", "accent")]
            self.empty = [[*start, (", or see ", ""), ("schedtui init", "accent"), (" for cron.", "")]]
        else:
            self.empty = [[("✓ Nothing needs you.", "good"), (" No failure, no outage, no silent server.", "soft")]]
        self.show(sorted(problems, key=lambda problem: (not problem.urgent, problem.concern is Concern.SERVER)))
        self._aftermaths.want(problem.outage for problem in self.in_sight if problem.outage)

    def subject(self) -> Subject:
        if not (problem := self.row):
            return Subject()
        if problem.row:
            return self.session.about(problem.row)
        host = problem.subject if problem.concern is Concern.SERVER else ""
        return Subject(task=self.session.view.by_id.get(problem.task_id), outage=problem.outage, host=host)

    def _text(self, problem: Problem) -> Line:
        times, row = self.session.times, problem.row
        if (outage := problem.outage) and (fates := self._aftermaths.in_words(outage)):
            return [(times.stretch(int(outage.start) // 60 * 60, int(outage.end) // 60 * 60) + ": ", ""), *fates]
        if problem.concern in (Concern.SERVER, Concern.PAUSE):
            return [(problem.text, "")]
        error = runs.last_words(row.last.error) if row and row.last and row.status in FAILURES else ""
        text = times.within(problem.text, self.session.view.by_id.get(problem.task_id))
        text = text if len(text) <= self.rest else re.sub(r", exit \d+", "", text)
        return [(text, ""), (f"  {error}" * bool(error and len(text) + 16 < self.rest), "faint")]


def _key(problem: Problem) -> tuple[str, ...]:
    return problem.concern, problem.subject, problem.task_id, problem.outage.id if problem.outage else ""


def _subject(problem: Problem) -> Line:
    if problem.concern is Concern.PAUSE:
        return [(f"‖ {problem.subject}", "held")]
    if not problem.urgent:
        return [(f"· {problem.subject}", "soft")]
    return [(f"✗ {problem.subject}", "bad") if problem.concern in _FAULTS else (f"! {problem.subject}", "warn")]
