"""`why`: what became of one slot."""

import click

from schedtui.cli.arguments import complete_task, operator_knowing
from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json
from schedtui.cli.invocation import Invocation
from schedtui.cli.terminal import hint, on_terminal, say, say_wrapped
from schedtui.cli.wording import marked, outcome
from schedtui.presentation import marks
from schedtui.presentation.results import WhyInfo
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.queries.lookup import one_task
from schedtui_engine.operations.queries.why import why_at

_WITHOUT_A_ROW = {"missed": marks.STATUSES[Status.MISSED], "due": marks.STATUSES[Status.WAITING]}


@command(
    "why",
    ("why backup", "The last time that it was due"),
    ("why backup 02:30", "The most recent 02:30"),
    ("why backup 2026-03-08T02:30", "Any moment, past or future"),
)
@click.argument("task", shell_complete=complete_task)
@click.argument("time", required=False)
def why(invocation: Invocation, task: str, time: str | None) -> None:
    """Explain why a task ran, or did not, at a given time.

    TIME is such as 02:30, `yesterday 02:30`, monday or 2h, or a full date and time. It is in the task's zone unless it
    has an offset.
    """
    operator, view = operator_knowing(invocation, task)
    found = one_task(view, task)
    answer = why_at(operator, view, found, time)
    row = answer.row
    if invocation.json:
        print_json(WhyInfo.of(answer))
        return
    verdict = (
        outcome(row.status)
        if row
        else marked(_WITHOUT_A_ROW.get(answer.status, marks.NEW), answer.status.replace("_", " "))
    )
    say((found.name, "bold"), "  ", verdict)
    say_wrapped("", answer.explanation)
    if row and row.attempts and on_terminal():
        hint(f"To see its output: schedtui logs {row.id}")
