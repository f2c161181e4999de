"""`cancel` and `resolve`."""

from functools import partial

import click

from schedtui.cli.arguments import act_on, complete_task, operator_knowing, require_one_of
from schedtui.cli.declaring import command
from schedtui.cli.documents import report_done
from schedtui.cli.invocation import Invocation
from schedtui.presentation.results import RowInfo
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.operations.actions import later, settling
from schedtui_engine.operations.queries.lookup import (
    one_task,
    tasks_with_tag,
)
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.text.counting import counted


@command(
    "cancel",
    ("cancel RUN_ID", "Stop one run"),
    ("cancel reports", "Drop a task's whole backlog"),
    ("cancel end-trial --key trial-7", "Withdraw a run for later"),
)
@click.argument("target", metavar="RUN_ID|BACKFILL_ID|TASK", required=False, shell_complete=complete_task)
@click.option("--tag", metavar="TAG", help="Drop the slots that tasks with this tag have held since their time away.")
@click.option("--key", metavar="KEY", help="Cancel only the task's run for later that has this key.")
def cancel(invocation: Invocation, target: str | None, tag: str | None, key: str | None) -> None:
    """Stop a run or a whole backfill, or drop a slot that is still owed.

    For a task, this drops every slot that is owed or was given up. A run in progress or an upcoming one is
    stopped only by its id or key.
    """
    require_one_of(target, tag)
    if key is not None:
        if target is None:
            raise click.UsageError("--key needs a TASK.")
        operator, view = operator_knowing(invocation, target, writes=True)
        _report(invocation, later.cancel(operator, one_task(view, target), key))
    elif target is None:
        operator = invocation.writer()
        tasks = tasks_with_tag(overview(operator), tag or "")
        _report(invocation, settling.settle_task(operator, tasks, Status.CANCELLED, only_away=True))
    else:
        _report(invocation, act_on(invocation, target, settling.cancel_target))


@command(
    "resolve", ('resolve RUN_ID --reason "sent the invoices by hand"', "Record it as done, so that it is not run again")
)
@click.argument("target", metavar="RUN_ID|TASK", shell_complete=complete_task)
@click.option("--reason", default="", metavar="TEXT", help="A note for the ledger and the audit trail.")
def resolve(invocation: Invocation, target: str, reason: str) -> None:
    """Mark a failed or missed slot as dealt with.

    Use it when you have done the work some other way. For a task, this marks its latest failure and every slot that is
    owed or was given up.
    """
    _report(invocation, act_on(invocation, target, partial(settling.resolve_target, reason=reason)))


def _report(invocation: Invocation, rows: list[Row]) -> None:
    first, tasks = rows[-1], len({row.task_id for row in rows})
    subject = counted(tasks, "task") if any(row.task != first.task for row in rows) else first.task
    words = f"{first.status.capitalize()} {counted(sum(row.count for row in rows), 'slot')} of {subject}."
    if first.status is Status.RUNNING:
        words = f"Asked the runner on {first.attempts[-1].host} to stop {first.task}."
    report_done(invocation, {"runs": list(map(RowInfo.of, rows))}, words)
