"""`run`: the tick that cron starts every minute. It must import as little as it can."""

from schedtui.cli.declaring import command
from schedtui.cli.invocation import Invocation
from schedtui.cli.observers import conclude, observing
from schedtui.cli.terminal import on_terminal
from schedtui_engine.runner import launch


@command("run", ("--headless run", "What cron starts every minute"))
def run(invocation: Invocation) -> int:
    """Run what is due now, replay what is owed, and exit.

    This is one tick. On a terminal it prints each run. Under cron it prints only failures.
    """
    with observing(invocation, speaks=on_terminal()) as observer:
        summary = launch.tick(invocation.settings, invocation.clock, observer)
    return conclude(invocation, observer, failed=summary.failed, remaining=summary.remaining, if_idle="Nothing is due.")
