"""`cancel`, `resolve` and `unlock`."""

import click

from schedtui.cli.arguments import complete_task, is_run_id, operator_knowing
from schedtui.cli.declaring import command
from schedtui.cli.documents import report_done, run_document
from schedtui.cli.invocation import Invocation
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.operations.actions import locks, settling
from schedtui_engine.operations.queries.lookup import tasks_called
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.text.counting import counted

_target_argument = click.argument("target", metavar="RUN_ID|TASK", shell_complete=complete_task)


@command("cancel", ("cancel RUN_ID", "Stop one run"), ("cancel reports", "Give up a task's whole backlog"))
@_target_argument
def cancel(invocation: Invocation, target: str) -> None:
    """Stop a run, or give up what is owed.

    For a task, it takes every slot that is owed or given up, and leaves a run that is under way alone.
    """
    if is_run_id(target):
        _report(invocation, [settling.cancel(invocation.writer(), target)])
    else:
        _settle_task(invocation, target, Status.CANCELLED, "")


@command("resolve", ('resolve RUN_ID --reason "sent the invoices by hand"', "So that it is not run again"))
@_target_argument
@click.option("--reason", default="", metavar="TEXT", help="Kept in the ledger and the audit trail.")
def resolve(invocation: Invocation, target: str, reason: str) -> None:
    """Say that a slot was put right by hand. It counts as done.

    For a task, it takes every slot that is owed or given up, and the failure that `status` shows.
    """
    if is_run_id(target):
        _report(invocation, [settling.resolve(invocation.writer(), target, reason)])
    else:
        _settle_task(invocation, target, Status.RESOLVED, reason)


@command("unlock", ("unlock backup", "Clear a lock whose holder has died"))
@click.argument("task", required=False, shell_complete=complete_task)
@click.option("--all", "everything", is_flag=True, help="Every task's lock.")
@click.option("--force", is_flag=True, help="Also if the holder is alive, so that a second copy may start.")
def unlock(invocation: Invocation, task: str | None, everything: bool, force: bool) -> None:
    """Clear overlap locks."""
    if everything == (task is not None):
        raise click.UsageError("give either a TASK or --all.")
    if task is None:
        operator = invocation.writer()
        chosen = overview(operator).locks
    else:
        operator, view = operator_knowing(invocation, task, writes=True)
        ids = {each.lock_id for each in tasks_called(view, task)}
        chosen = [lock for lock in view.locks if lock.id in ids]
    cleared = locks.unlock(operator, chosen, force=force)
    words = f"Unlocked {', '.join(lock.task for lock in cleared)}." if cleared else "No such lock is held."
    report_done(invocation, {"cleared": [{"task": lock.task, "run_id": lock.run_id} for lock in cleared]}, words)


def _settle_task(invocation: Invocation, task: str, status: Status, reason: str) -> None:
    operator, view = operator_knowing(invocation, task, writes=True)
    _report(invocation, settling.settle_task(operator, tasks_called(view, task), status, reason))


def _report(invocation: Invocation, rows: list[Row]) -> None:
    first = rows[0]
    words = f"{first.status.capitalize()} {counted(sum(row.count for row in rows), 'slot')} of {first.task}."
    if first.status is Status.RUNNING:
        words = f"Asked the runner on {first.attempts[-1].host} to stop {first.task}."
    report_done(invocation, {"runs": list(map(run_document, rows))}, words)
