"""Lists of runs, each with a line of its own: those that printed a text, or those behind a line of Needs attention."""

import re
from itertools import islice

from msgspec.structs import replace
from textual import work
from textual.app import ComposeResult

from schedtui.console.filters import Filter
from schedtui.console.formatting import rows
from schedtui.console.formatting.text import Part, line, message
from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.table import REST, Column, Table
from schedtui.presentation import marks
from schedtui_engine.base.errors import SchedtuiError
from schedtui_engine.model.ledger import FAILURES, Row
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import ledger
from schedtui_engine.operations.queries.search import Match, search

_ROWS_PER_READ = 500
_MOST_MATCHES = 1000
_LEAD = 12  # Characters that are kept before a match that would be out of sight.


class MatchesPage(View):
    HINTS = "enter esc / w c R"
    FILTERS_PROBLEMS = False

    def __init__(self, session: Session, heading: str) -> None:
        super().__init__(session)
        columns: list[Column[Match]] = [
            Column("Slot", lambda match: (rows.slot_of(session, match.row), "soft"), order=lambda each: each.row.slot),
            Column("Task", self._task_cell, 20),
            Column(heading, self.text_cell, 20, REST),
        ]
        self.home = self.table = Table("matches", columns, lambda each: (each.row.id, each.attempt, each.line_number))

    def compose(self) -> ComposeResult:
        yield self.table

    def text_cell(self, match: Match) -> Part:
        return match.line

    def subject(self) -> Subject:
        match = self.table.row
        return replace(self.session.about(match.row), attempt=match.attempt or None) if match else Subject()

    def _task_cell(self, match: Match) -> Part:
        mark = marks.of_row(match.row)
        return line((f"{mark.symbol} ", mark.tone), match.row.task)


class RunsPage(MatchesPage):
    TITLE = "Runs"
    FILTER_HINT = ""

    def __init__(self, session: Session, subject: Subject) -> None:
        super().__init__(session, "What went wrong")
        self._matches = list(map(self._match, subject.rows))

    def update(self) -> None:
        self.table.show(self._matches)
        self.table.entitle("Runs", f"{len(self._matches):,}")

    def _match(self, row: Row) -> Match:
        for number, attempt in reversed(list(enumerate(row.attempts, 1))):
            if attempt.status in FAILURES:
                return Match(row, number, 0, attempt.error_line or marks.STATUSES[attempt.status].word)
        return Match(row, 0, 0, rows.reason_of(self.session, row))


class SearchPage(MatchesPage):
    """It reads the ledger from the newest run back, and shows each match as it is found."""

    TITLE = "Search"
    LABELS = {"enter": "open at the match", "/": "search again"}
    FILTER_HINT = "since:2d task:backup output:TEXT"

    def __init__(self, session: Session, wanted: Filter, task_id: str | None) -> None:
        super().__init__(session, "Line")
        self.task_id, self._wanted = task_id, wanted
        self._progress: Part = ("searching…", "busy")

    def on_mount(self) -> None:
        self.table.empty = [line(("Searching…", "soft"))]
        self._search()

    def parse(self, typed: str) -> Filter:
        """Here, plain text is a search too."""
        return super().parse(typed if not typed.strip() or "output:" in typed.lower() else f"output:{typed}")

    def update(self) -> None:
        count = f"{len(self.table.rows):,} found" if self.table.rows else ""
        self.table.entitle(f"Output with “{self._wanted.output}”", count, self._progress)
        self.table.redraw()

    def moved(self) -> None:
        pass

    def subject(self) -> Subject:
        match = self.table.row
        return (
            replace(super().subject(), found=self._wanted.output, line_number=match.line_number) if match else Subject()
        )

    def text_cell(self, match: Match) -> Part:
        pattern, text = re.compile(re.escape(self._wanted.output), re.I), match.line.strip()
        if (found := pattern.search(text)) and found.end() > self.app.size.width // 2 - 4 and found.start() > _LEAD:
            text = "…" + text[found.start() - _LEAD :]
        return line(text).highlight_regex(pattern, style="bold $warn")

    @work
    async def _search(self) -> None:
        session, wanted = self.session, self._wanted
        selection = wanted.selection(session.view, self.task_id)
        matches: list[Match] = []
        before: Row | None = None

        def read(operator: Operator) -> tuple[list[Match], Row | None]:
            page = ledger.page(operator, selection, before, _ROWS_PER_READ)
            found = search(operator.store, filter(wanted.keeps, page.rows), wanted.output)
            return list(islice(found, _MOST_MATCHES - len(matches))), page.resume

        while True:
            try:
                found, before = await session.ask(read)
            except SchedtuiError as error:
                self._progress, self.table.empty = ("stopped", "bad"), message("The search stopped", str(error), "bad")
                break
            if found:
                self.table.show(matches := matches + found)
            if len(matches) == _MOST_MATCHES or not before:
                self._progress = "until: reaches older ones" if len(matches) == _MOST_MATCHES else ""
                self.table.empty = message("No stored output has that text", "/ searches again.")
                break
            self._progress = f"searching… {session.times.when(before.slot)}", "busy"
            self.update()
        self.update()
