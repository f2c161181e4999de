"""`run-now`, `retry` and `backfill`: asking a runner for runs."""

import click

from schedtui.cli.arguments import complete_task, operator_knowing
from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json, report_done, run_document
from schedtui.cli.invocation import Invocation
from schedtui.cli.observers import LiveObserver, QuietObserver, conclude, observing
from schedtui.cli.table import TableColumn, print_table
from schedtui.cli.terminal import hint, say
from schedtui.cli.wording import moment
from schedtui_engine.base.errors import Refused
from schedtui_engine.model.ledger import DONE, Row
from schedtui_engine.model.reason import Cause
from schedtui_engine.operations.actions import backfill as backfilling
from schedtui_engine.operations.actions import requests
from schedtui_engine.operations.actions.dispatch import dispatch
from schedtui_engine.operations.actions.following import follow
from schedtui_engine.operations.actions.requests import Request
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.lookup import one_task
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import iso, parse_time

_no_wait_option = click.option("--no-wait", is_flag=True, help="Ask for it, and leave.")


@command("run-now", ("run-now backup", "Try a task, and watch its output"))
@click.argument("task", shell_complete=complete_task)
@_no_wait_option
def run_now(invocation: Invocation, task: str, no_wait: bool) -> int:
    """Make an extra run of a task, outside its timing.

    A runner carries it out, so it goes on and is recorded if you stop watching.
    """
    operator, view = operator_knowing(invocation, task, writes=True)
    return _see_to(invocation, operator, requests.run_now(operator, view, one_task(view, task)), no_wait, insists=True)


@command("retry", ("retry RUN_ID", "After mending what made it fail; `schedtui ledger` shows the ids"))
@click.argument("run_id")
@_no_wait_option
def retry(invocation: Invocation, run_id: str, no_wait: bool) -> int:
    """Try a run's slot once more, also if it was given up."""
    operator = invocation.writer()
    return _see_to(invocation, operator, requests.retry(operator, overview(operator), run_id), no_wait, insists=True)


@command(
    "backfill",
    ("backfill bill --from 2026-03-01 --to 2026-03-07 --dry-run", "Look first"),
    ("backfill bill --from 7d --to now", "Run what did not get done in the last week"),
)
@click.argument("task", shell_complete=complete_task)
@click.option("--from", "start", required=True, metavar="TIME", help="The first moment. A date alone is its midnight.")
@click.option("--to", "end", required=True, metavar="TIME", help="The last moment. A date alone is its midnight.")
@click.option("--dry-run", is_flag=True, help="List the slots, and run nothing.")
@click.option("--force", is_flag=True, help="Also where the history is pruned, so that a slot may run again.")
@_no_wait_option
def backfill(invocation: Invocation, task: str, start: str, end: str, dry_run: bool, force: bool, no_wait: bool) -> int:
    """Run a task's past slots in a range, oldest first.

    Both ends count. Slots that are done or under way are left alone.
    """
    operator, view = operator_knowing(invocation, task, writes=not dry_run)
    found = one_task(view, task)
    zone = found.timing.zone
    first, last = (parse_time(text, view.now, zone) for text in (start, end))
    if not dry_run:
        return _see_to(
            invocation, operator, backfilling.backfill(operator, view, found, first, last, force=force), no_wait
        )
    planned = backfilling.preview(operator, view, found, first, last, force=force)
    if invocation.json:
        slots = [iso(row.slot) for row in planned.to_run]
        print_json({"task": found.name, "slots": slots, "left_alone": planned.left_alone})
        return 0
    alone = f", and leave {planned.left_alone:,} alone as done or under way" if planned.left_alone else ""
    say((f"Would run {counted(len(planned.to_run), 'slot')} of {found.name}{alone}.", "bold"))
    rows = ([moment(row.slot, zone), str(len(row.attempts) + 1)] for row in planned.to_run)
    print_table([TableColumn("slot"), TableColumn("attempt", right=True)], rows)
    return 0


def _see_to(
    invocation: Invocation, operator: Operator, request: requests.Request, no_wait: bool, insists: bool = False
) -> int:
    """A run that its own filter turns away is no failure, unless it is the one run that was asked for."""
    if no_wait and request.rows:
        note = dispatch(operator, overview(operator), request).note
        document = {"runs": list(map(run_document, request.rows)), "note": note}
        report_done(invocation, document, f"Asked for {request_in_words(request)}: {note}.")
        return 0
    with observing(invocation, echo=True) as observer:
        ended = carry_out(operator, request, observer) if request.rows else []
    failed = any(row.status not in DONE and (insists or row.cause is not Cause.FILTER) for row in ended)
    return conclude(invocation, observer, failed=failed, remaining=0, if_idle="No slot in that range is left to run.")


def request_in_words(request: Request) -> str:
    return f"run {request.rows[0].id}" if len(request.rows) == 1 else counted(len(request.rows), "run")


def carry_out(operator: Operator, request: Request, observer: QuietObserver) -> list[Row]:
    view = overview(operator)
    taken = dispatch(operator, view, request)
    asked = request_in_words(request)
    if not taken.expected:
        raise Refused(f"asked for {asked}, but {taken.note}. `schedtui cancel` withdraws the request.")
    if isinstance(observer, LiveObserver):
        hint(f"Asked for {asked}: {taken.note}.")
        observer.expect(request.rows, view.by_id)
    try:
        return follow(operator, request, taken, observer)
    except KeyboardInterrupt:
        observer.notice("No longer watching. The work goes on; `schedtui cancel` stops it.")
        raise
