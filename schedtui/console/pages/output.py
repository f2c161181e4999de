"""A run's output, full screen."""

import os
import re
from pathlib import Path

from textual.app import ComposeResult

from schedtui.console.dialogs.question import Answer, Question, QuestionDialog
from schedtui.console.drawing import marks, runs
from schedtui.console.filters import Filter
from schedtui.console.session import Session, Subject
from schedtui.console.widgets.log import Log
from schedtui.console.widgets.view import View
from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.ledger import Row
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import ledger
from schedtui_engine.state.output import read_output
from schedtui_engine.text.counting import counted
from schedtui_engine.text.sanitising import output_text
from schedtui_engine.timing.moments import iso


class OutputPage(View):
    TITLE = "Output"
    KEYS = ("back", "filter", "next_match", "follow", "wrap", "save", "earlier", "later", "cancel")
    FILTER_HINT = "text to find"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.pane = self.output = Log(session, "output", numbered=True)
        self._task_id = ""
        self._wants_latest = False

    def compose(self) -> ComposeResult:
        yield self.output

    def enter(self, subject: Subject) -> None:
        """For a task it shows the latest run."""
        row = subject.row if subject.is_run else None
        self._task_id = row.task_id if row else subject.task.id if subject.task else ""
        self._wants_latest = row is None
        self._asked.clear()
        self.filter, self.output.search, self.output.empty = Filter(), "", []
        self.output.watch_run(None)
        self.output.watch_run(row, subject.attempt)

    def update(self) -> None:
        output, session = self.output, self.session
        if self._wants_latest:
            task_id = self._task_id
            self.need("latest", task_id, lambda operator: ledger.latest_run(operator, [task_id]), self._found_latest)
        output.watch_run(output.row, output.attempt)
        if not (row := output.row):
            output.entitle(("Output", ""))
            return
        self.need("row", row.id, lambda operator: operator.store.get(Row, row.id), self._found_again)
        notes = [runs.slot_of(session, row)]
        notes += [f"attempt {output.attempt}"] * (len(row.attempts) > 1)
        notes += [counted(len(output.transcript.lines) + output.transcript.dropped, "line")]
        notes += ["following" if output.following else "f follows"] * output.live + ["wrapped"] * output.wraps
        mark = marks.STATUSES[row.attempts[output.attempt - 1].status] if output.attempt else marks.of_row(row)
        output.entitle((f"{row.task} ", ""), mark.span, (" · " + " · ".join(notes), "not bold soft"))

    def subject(self) -> Subject:
        row = self.output.row
        return self.session.about(row) if row else Subject(task=self.session.view.by_id.get(self._task_id))

    def parse(self, typed: str) -> Filter:
        return Filter(typed=typed)

    def refilter(self, new: Filter) -> None:
        self.filter, self.output.search = new, new.typed.casefold()
        self.output.seek(1, afresh=True)
        self.update()

    def act(self, action: str) -> str | None:
        output = self.output
        if action in ("next_match", "previous_match"):
            if not output.seek(1 if action == "next_match" else -1):
                return "No line has that text." if output.search else "Search with / first."
        elif action == "follow":
            output.following = not output.following
        elif action == "wrap":
            output.wraps = not output.wraps
        elif not output.row or not output.attempt:
            return "There is no run here."
        elif action == "save":
            self.app.push_screen(QuestionDialog(self.session, _saving(output.row, output.attempt)))
        else:
            self._step(output.row, -1 if action == "earlier" else 1)
        output.redraw()
        self.update()
        return None

    def _found_again(self, row: Row | None) -> None:
        """A retry or a cancel changes the row after its output is whole."""
        if row and self.output.row and row.id == self.output.row.id:
            self.output.row = row
            self.update()

    def _found_latest(self, row: Row | None) -> None:
        if self._wants_latest and (row is None or row.task_id == self._task_id):
            self._wants_latest = row is None
            self.output.empty = [[("It has not run yet", "bold")], [("R runs it now.", "soft")]]
            self.output.watch_run(row)
            self.update()

    def _step(self, row: Row, by: int) -> None:
        if 1 <= self.output.attempt + by <= len(row.attempts):
            self.output.watch_run(row, self.output.attempt + by)
            return

        def arrived(found: Row | None) -> None:
            if found is None:
                self.session.say([(f"There is no {'later' if by > 0 else 'earlier'} run.", "warn")])
            elif found.task_id == self._task_id:
                self.output.watch_run(found, 1 if by > 0 else None)
                self.update()

        self.session.read((self, "step"), lambda operator: ledger.run_beside(operator, row, later=by > 0), arrived)


def _saving(row: Row, attempt: int) -> Question:
    def save(operator: Operator, values: list[str]) -> Answer:
        text = output_text(read_output(operator.store, row.id, attempt).text, colour=False)
        try:
            path = Path(values[0].strip()).expanduser().absolute()
            with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(text)
        except (OSError, ValueError, RuntimeError) as error:
            raise BadInput(f"{values[0]} was not written: {getattr(error, 'strerror', error)}") from None
        return Answer(f"Saved to {path}")

    name = re.sub(r"\W+", "-", f"{row.task[:60]}-{iso(row.slot).replace(':', '')}").strip("-")
    return Question(
        title=f"Save the output of {row.task}",
        body=[[("As plain text, in a new file that only you can read.", "")]],
        verb="save",
        fields=(("File", f"{name}.log", ""),),
        command=lambda _: ["logs", row.id],
        do=save,
    )
