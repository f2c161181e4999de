"""`ack`: a problem is known."""

import click

from schedtui.cli.arguments import complete_task, operator_and_view
from schedtui.cli.declaring import command
from schedtui.cli.documents import report_done
from schedtui.cli.invocation import Invocation
from schedtui.presentation.results import AckInfo
from schedtui_engine.operations.actions import acknowledging
from schedtui_engine.operations.queries.lookup import zone_for
from schedtui_engine.text.counting import first_of
from schedtui_engine.timing.moments import local, parse_length


@command(
    "ack",
    ('ack feed --until "monday 09:00" --reason "their server is down"', "Silence a known failure over the weekend"),
    ("ack --tag billing --for 2h", "Each task with this tag that has a problem"),
    ("ack feed --clear", "Let it alert again"),
)
@click.argument("task", required=False, shell_complete=complete_task)
@click.option("--tag", metavar="TAG", help="Each task with this tag that has a problem now.")
@click.option("--for", "length", metavar="LENGTH", help="For this long, such as 2h or 3d.")
@click.option("--until", metavar="TIME", help="Until then, such as 18:00, monday or `tomorrow 09:00`.")
@click.option("--reason", default="", metavar="TEXT", help="A note for `status` and the audit trail.")
@click.option("--clear", is_flag=True, help="End it now.")
def ack(
    invocation: Invocation,
    task: str | None,
    tag: str | None,
    length: str | None,
    until: str | None,
    reason: str,
    clear: bool,
) -> None:
    """Say that a task's problem is known, and stop its alerts.

    The task goes on running, and `status` lists the problem as a notice. A first give-up is still announced. It ends
    early when the task is well again, or fails with another status, exit code or exception.
    """
    seconds = None if length is None else parse_length(length)
    operator, view = operator_and_view(invocation, task, writes=True)
    tasks, end = acknowledging.as_asked(operator, view, task, tag, seconds, until, reason, clears=clear)
    result = AckInfo.of(tasks, end)
    if end:
        words = f"Acknowledged {first_of(result.tasks, 5)} until {local(end, zone_for(view, task))}."
    else:
        words = f"Cleared the acknowledgement of {first_of(result.tasks, 5)}." if tasks else "Nothing was acknowledged."
    report_done(invocation, result, words)
