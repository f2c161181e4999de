"""`catch-up`: one pass now, here or by whichever server has the tasks."""

import click

from schedtui.cli.commands.dry_run import dry_run, force_option, nothing_to_replay, only_option
from schedtui.cli.commands.requests import carry_out
from schedtui.cli.declaring import command
from schedtui.cli.invocation import Invocation
from schedtui.cli.observers import QuietObserver, conclude, observing
from schedtui_engine.model.ledger import FAILURES
from schedtui_engine.operations.actions.requests import replay
from schedtui_engine.operations.queries.dry_run import dry_run as make_plan
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.runner import launch


@command(
    "catch-up",
    ("catch-up --dry-run", "Look first"),
    ("catch-up --only billing --all", "Clear one backlog, however long"),
)
@only_option
@force_option
@click.option("--all", "until_done", is_flag=True, help="Go on until a pass starts nothing.")
@click.option("--dry-run", "only_show", is_flag=True, help="Show the pass, and change nothing.")
def catch_up(invocation: Invocation, only: str, force: bool, until_done: bool, only_show: bool) -> int:
    """Replay owed slots now, oldest first.

    Where the schedule is not on this machine, a server that has it does the work.
    """
    if only_show:
        click.get_current_context().invoke(dry_run, only=only, force=force)
        return 0
    with observing(invocation) as observer:
        if invocation.is_remote:
            remaining = _ask_a_server(invocation, observer, only, force, until_done)
            failed = not FAILURES.isdisjoint(observer.counts)
        else:
            summary = launch.catch_up(invocation.settings, invocation.clock, observer, only, force, until_done)
            failed, remaining = summary.failed, summary.remaining
    return conclude(invocation, observer, failed=failed, remaining=remaining, if_idle=nothing_to_replay(only))


def _ask_a_server(invocation: Invocation, observer: QuietObserver, only: str, force: bool, until_done: bool) -> int:
    """Returns how many slots are left past the cap."""
    operator = invocation.writer()
    while True:
        remaining = make_plan(operator, overview(operator), only=only, force=force).catch_up.remaining
        request = replay(operator, only=only, force=force)
        ended = carry_out(operator, request, observer) if request.rows else []
        started = any(len(now.attempts) > len(asked.attempts) for now, asked in zip(ended, request.rows, strict=True))
        if not (until_done and started):
            return remaining
