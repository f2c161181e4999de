"""`locks` and `unlock`."""

import click

from schedtui.cli.arguments import complete_task, operator_knowing, say_none
from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json_list, report_done
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import print_table
from schedtui.cli.terminal import TableColumn
from schedtui.cli.wording import marked
from schedtui.presentation import marks
from schedtui.presentation.formats import relative
from schedtui.presentation.results import LockInfo
from schedtui_engine.operations.actions import locks
from schedtui_engine.operations.queries.lookup import (
    tasks_called,
)
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.timing.moments import span


@command("locks", ("locks", "Find what keeps a task from starting"))
def list_locks(invocation: Invocation) -> None:
    """Show which runs hold a without_overlapping() lock."""
    operator = invocation.reader()
    view = overview(operator, only=())
    if invocation.json:
        print_json_list(LockInfo.of(view, lock) for lock in view.locks)
        return
    columns = [
        TableColumn("task", least=12, is_name=True),
        TableColumn("holder"),
        TableColumn("host", least=10),
        TableColumn("held for", right=True),
        TableColumn("expires", spare=1),
        TableColumn("run"),
    ]
    rows = (
        [
            lock.task,
            marked(marks.of_holder(view, lock)),
            lock.host,
            span(view.store_now - lock.acquired_at),
            relative(lock.expires_at, view.store_now),
            (lock.run_id, "dim"),
        ]
        for lock in view.locks
    )
    if not print_table(columns, rows):
        say_none(operator, "No lock is held.")


@command("unlock", ("unlock backup", "When the run that holds it has died"))
@click.argument("task", required=False, shell_complete=complete_task)
@click.option("--all", "everything", is_flag=True, help="Clear every task's lock.")
@click.option("--force", is_flag=True, help="Clear it even if its run is alive. A second copy may then start.")
def unlock(invocation: Invocation, task: str | None, everything: bool, force: bool) -> None:
    """Clear a task's without_overlapping() lock."""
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
    words = f"Unlocked {', '.join(lock.task for lock in cleared)}." if cleared else "There was no lock to clear."
    report_done(invocation, {"cleared": [{"task": lock.task, "run_id": lock.run_id} for lock in cleared]}, words)
