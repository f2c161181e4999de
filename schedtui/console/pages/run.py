"""One ledger row: its story, each attempt, and that attempt's error and output."""

from msgspec.structs import replace
from textual.app import ComposeResult

from schedtui.console.drawing import marks, runs
from schedtui.console.drawing.charts import rough, took
from schedtui.console.drawing.line import Line, fact
from schedtui.console.session import Session, Subject
from schedtui.console.widgets.log import Log
from schedtui.console.widgets.pane import Prose
from schedtui.console.widgets.table import Column, Table
from schedtui.console.widgets.view import View
from schedtui_engine.model.ledger import Attempt, Row
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.why import about_row
from schedtui_engine.text.sanitising import output_text

Numbered = tuple[int, Attempt]


class RunPage(View):
    TITLE = "Run"
    KEYS = ("back", "output", "run", "resolve", "cancel", "why", "next_pane", "backfill")
    FILTER_HINT = None

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        columns: list[Column[Numbered]] = [
            Column("#", lambda row: [(str(row[0]), "soft")], 4, least=1, right=True),
            Column("Result", lambda row: [marks.STATUSES[row[1].status].span], 13, least=8),
            Column("Started", lambda row: [(session.times.when(row[1].started_at, seconds=True), "")], 24, least=8),
            Column("Took", self._took, 7, right=True),
            Column("Server", lambda row: [(row[1].host, "soft")], 24, least=6),
            Column(
                "Exit", lambda row: [("" if row[1].exit_code is None else str(row[1].exit_code), "")], 4, right=True
            ),
            Column("Error", lambda row: [(runs.last_words(row[1].error), "")]),
        ]
        self.story = Prose("story")
        self.pane = self.attempts = Table("attempts", columns, lambda row: row[0])
        self.error = Prose("error", focusable=True)
        self.output = Log(session, "run-output")
        self._row: Row
        self._explanation = ""

    @property
    def crumb(self) -> str:
        return runs.slot_of(self.session, self._row)

    def compose(self) -> ComposeResult:
        yield self.story
        yield self.attempts
        yield self.error
        yield self.output

    def enter(self, subject: Subject) -> None:
        assert subject.row
        self._row, self._explanation, self.pane = subject.row, "", self.attempts
        self._asked.clear()
        self.attempts.show([])

    def update(self) -> None:
        session, view, row = self.session, self.session.view, self._row
        task = view.by_id.get(row.task_id)

        def query(operator: Operator) -> tuple[Row, str]:
            now = operator.store.get(Row, row.id)
            if now is None:
                return row, "This row is gone: its slots have rows of their own now, or it was pruned."
            return now, about_row(operator, view, task, now).explanation if task else now.reason_text

        self.need("run", row.id, query, self._arrived)
        self.story.entitle((f"{row.task} ", ""), (f"{self.crumb} ", "not bold soft"), marks.of_row(row).span)
        slots = [fact("Slots", (f"{row.count:,}, through {session.times.full(row.through, task)}", ""))]
        self.story.show(
            [
                fact("Story", (self._explanation, "")),
                *slots * (row.count > 1),
                fact("Run", (row.id, ""), (f"  {row.source}", "soft")),
            ]
        )
        self.attempts.empty = [[("Nothing has started for this slot. ", "soft"), ("R", "warn"), (" runs it.", "soft")]]
        self.attempts.show(list(enumerate(row.attempts, 1))[::-1])
        self.attempts.entitle(("Attempts", ""))
        self.moved()

    def moved(self) -> None:
        number, attempt = self.attempts.row or (0, None)
        error = output_text(attempt.error.strip(), colour=False).expandtabs().split("\n") if attempt else []
        self.error.display = len(error) > 1 or len("".join(error)) > self.attempts.rest > 0
        self.error.entitle(("Error", "bad"))
        lines: list[Line] = [[(line, "soft")] for line in error[:-1]] + [[(line, "bad")] for line in error[-1:]]
        self.error.show(lines, from_end=True)
        self.output.entitle(("Output", ""), (f" · attempt {number}" * bool(number), "not bold soft"))
        self.output.watch_run(self._row, number)

    def subject(self) -> Subject:
        return replace(self.session.about(self._row), attempt=self.attempts.row[0] if self.attempts.row else None)

    def _arrived(self, found: tuple[Row, str]) -> None:
        if found[0].id == self._row.id:
            self._row, self._explanation = found
            self.update()

    def _took(self, row: Numbered) -> Line:
        attempt = row[1]
        if attempt.duration is None:
            return [(rough(self.session.view.now - attempt.started_at), "busy")]
        return [(took(attempt.duration), "")]
