"""`run-now`, `retry` and `backfill`: asking a runner for runs."""

from typing import Any

import click

from schedtui.cli.arguments import act_on, complete_task, operator_knowing, require_one_of
from schedtui.cli.declaring import command, range_options
from schedtui.cli.documents import print_json, report_done
from schedtui.cli.invocation import Invocation
from schedtui.cli.observers import LiveObserver, QuietObserver, conclude, observing
from schedtui.cli.table import print_table
from schedtui.cli.terminal import TableColumn, hint, say
from schedtui.cli.wording import moment
from schedtui.presentation.forecasts import backfill_in_words
from schedtui.presentation.results import RowInfo
from schedtui_engine.base.errors import Refused
from schedtui_engine.model.ledger import DONE, Row
from schedtui_engine.model.reason import Cause
from schedtui_engine.operations.actions import backfill as backfilling
from schedtui_engine.operations.actions import later, requests
from schedtui_engine.operations.actions.dispatch import dispatch
from schedtui_engine.operations.actions.following import follow
from schedtui_engine.operations.actions.requests import Request
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.lookup import (
    one_task,
    overview_of_rows,
    tasks_with_tag,
)
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import iso, parse_time

_no_wait_option = click.option("--no-wait", is_flag=True, help="Return at once, instead of watching the run.")


def _refuse_stray_words(_context: click.Context, _argument: click.Parameter, words: tuple[str, ...]) -> None:
    if words:  # Their values are not repeated, since one may be a secret.
        name = words[0].partition("=")[0][:60] if "=" in words[0] else "NAME"
        raise click.UsageError(f"run-now takes one TASK. To give a param a value, write --set {name}=VALUE.")


@command(
    "run-now",
    ("run-now backup", "Try a task, and watch its output"),
    ("run-now resync --set customer=42 --set full=true", "Pass values for the task's params()"),
    ("run-now end-trial --at 'in 14d' --key trial-7 --set customer=7", "Run it once, later"),
)
@click.argument("task", shell_complete=complete_task)
@click.argument("stray", nargs=-1, metavar="", expose_value=False, callback=_refuse_stray_words)
@click.option(
    "--set", "pairs", multiple=True, metavar="NAME=VALUE", help="Give a param a value. Repeat it for several."
)
@click.option("--at", metavar="TIME", help="Run it once at this time instead, in the task's zone.")
@click.option("--key", metavar="KEY", help="With --at, a name by which the run can be moved or cancelled.")
@_no_wait_option
def run_now(
    invocation: Invocation, task: str, pairs: tuple[str, ...], at: str | None, key: str | None, no_wait: bool
) -> int:
    """Run a task once, in addition to its schedule.

    Without --at, it runs now, even if the task is paused. The scheduler does the work, so Ctrl-C only stops you
    watching it.
    """
    if key is not None and at is None:
        raise click.UsageError("--key names a run for later, so it needs --at.")
    params = _params(pairs)
    operator, view = operator_knowing(invocation, task, writes=True)
    found = one_task(view, task)
    if at is None:
        return _hand_over(invocation, operator, requests.run_now(operator, view, found, params), no_wait, must_run=True)
    when = parse_time(at, view.now, found.timing.zone, ahead=True)
    row = later.run_at(operator, view, found, when, key, params)
    words = f"Run {row.id} of {found.name} is {row.status}, for {moment(row.slot, found.timing.zone)}."
    report_done(invocation, {"runs": [RowInfo.of(row)]}, words)
    return 0


@command(
    "retry",
    ("retry backup", "After you have fixed what made it fail"),
    ("retry RUN_ID", "Only one run; `schedtui ledger` shows the ids"),
)
@click.argument("target", metavar="RUN_ID|TASK", required=False, shell_complete=complete_task)
@click.option("--tag", metavar="TAG", help="Do so for every task with this tag.")
@click.option("--force", is_flag=True, help="Do not wait for what the task needs.")
@_no_wait_option
def retry(invocation: Invocation, target: str | None, tag: str | None, force: bool, no_wait: bool) -> int:
    """Try a failed run again, even if it is out of attempts.

    It keeps its slot and its params. For a task, this retries its latest failure and every other failure that is owed
    or was given up, oldest first. It also runs the slots that are held since the task's time away.
    """
    require_one_of(target, tag)
    if target is None:
        view = overview(operator := invocation.writer())
        tasks = [task for task in tasks_with_tag(view, tag or "") if task.id not in view.retired and not task.error]
        request = requests.retry_failures(operator, view, tasks, force=force)
    else:
        operator, request = act_on(
            invocation, target, lambda op, text: (op, requests.retry_target(op, text, force=force))
        )
    return _hand_over(invocation, operator, request, no_wait, must_run=True)


@command(
    "backfill",
    ("backfill bill --since 2026-03-01 --until 2026-03-07 --dry-run", "See what would run for these seven days"),
    ("backfill bill --since 7d --until now", "Run what did not get done in the last week"),
    ("backfill load --since 200d --until now --redo --downstream --parallel 4", "Restate a pipeline after a bug"),
)
@click.argument("task", shell_complete=complete_task)
@range_options("slots", required=("since", "until"))
@click.option("--redo", is_flag=True, help="Also run the slots that have succeeded.")
@click.option("--parallel", type=int, default=1, metavar="N", help="Run up to N slots at once, on any servers.")
@click.option("--downstream", is_flag=True, help="Also run the tasks that need this one, each after its inputs.")
@click.option("--dry-run", is_flag=True, help="List the slots, and run nothing.")
@click.option("--force", is_flag=True, help="Include slots whose history is pruned. They may have run already.")
@_no_wait_option
def backfill(
    invocation: Invocation, task: str, since: str, until: str, dry_run: bool, no_wait: bool, **chosen: Any
) -> int:
    """Run a task for each time it was due in a past range.

    The slots run oldest first, and give way to those that are on time. Those that are waiting or running are left
    alone, and so are those that have succeeded, unless you give --redo. Times are in the task's zone.
    """
    operator, view = operator_knowing(invocation, task, writes=not dry_run)
    found, options = one_task(view, task), backfilling.Options(**chosen)
    zone = found.timing.zone
    first, last = parse_time(since, view.now, zone), parse_time(until, view.now, zone, end=True)
    if not dry_run:
        request = backfilling.backfill(operator, view, found, first, last, options)
        return _hand_over(invocation, operator, request, no_wait)
    planned = backfilling.preview(operator, view, found, first, last, options)
    waits = {each.row.id: each.reason for each in planned.blocked}
    if invocation.json:
        runs = [
            {"task": row.task, "slot": iso(row.slot), "redo": row.is_extra, "waits": row.id in waits}
            for row in planned.to_run
        ]
        slots = [iso(row.slot) for row in planned.to_run if row.task_id == found.id]
        print_json({"task": found.name, "slots": slots, "left_alone": planned.left_alone, "runs": runs})
        return 0
    headline, *notes = backfill_in_words(planned, found)
    say((headline, "bold"))
    for note in notes:
        say((note, "warn"))
    rows = (
        [
            moment(row.slot, zone),
            row.task,
            str(len(row.attempts) + 1),
            waits[row.id].words(lambda at: moment(at, zone)) if row.id in waits else "redo" if row.is_extra else "",
        ]
        for row in planned.to_run
    )
    print_table(
        [TableColumn("slot"), TableColumn("task"), TableColumn("attempt", right=True), TableColumn("note")], rows
    )
    return 0


def _params(pairs: tuple[str, ...]) -> dict[str, str]:
    params: dict[str, str] = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not equals:
            raise click.UsageError("--set takes NAME=VALUE, such as --set customer=42.")
        if name in params:
            raise click.UsageError(f"--set gives {name[:60]!r} twice.")
        params[name] = value
    return params


def _hand_over(
    invocation: Invocation, operator: Operator, request: requests.Request, no_wait: bool, must_run: bool = False
) -> int:
    """Returns the exit code. A run that its own filter skips counts as a failure only with `must_run`."""
    if no_wait and request.rows:
        note = dispatch(operator, overview_of_rows(operator, request.rows), request).note
        document = {"runs": list(map(RowInfo.of, request.rows)), "note": note}
        report_done(invocation, document, f"Asked for {request_in_words(request)}: {note}.")
        return 0
    with observing(invocation, echo=True) as observer:
        ended = carry_out(operator, request, observer) if request.rows else []
    failed = any(row.status not in DONE and (must_run or row.cause is not Cause.FILTER) for row in ended)
    return conclude(invocation, observer, failed=failed, remaining=0, if_idle="No slot in that range is left to run.")


def request_in_words(request: Request) -> str:
    if request.rows[0].backfill and request.rows[1:] and not request.rows[0].retried:
        return f"{counted(len(request.rows), 'run')} as backfill {request.id}"
    return f"run {request.rows[0].id}" if len(request.rows) == 1 else counted(len(request.rows), "run")


def carry_out(operator: Operator, request: Request, observer: QuietObserver) -> list[Row]:
    """Finds a runner for the request, and tells `observer` of each run until all have ended."""
    view = overview_of_rows(operator, request.rows)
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
        cancel = f"cancel {request.id}" if request.rows[0].backfill and not request.rows[0].retried else "cancel"
        observer.notice(f"Stopped watching, but the run continues. `schedtui {cancel}` stops it.")
        raise
