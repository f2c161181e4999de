"""`logs`: what a run wrote."""

import sys

import click

from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json, run_document
from schedtui.cli.invocation import Invocation
from schedtui.cli.naming import complete_task, desk_knowing, is_run_id
from schedtui.cli.terminal import has_colour, hint, on_terminal
from schedtui.cli.wording import moment, remark, took
from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.model.ledger import Entry, Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.following import await_start, follow_output
from schedtui_engine.operations.operator import Desk
from schedtui_engine.operations.queries.ledger import latest_run
from schedtui_engine.operations.queries.lookup import one_run, tasks_called
from schedtui_engine.state.output import read_output
from schedtui_engine.text.sanitising import output_text


@command(
    "logs", ("logs backup --follow", "Watch the run that is under way"), ("logs RUN_ID --attempt 1", "A first try")
)
@click.argument("target", metavar="RUN_ID|TASK", shell_complete=complete_task)
@click.option("--follow", "-f", is_flag=True, help="Go on printing until the run ends.")
@click.option("--attempt", type=click.IntRange(1), metavar="N", help="An earlier attempt than the last.")
def logs(invocation: Invocation, target: str, follow: bool, attempt: int | None) -> None:
    """Show a run's output; for a task, that of its latest run."""
    desk, entry = _find(invocation, target)
    if follow and entry.status is Status.WAITING:
        entry = await_start(desk, entry)
    if not entry.attempts:
        raise Refused(f"{entry.id} has no output: it is {entry.status}, and has not run")
    attempt = attempt or len(entry.attempts)
    if attempt > len(entry.attempts):
        raise BadInput(f"the last attempt of {entry.id} is number {len(entry.attempts)}")
    printer = _Printer(keeps=invocation.json)
    if follow:
        entry = follow_output(desk, entry, attempt, printer.write)
    else:
        printer.write(entry, read_output(desk.store, entry.id, attempt).text)
    if invocation.json:
        print_json(run_document(entry) | {"attempt": attempt, "output": printer.unshown})
        return
    printer.write(entry, "\n" if printer.unshown else "")
    error = entry.attempts[attempt - 1].error
    if not printer.wrote:
        hint("No output is stored for this run." + " It ended with:" * bool(error))
        for line in error.splitlines():
            hint(line)
    if on_terminal():
        facts = filter(None, (entry.status, took(entry, desk.clock.now()), remark(entry)))
        task = desk.store.get(Task, entry.task_id)
        hint(f"── {entry.task}, {moment(entry.slot, task.timing.zone if task else 'UTC')}: {', '.join(facts)}")


def _find(invocation: Invocation, target: str) -> tuple[Desk, Entry]:
    if is_run_id(target):
        desk = invocation.reader()
        return desk, one_run(desk, target)
    desk, view = desk_knowing(invocation, target)
    tasks = tasks_called(view, target)
    if entry := latest_run(desk, (task.id for task in tasks)):
        return desk, entry
    raise Refused(f"{tasks[0].name} has not run yet")


class _Printer:
    """Whole lines only, so that no escape sequence gets through in two halves."""

    def __init__(self, keeps: bool) -> None:
        self.unshown = ""
        self.wrote = False
        self._keeps = keeps

    def write(self, _: Entry, text: str) -> None:
        self.wrote |= bool(text)
        self.unshown += text
        if not self._keeps and "\n" in text:
            lines, _newline, self.unshown = self.unshown.rpartition("\n")
            colour = has_colour()
            sys.stdout.write(output_text(lines, colour=colour) + "\x1b[0m" * colour + "\n")
            sys.stdout.flush()
