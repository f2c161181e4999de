"""`dry-run`: the plan of `catch-up`, shown and not carried out, for now or after a downtime to come."""

from functools import partial

import click

from schedtui.cli.arguments import operator_with_schedule, say_none
from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import print_table
from schedtui.cli.terminal import Styled, TableColumn, hint, say, say_wrapped
from schedtui.cli.wording import moment
from schedtui.presentation.forecasts import REPLAYED, DryRun, catch_up_after, catch_up_now
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.timing.moments import When, parse_length, parse_time

_TASK = TableColumn("task", least=16, is_name=True)
_GROUPS = (TableColumn("from"), _TASK, TableColumn("slots", right=True), TableColumn("note", note=True))
_STEPS = (
    TableColumn("#", right=True),
    TableColumn("slot"),
    _TASK,
    TableColumn("attempt", right=True, spare=1),
    TableColumn("what happened", note=True),
)

only_option = click.option("--only", default="", metavar="TEXT", help="Only tasks with TEXT in their name or command.")
force_option = click.option(
    "--force", is_flag=True, help="Include slots that are only a little late, which the next tick would run anyway."
)


@command(
    "dry-run",
    ("dry-run", "After downtime, see what is owed"),
    ("dry-run --only billing", "For some tasks"),
    ("dry-run --down 02:00 --for 3h", "Before maintenance, see what it will cost"),
)
@only_option
@force_option
@click.option("--down", metavar="TIME", help="Rehearse downtime from then on, in the schedule's zone.")
@click.option("--for", "length", metavar="LENGTH", help="How long that downtime lasts, such as 3h.")
def dry_run(invocation: Invocation, only: str, force: bool, down: str | None, length: str | None) -> None:
    """Show what catch-up would replay, and how long it would take. Changes nothing.

    No filter is called, so a slot of a task with `when`, `skip` or `wait_until` is marked conditional. A rehearsal
    takes every run to succeed in its usual time.
    """
    if (down is None) != (length is None) or (down is not None and force):
        raise click.UsageError("A rehearsal takes both --down TIME and --for LENGTH, and no --force.")
    operator = operator_with_schedule(invocation)
    view = overview(operator)
    if down is None:
        found = catch_up_now(operator, view, only=only, force=force)
    else:
        start = parse_time(down, view.now, view.zone, ahead=True)
        found = catch_up_after(operator, view, start, parse_length(length or ""), only=only)
    if invocation.json:
        print_json(found.info())
    elif view.tasks:
        _show(found, partial(moment, zone=view.zone), only)
    else:
        say_none(operator, "No server has published a task yet.")


def nothing_to_replay(only: str) -> str:
    return f"Nothing to replay for tasks that match {only!r}." if only else "Nothing to replay."


def _show(found: DryRun, when: When, only: str) -> None:
    """A rehearsal sums its replays for each task, since there may be thousands."""
    opening = f"{found.title(when)}:" if found.downtime else "" if found.replays else nothing_to_replay(only)
    if opening:
        say_wrapped("", (opening, "bold"))
    for number, section in enumerate(found.sections(when)):
        if number or opening:
            say()
        if section.mark is REPLAYED and not found.downtime:
            say((f"{section.heading}, in this order:", "bold"))
            _show_steps(found, when)
        else:
            say((f"{section.heading}:", "bold"))
            tone = section.mark.tone
            print_table(_GROUPS, ([when(e.first), e.task, f"{e.count:,}", (e.note, tone)] for e in section.groups))
    for note in found.notes():
        say_wrapped("", note)
    if found.downtime or found.replays:
        hint("Nothing was changed." + ("" if found.downtime else " `schedtui catch-up` carries this out."))


def _show_steps(found: DryRun, when: When) -> None:
    lines: list[list[Styled]] = []
    for number, row in enumerate(found.replays, 1):
        why = [row.reason.words(when)] if row.reason else []
        why += ["conditional"] if found.tasks[row.task_id].conditional else []
        attempt = str(len(row.attempts) + 1)
        lines.append([str(number), when(row.slot), found.name_of(row), attempt, ("; ".join(why), "dim")])
    print_table(_STEPS, lines)
