"""`logs`: what a run wrote."""

import sys
from collections.abc import Iterator

import click

from schedtui.cli.arguments import act_on, complete_task
from schedtui.cli.declaring import command, limit_option, range_options, tag_option
from schedtui.cli.documents import print_json
from schedtui.cli.invocation import Invocation
from schedtui.cli.states import Listing, all_option
from schedtui.cli.terminal import RESET, Styled, has_colour, hint, on_terminal
from schedtui.cli.wording import moment, remark, took
from schedtui.presentation.results import MatchInfo, OutputInfo
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.following import await_start, follow_output
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.ledger import rows
from schedtui_engine.operations.queries.lookup import (
    attempt_of,
    ledger_selection,
    means_a_run,
    one_run,
    run_meant,
    zone_for,
)
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.operations.queries.search import Match, search
from schedtui_engine.state.output import read_output
from schedtui_engine.text.sanitising import output_text


@command(
    "logs",
    ("logs backup --follow", "Watch a task while it runs"),
    ("logs RUN_ID --attempt 1", "The first attempt of a run that was retried"),
    ("logs --grep ORD-1042 --since monday", "Which run printed this?"),
)
@click.argument("target", metavar="RUN_ID|TASK", required=False, shell_complete=complete_task)
@click.option("--follow", "-f", is_flag=True, help="Keep printing until the run ends.")
@click.option("--attempt", type=click.IntRange(1), metavar="N", help="Show this attempt instead of the last one.")
@click.option("--grep", "text", metavar="TEXT", help="List the lines that have this text in any case, newest first.")
@tag_option
@range_options("slots")
@limit_option
@all_option
def logs(
    invocation: Invocation,
    target: str | None,
    follow: bool,
    attempt: int | None,
    text: str | None,
    tag: str | None,
    since: str | None,
    until: str | None,
    limit: int,
    everywhere: bool,
) -> int:
    """Show what a run printed, or search what all have.

    Give a run's id from `schedtui ledger`, or a task's name for its latest run. With --grep, give a task or none. It
    then exits with 1 if no line matches.
    """
    if text is None:
        if target is None or everywhere or (tag, since, until) != (None, None, None):
            raise click.UsageError("give a RUN_ID, a TASK or --grep. Only --grep takes a range, --tag and --all.")
        _show_run(invocation, target, follow, attempt)
        return 0
    if follow or attempt or (everywhere and (target, tag) != (None, None)):
        raise click.UsageError("--grep takes no --follow or --attempt, and with --all no TASK or --tag.")
    task = None if target and means_a_run(target) else target

    def find(operator: Operator, view: Overview) -> Iterator[Match]:
        selection = ledger_selection(view, task, tag, (), since, until)
        chosen = [one_run(operator, target)] if target and not task else rows(operator, selection)
        return search(operator.store, chosen, text)

    def cells(match: Match, view: Overview) -> list[Styled]:
        row = match.row
        run = f"{row.id} --attempt {match.attempt}" if match.attempt < len(row.attempts) else row.id
        return [moment(row.slot, zone_for(view, task)), (row.task, "bold"), (run, "dim"), match.line]

    nothing = "No stored output has that text."
    listing = Listing(
        find, lambda match: -match.row.slot, MatchInfo.of_match, cells, nothing, reads_tasks=tag is not None
    )
    return int(not listing.show(invocation, limit, everywhere, task))


def _show_run(invocation: Invocation, target: str, follow: bool, attempt: int | None) -> None:
    operator, row = act_on(invocation, target, lambda op, text: (op, run_meant(op, text)), writes=False)
    if follow and row.status is Status.WAITING:
        row = await_start(operator, row)
    attempt = attempt_of(row, attempt)
    printer = _Printer(keeps=invocation.json)
    if follow:
        row = follow_output(operator, row, attempt, printer.write)
    else:
        printer.write(row, read_output(operator.store, row.id, attempt).text)
    if invocation.json:
        print_json(OutputInfo.of_attempt(row, attempt, printer.unshown))
        return
    printer.write(row, "\n" if printer.unshown else "")
    error = row.attempts[attempt - 1].error
    if not printer.wrote:
        hint("No output is stored for this run." + (" It ended with:" if error else ""))
        for line in error.splitlines():
            hint(line)
    if on_terminal():
        task = operator.store.get(Task, row.task_id)
        zone = task.timing.zone if task else "UTC"
        facts = filter(None, (row.status, took(row, operator.clock.now()), remark(row, zone)))
        hint(f"── {row.task}, {moment(row.slot, zone)}: {', '.join(facts)}")


class _Printer:
    """Prints whole lines only, so that no escape sequence gets past the cleaning in two halves."""

    def __init__(self, keeps: bool) -> None:
        self.unshown = ""
        self.wrote = False
        self._keeps = keeps

    def write(self, _: Row, text: str) -> None:
        self.wrote |= bool(text)
        self.unshown += text
        if not self._keeps and "\n" in text:
            lines, _newline, self.unshown = self.unshown.rpartition("\n")
            colour = has_colour()
            sys.stdout.write(output_text(lines, colour=colour) + (RESET if colour else "") + "\n")
            sys.stdout.flush()
