"""Output on the whole screen: one run's, or that of all the runs under way."""

import os
import re
from pathlib import Path

from msgspec.structs import replace
from textual import work
from textual.app import ComposeResult

from schedtui.console.dialogs.confirm import Confirmation, FormField, Outcome
from schedtui.console.filters import Filter
from schedtui.console.formatting import rows
from schedtui.console.formatting.text import Part, line, message
from schedtui.console.reader import Reader
from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.log import MOST_MERGED, LogPane, MergedLog, RunLog
from schedtui.presentation import marks
from schedtui_engine.base.errors import BadInput, Refused, SchedtuiError
from schedtui_engine.model.ledger import Row
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import ledger
from schedtui_engine.state.output import read_output
from schedtui_engine.text.counting import counted
from schedtui_engine.text.sanitising import output_text
from schedtui_engine.timing.moments import iso


class LogPage(View):
    FILTER_HINT = "text to find"
    FILTERS_PROBLEMS = False

    def __init__(self, session: Session, log: LogPane) -> None:
        super().__init__(session)
        self.home = self.log_pane = log

    def compose(self) -> ComposeResult:
        yield self.log_pane

    def check_open(self) -> None:
        raise Refused("There is nothing to open here.")

    def parse(self, typed: str) -> Filter:
        return Filter(typed=typed)

    def refilter(self, new: Filter) -> None:
        self.filter, self.log_pane.search = new, new.typed.casefold()
        self.log_pane.seek(1, afresh=True)

    def check_match(self, step: int) -> None:
        if not self.log_pane.search:
            raise Refused("Search with / first.")

    def action_match(self, step: int) -> None:
        self.log_pane.seek(step)

    def action_follow(self) -> None:
        self.log_pane.following = not self.log_pane.following
        self._redraw()

    def action_wrap(self) -> None:
        self.log_pane.wraps = not self.log_pane.wraps
        self._redraw()

    def action_raw(self) -> None:
        self.log_pane.raw = not self.log_pane.raw
        self._redraw()

    def notes(self, *, live: bool) -> list[Part]:
        log = self.log_pane
        return [
            counted(len(log.transcript.lines) + log.transcript.dropped, "line"),
            ("following" if log.following else "f follows") if live else "",
            "wrapped" if log.wraps else "",
            "raw" if log.raw else "v shows the JSON" if log.has_json else "",
        ]

    def _redraw(self) -> None:
        self.log_pane.redraw()
        self.update()


class AllOutputPage(LogPage):
    TITLE = "All output"
    HINTS = "esc / n f z v"
    LABELS = {"/": "search"}

    def __init__(self, session: Session) -> None:
        super().__init__(session, MergedLog(session, "output"))

    def update(self) -> None:
        running, log = len(self.session.view.running), self.log_pane
        log.empty = message(
            "No running task has written anything" if running else "Nothing is running",
            "Lines appear as they are written.",
        )
        runs = counted(running, "run") if running <= MOST_MERGED else f"the newest {MOST_MERGED} of {running:,} runs"
        log.entitle("All output", runs, *self.notes(live=True))
        if not log.transcript.lines:
            log.redraw()


class OutputPage(LogPage):
    """For a task, it shows the latest run, and moves on to one that an operator has asked for once that starts."""

    TITLE = "Output"
    HINTS = "esc / n f z v s c [ ] X"
    LABELS = {"/": "search"}

    def __init__(self, session: Session, subject: Subject) -> None:
        self.output = RunLog(session, "output", numbered=True)
        super().__init__(session, self.output)
        self._chosen = (subject.row, subject.attempt) if subject.is_run else None
        self._task_id = subject.chosen_row().task_id if subject.is_run else subject.chosen_task().id
        self._latest: Reader[list[Row | None]] = self.reader()
        self._latest_shown: list[Row | None] | None = None
        self._fresh: Reader[Row | None] = self.reader()
        if subject.found:
            self.output.search, self.output.wanted_line = subject.found.casefold(), subject.line_number

    def update(self) -> None:
        output, session = self.output, self.session
        if not self._chosen:
            self._show_latest()
        if output.row:
            # A retry or a cancel changes the row after its output is whole.
            id = output.row.id
            fresh = self._fresh.read(id, lambda operator: operator.store.get(Row, id))
            output.row = fresh if fresh and not output.live and len(fresh.attempts) >= output.attempt else output.row
            output.show(output.row, output.attempt)
        elif self._chosen:
            output.show(*self._chosen)
        if not (row := output.row):
            output.entitle("Output")
            return
        mark = marks.STATUSES[row.attempts[output.attempt - 1].status] if output.attempt else marks.of_row(row)
        attempt = f"attempt {output.attempt}" if len(row.attempts) > 1 else ""
        output.entitle(
            line(f"{row.task} ", mark.span), rows.slot_of(session, row), attempt, *self.notes(live=output.live)
        )

    def subject(self) -> Subject:
        if self.output.row:
            return replace(self.session.about(self.output.row), attempt=self.output.attempt)
        return Subject(task=self.session.view.by_id.get(self._task_id))

    def check_save(self) -> None:
        self._run()

    def check_step(self, by: int) -> None:
        self._run()

    async def action_save(self) -> None:
        await self.frame.confirm(_saving(self._run(), self.output.attempt))

    def action_step(self, by: int) -> None:
        self._chosen = (row := self._run()), self.output.attempt
        if 1 <= self.output.attempt + by <= len(row.attempts):
            self.output.show(row, self.output.attempt + by)
            self.update()
        else:
            self._step_to_run(row, later=by > 0)

    @work(exclusive=True)
    async def _step_to_run(self, row: Row, *, later: bool) -> None:
        try:
            found = await self.session.ask(lambda operator: ledger.run_beside(operator, row, later=later))
        except SchedtuiError as error:
            self.session.fail(error)
            return
        if found is None:
            self.session.say((f"There is no {'later' if later else 'earlier'} run.", "warn"))
        else:
            self.output.show(found, 1 if later else None)
            self.update()

    def _show_latest(self) -> None:
        task_id, output = self._task_id, self.output
        asked = tuple((row.id, row.status) for row in self.session.view.unsettled(task_id) if row.request)
        version = asked if output.row else None  # Scheduled runs do not take the place of one that is being read.
        latest = self._latest.read(None, lambda operator: [ledger.latest_run(operator, [task_id])], version)
        if latest and latest is not self._latest_shown:
            self._latest_shown = latest
            output.empty = message("It has not run yet", "R runs it now.")
            output.show(latest[0])

    def _run(self) -> Row:
        if not self.output.row or not self.output.attempt:
            raise Refused("There is no run here.")
        return self.output.row


def _saving(row: Row, attempt: int) -> Confirmation:
    def save(operator: Operator, values: list[str]) -> Outcome:
        text = output_text(read_output(operator.store, row.id, attempt).text, colour=False)
        try:
            path = Path(values[0].strip()).expanduser().absolute()
            with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(text)
        except (OSError, ValueError, RuntimeError) as error:
            raise BadInput(f"{values[0]} was not written: {getattr(error, 'strerror', error)}") from None
        return Outcome(f"Saved to {path}")

    name = re.sub(r"\W+", "-", f"{row.task[:60]}-{iso(row.slot).replace(':', '')}").strip("-")
    return Confirmation(
        title=f"Save the output of {row.task}",
        body=[line("As plain text, in a new file that only you can read.")],
        verb="save",
        fields=[FormField("File", f"{name}.log")],
        commands=lambda _: [["logs", row.id]],
        do=save,
    )
