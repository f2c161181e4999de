"""`dry-run`: the plan of `catch-up`, shown and not carried out, for now or after a downtime to come."""

from collections import defaultdict
from collections.abc import Callable
from itertools import starmap
from typing import TypeVar

import click

from schedtui.cli.arguments import operator_with_schedule, say_none
from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import print_table
from schedtui.cli.terminal import Styled, TableColumn, hint, say, say_wrapped
from schedtui.cli.wording import moment
from schedtui.presentation.forecasts import dry_run_info, estimate_in_words, rehearsal_info
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.reason import BY_RULE, Cause
from schedtui_engine.operations.queries.dry_run import dry_run as make_plan
from schedtui_engine.operations.queries.estimate import Estimate, estimate
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.operations.queries.rehearsal import BrokenDeadline, Rehearsal, rehearse
from schedtui_engine.planning.draft import Held
from schedtui_engine.planning.plan import Plan
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import parse_length, parse_time, span

T = TypeVar("T")

_SLOT, _FROM, _TASK = TableColumn("slot"), TableColumn("from"), TableColumn("task", least=16, is_name=True)
_COUNT, _WHY = TableColumn("slots", right=True), TableColumn("why", note=True)
_AFTER_A_CUT = {True: ("it runs again", "dim"), False: ("it is not run again", "bad")}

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
    downtime = None if down is None else (parse_time(down, view.now, view.zone, ahead=True), parse_length(length or ""))
    if invocation.json and downtime:
        print_json(rehearsal_info(operator, view, *downtime, only=only))
    elif invocation.json:
        print_json(dry_run_info(operator, view, only=only, force=force))
    elif not view.tasks:
        say_none(operator, "No server has published a task yet.")
    elif downtime:
        _show_rehearsal(view, rehearse(operator, view, *downtime, only=only))
    else:
        plan = make_plan(operator, view, only=only, force=force)
        _show_pass(view, plan, estimate(operator, plan), only)


def nothing_to_replay(only: str) -> str:
    return f"Nothing to replay for tasks that match {only!r}." if only else "Nothing to replay."


def _show_pass(view: Overview, plan: Plan, length: Estimate, only: str) -> None:
    def cells(number: int, row: Row) -> list[Styled]:
        why = row.reason_text + "; conditional" * plan.tasks[row.task_id].conditional
        return [str(number), _when(view, row, row.slot), row.task, str(len(row.attempts) + 1), (why, "dim")]

    replays = plan.catch_up.replays
    say(
        (
            f"Would replay {counted(len(replays), 'slot')}, in this order:" if replays else nothing_to_replay(only),
            "bold",
        )
    )
    attempt, what = TableColumn("attempt", right=True, spare=1), TableColumn("what happened", note=True)
    print_table([TableColumn("#", right=True), _SLOT, _TASK, attempt, what], starmap(cells, enumerate(replays, 1)))
    following = length.followers
    _show_reasons(view, "As those end, would also replay {}:", following)
    if replays:
        say_wrapped("", f"That takes {estimate_in_words(length, len(replays) + len(following))}.")
    if plan.catch_up.remaining:
        say((f"{counted(plan.catch_up.remaining, 'more slot')} would wait for a later pass.", "warn"))
    ids = {held.row.id for held in following}
    _show_held(view, [held for held in plan.held if held.row.id not in ids])
    if replays:
        hint("Nothing was changed. `schedtui catch-up` carries this out.")


def _show_rehearsal(view: Overview, found: Rehearsal) -> None:
    """The worst news comes first. Replays are summed for each task, since there may be thousands."""
    down, up = (moment(each, view.zone) for each in (found.down, found.up))
    say_wrapped("", (f"If no scheduler runs from {down} to {up} ({span(found.up - found.down)}):", "bold"))
    if not (found.cut_short or found.missed or found.replays or found.held):
        say("No run is cut short, and no slot is missed.")
    _section(
        f"Would cut short {counted(len(found.cut_short), 'run')}:",
        [_SLOT, _TASK, TableColumn("then", note=True)],
        [[_when(view, row, row.slot), row.task, _AFTER_A_CUT[row.owed]] for row in found.cut_short],
    )
    _section(
        f"Would break {counted(sum(each.row.count for each in found.deadlines), 'deadline')}:",
        [TableColumn("first deadline"), _TASK, _COUNT, TableColumn("done", note=True)],
        [_deadline_cells(view, broken) for broken in _grouped(found.deadlines, lambda each: each.row.task_id)],
    )
    _section(
        f"Would miss {counted(sum(row.count for row in found.missed), 'slot')} for good:",
        [_FROM, _TASK, _COUNT, _WHY],
        [
            [*_stretch(view, rows), (_why_missed(rows[0]), "dim")]
            for rows in _grouped(found.missed, lambda row: (row.task_id, row.cause))
        ],
    )
    total = len(found.replays) + found.remaining
    _section(
        f"Would replay {counted(total, 'slot')}:",
        [_FROM, _TASK, _COUNT, TableColumn("", note=True)],
        [
            [*_stretch(view, rows), ("conditional" * view.by_id[rows[0].task_id].conditional, "dim")]
            for rows in _grouped(found.replays, lambda row: row.task_id)
        ],
    )
    if found.remaining:
        say((f"The table leaves out the last {counted(found.remaining, 'slot')}, which are too many to plan.", "warn"))
    if total:
        say_wrapped("", f"With `schedtui catch-up --all`, that takes {estimate_in_words(found.estimate, total)}.")
        if not view.settings.auto_catch_up:
            say(("auto_catch_up is off, so nothing is replayed until you run it.", "warn"))
    _show_held(view, found.held)
    hint("Nothing was changed.")


def _show_held(view: Overview, held: list[Held]) -> None:
    _show_reasons(view, "Would hold back {}:", [each for each in held if each.reason.cause not in BY_RULE])
    _show_reasons(view, "Would pass over {} for good:", [each for each in held if each.reason.cause in BY_RULE])


def _show_reasons(view: Overview, heading: str, held: list[Held]) -> None:
    _section(
        heading.format(counted(sum(each.row.count for each in held), "slot")),
        [_FROM, _TASK, _COUNT, _WHY],
        [
            [*_stretch(view, [each.row for each in alike]), (alike[0].reason.words(), "warn")]
            for alike in _grouped(sorted(held, key=lambda e: e.row.slot), lambda e: (e.row.task_id, e.reason))
        ],
    )


def _section(heading: str, columns: list[TableColumn], rows: list[list[Styled]]) -> None:
    if rows:
        say()
        say((heading, "bold"))
        print_table(columns, rows)


def _grouped(items: list[T], key: Callable[[T], object]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _stretch(view: Overview, rows: list[Row]) -> list[Styled]:
    host = view.by_id[rows[0].task_id].own_host
    name = rows[0].task + f" on {host}" * bool(host)
    return [_when(view, rows[0], rows[0].slot), name, f"{sum(row.count for row in rows):,}"]


def _deadline_cells(view: Overview, broken: list[BrokenDeadline]) -> list[Styled]:
    first, count = broken[0], sum(each.row.count for each in broken)
    done = "never" if first.ends_at is None else f"{span(first.ends_at - first.deadline)} late"
    return [_when(view, first.row, first.deadline), first.row.task, f"{count:,}", (done, "bad")]


def _why_missed(row: Row) -> str:
    return "it has no replay_on_catchup()" if row.cause is Cause.DOWNTIME else row.reason_text


def _when(view: Overview, row: Row, instant: float) -> str:
    return moment(instant, view.zone)
