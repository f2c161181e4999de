"""`dry-run`: the plan of `catch-up`, shown and not carried out."""

import click

from schedtui.cli.arguments import operator_with_schedule, say_none
from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import TableColumn, print_table
from schedtui.cli.terminal import hint, say
from schedtui.cli.wording import moment
from schedtui.presentation.forecasts import dry_run_info
from schedtui_engine.model.ledger import Row
from schedtui_engine.operations.queries.dry_run import dry_run as make_plan
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.planning.plan import Plan
from schedtui_engine.text.counting import counted

only_option = click.option("--only", default="", metavar="TEXT", help="Only tasks with TEXT in their name or command.")
force_option = click.option("--force", is_flag=True, help="Also slots that are only late, which a tick would run.")


@command("dry-run", ("dry-run", "After downtime, see what is owed"), ("dry-run --only billing", "For some tasks"))
@only_option
@force_option
def dry_run(invocation: Invocation, only: str, force: bool) -> None:
    """Show what catch-up would replay. Changes nothing.

    No filter is called, so a slot of a task with `when`, `skip` or `wait_until` is marked conditional.
    """
    operator = operator_with_schedule(invocation)
    view = overview(operator)
    if invocation.json:
        print_json(dry_run_info(operator, view, only=only, force=force))
    elif not view.tasks:
        say_none(operator, "No server has published a task yet.")
    else:
        _show(view, make_plan(operator, view, only=only, force=force), only)


def nothing_to_replay(only: str) -> str:
    return f"Nothing to replay for tasks that match {only!r}." if only else "Nothing to replay."


def _show(view: Overview, plan: Plan, only: str) -> None:
    def when(row: Row) -> str:
        return moment(row.slot, view.by_id[row.task_id].timing.zone, now=view.now)

    def why(row: Row) -> tuple[str, str]:
        return row.reason_text + "; conditional" * view.by_id[row.task_id].conditional, "dim"

    replays, task, slot = plan.catch_up.replays, TableColumn("task", least=16, is_name=True), TableColumn("slot")
    say(
        (
            f"Would replay {counted(len(replays), 'slot')}, in this order:" if replays else nothing_to_replay(only),
            "bold",
        )
    )
    print_table(
        [
            TableColumn("#", right=True),
            slot,
            task,
            TableColumn("attempt", right=True, spare=1),
            TableColumn("what happened", note=True),
        ],
        ([str(n), when(e), e.task, str(len(e.attempts) + 1), why(e)] for n, e in enumerate(replays, 1)),
    )
    if plan.catch_up.remaining:
        say((f"{counted(plan.catch_up.remaining, 'more slot')} would wait for a later pass.", "warn"))
    if held := sorted(plan.held, key=lambda each: each.row.slot):
        say()
        say((f"Would hold back {counted(sum(each.row.count for each in held), 'slot')}:", "bold"))
        print_table(
            [TableColumn("from"), task, TableColumn("slots", right=True), TableColumn("why", note=True)],
            ([when(each.row), each.row.task, f"{each.row.count:,}", (each.reason.words(), "warn")] for each in held),
        )
    if replays:
        hint("Nothing was changed. `schedtui catch-up` carries this out.")
