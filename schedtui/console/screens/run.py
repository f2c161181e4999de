"""One ledger row: its story, each attempt, and that attempt's error and output."""

from msgspec.structs import replace
from textual.app import ComposeResult

from schedtui.console.formatting import rows
from schedtui.console.formatting.text import Part, fact, line
from schedtui.console.reader import Reader
from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.log import RunLog
from schedtui.console.widgets.pane import TextPane
from schedtui.console.widgets.table import Column, Table
from schedtui.presentation import marks
from schedtui.presentation.formats import took
from schedtui.presentation.rows import summary
from schedtui_engine.model.ledger import Attempt, Row, Status
from schedtui_engine.model.params import as_text
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.why import about_row
from schedtui_engine.text.masking import masked_params
from schedtui_engine.text.sanitising import output_text

Numbered = tuple[int, Attempt]

_GONE = "This row is gone: its slots have rows of their own now, or it was pruned."


class RunPage(View):
    TITLE = "Run"
    HINTS = "esc l c R M X w tab B"
    FILTER_HINT = ""
    FILTERS_PROBLEMS = False

    def __init__(self, session: Session, subject: Subject) -> None:
        super().__init__(session)

        def cpu(row: Numbered) -> Part:
            return "" if row[1].cpu_seconds is None else (took(row[1].cpu_seconds), "soft")

        columns: list[Column[Numbered]] = [
            Column("#", lambda row: (str(row[0]), "soft"), right=True, order=lambda row: row[0]),
            Column("Result", lambda row: marks.STATUSES[row[1].status].span),
            Column(
                "Started", lambda row: session.times.when(row[1].started_at, seconds=True), order=lambda row: row[0]
            ),
            Column(
                "Took", lambda row: rows.duration(session, row[1]), right=True, order=lambda row: row[1].duration or 0
            ),
            Column("CPU", cpu, right=True, order=lambda row: row[1].cpu_seconds or 0),
            Column(
                "Memory",
                lambda row: (rows.memory(row[1].peak_memory), "soft"),
                right=True,
                order=lambda row: row[1].peak_memory or 0,
            ),
            Column("Server", lambda row: (row[1].host, "soft"), 8),
            Column("Exit", lambda row: "" if row[1].exit_code is None else str(row[1].exit_code), right=True),
            Column("Error", lambda row: summary(row[1]), 5),
        ]
        self.story = TextPane("story")
        self.home = self.attempts = Table("attempts", columns, lambda row: row[0])
        self.error = TextPane("error", focusable=True)
        self.output = RunLog(session, "run-output")
        self._row = subject.chosen_row()
        self._story: Reader[tuple[Row, str]] = self.reader()

    @property
    def crumb(self) -> str:
        return f"{self._row.task} {rows.slot_of(self.session, self._row)}"

    def compose(self) -> ComposeResult:
        yield self.story
        yield self.attempts
        yield self.error
        yield self.output

    def update(self) -> None:
        session, view, known = self.session, self.session.view, self._row
        task = view.by_id.get(known.task_id)

        def query(operator: Operator) -> tuple[Row, str]:
            if (now := operator.store.get(Row, known.id)) is None:
                return known, _GONE
            return now, about_row(operator, view, task, now).explanation if task else now.reason_text

        row, explanation = self._story.read(None, query) or (known, "")
        self._row = row
        self.story.entitle(row.task, line(f"{rows.slot_of(session, row)} ", marks.of_row(row).span))
        facts = {
            "Story": explanation or " ",
            "Slots": f"{row.count:,}, through {session.times.full(row.through, task)}" if row.count > 1 else "",
            "Params": "  ".join(f"{name}={as_text(value)}" for name, value in masked_params(row.params).items()),
        }
        self.story.show(
            [*(fact(*each) for each in facts.items() if each[1]), fact("Run", row.id, (f"  {row.trigger}", "soft"))]
        )
        key, effect = ("X", "cancels") if row.status is Status.UPCOMING else ("R", "runs")
        self.attempts.empty = [line(("Nothing has started. ", "soft"), (key, "warn"), (f" {effect} it.", "soft"))]
        self.attempts.show(list(enumerate(row.attempts, 1))[::-1])
        self.attempts.entitle("Attempts")
        self.moved()

    def moved(self) -> None:
        number, attempt = self.attempts.row or (0, None)
        error = output_text(attempt.error.strip(), colour=False).expandtabs() if attempt else ""
        *earlier, last = error.split("\n")
        self.error.display = bool(error)
        self.error.entitle(("Error", "bad"))
        self.error.show([*(line((text, "soft")) for text in earlier), line((last, "bad"))], from_end=True)
        self.output.entitle("Output", f"attempt {number}" if number else "")
        self.output.show(self._row, number)

    def check_open(self) -> None:
        self.frame.check_output()

    async def action_open(self) -> None:
        await self.frame.action_output()

    def subject(self) -> Subject:
        return replace(self.session.about(self._row), attempt=self.attempts.row[0] if self.attempts.row else None)
