"""`report`."""

from collections.abc import Iterable
from itertools import islice

import click
from msgspec.structs import astuple

from schedtui.cli.arguments import complete_task, operator_and_view, say_none
from schedtui.cli.declaring import command, range_options, tag_option
from schedtui.cli.documents import print_csv, print_json_list
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import print_table
from schedtui.cli.terminal import Styled, TableColumn, hint, on_terminal, say, say_wrapped
from schedtui.cli.wording import moment, outcome, remark
from schedtui.presentation.formats import took
from schedtui.presentation.results import RowInfo
from schedtui_engine.model.ledger import RAN, Row
from schedtui_engine.operations.queries.lookup import time_range, zone_for
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.operations.queries.report import Account, Statement, accounts, exceptions, on_time_share, total_of
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import span

_ON_A_TERMINAL = 50  # Exceptions.
_NAMES_LISTED = 3
_TONES = {"late": "warn", "failed": "bad", "missed": "bad", "open": "warn", "pruned": "dim"}
_COUNTS = Statement.__struct_fields__[1:]
_ACCOUNT_COLUMNS = (
    TableColumn("task", least=10, is_name=True),
    *(TableColumn(name, right=True) for name in _COUNTS),
    TableColumn("on_time_%", right=True, spare=1),
    TableColumn("mean", right=True, spare=3),
    TableColumn("worst", right=True, spare=2),
)
_EXCEPTION_COLUMNS = (
    TableColumn("slot"),
    TableColumn("task", least=10, is_name=True),
    TableColumn("status"),
    TableColumn("run", spare=1),
    TableColumn("reason", note=True),
)


@command(
    "report",
    ("report --since 2026-01-01 --until 2026-03-31 --task backup", "Did the backup run on each day of the quarter?"),
    ("report --since 30d --tag billing --csv", "The last 30 days, for a spreadsheet"),
)
@range_options("slots", required=("since",))
@click.option("--task", metavar="TASK", shell_complete=complete_task, help="Only this task.")
@tag_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option("--exceptions", "only_exceptions", is_flag=True, help="Print only the list of exceptions.")
def report(
    invocation: Invocation,
    since: str,
    until: str | None,
    task: str | None,
    tag: str | None,
    as_csv: bool,
    only_exceptions: bool,
) -> None:
    """Account for every slot that was due in a period.

    For each task, the slots that were due equal the sum of what became of them. A run is on time if it began within a
    minute of its slot, or of the end of a punctual run that it needs. Runs by hand are left out. Times are in the
    zone of --task, and otherwise in the schedule's.
    """
    if as_csv and invocation.json:
        raise click.UsageError("give --csv or --json, not both.")
    operator, view = operator_and_view(invocation, task)
    zone = zone_for(view, task)
    first, last = time_range(since, "now" if until is None else until, view.now, zone)
    assert first is not None and last is not None
    found = accounts(operator, view, first, last, task, tag)
    rows = exceptions(operator, view, found, first, last, late=task is not None or tag is not None)
    if invocation.json:
        print_json_list(map(RowInfo.of, rows) if only_exceptions else (account.statement for account in found))
    elif as_csv and only_exceptions:
        print_csv(RowInfo.__struct_fields__, (astuple(RowInfo.of(row)) for row in rows))
    elif as_csv:
        print_csv((*Statement.__struct_fields__, "usual_seconds", "worst_seconds"), map(_csv_line, found))
    elif only_exceptions:
        if not print_table(_EXCEPTION_COLUMNS, (_exception_line(view, row, zone) for row in rows)):
            say_none(operator, "No slot of the period has an exception in the ledger.")
    elif found:
        say((f"Slots from {moment(first, zone)} to {moment(min(last, view.now), zone)}", "bold"))
        _print_accounts(found, zone)
        _print_beginnings(found, first, zone)
        _print_exceptions(view, rows, zone)
    else:
        say_none(operator, "There are no tasks.")


def _print_accounts(found: list[Account], zone: str) -> None:
    total = total_of(found)
    say()
    print_table(_ACCOUNT_COLUMNS, map(_account_line, [*found, Account(total, (), None, None)] if found[1:] else found))
    if total.pruned:
        through = max(task.pruned_through for account in found for task in account.tasks)
        say()
        say_wrapped(
            "", f"Pruning has removed the rows of {counted(total.pruned, 'slot')}, up to {moment(through, zone)}."
        )


def _print_beginnings(found: list[Account], first: float, zone: str) -> None:
    """Says when later tasks began, so that the time before that is not read as a time without failures."""
    began = {account.statement.task: min(task.since or first for task in account.tasks) for account in found}
    if later := [f"{name} at {moment(since, zone)}" for name, since in began.items() if since > first]:
        more = f", and {len(later) - _NAMES_LISTED:,} more" if later[_NAMES_LISTED:] else ""
        say()
        say_wrapped("", f"Nothing was due before a task's first tick: {', '.join(later[:_NAMES_LISTED])}{more}.")


def _account_line(account: Account) -> list[Styled]:
    statement = account.statement
    counts = {name: getattr(statement, name) for name in _COUNTS}
    return [
        statement.task,
        *((_number(count), _TONES.get(name, "") if count else "dim") for name, count in counts.items()),
        on_time_share(statement),
        *("" if seconds is None else took(seconds) for seconds in (account.usual_seconds, account.worst_seconds)),
    ]


def _number(count: int) -> str:
    return f"{count:,}" if on_terminal() else str(count)


def _csv_line(account: Account) -> list[object]:
    lengths = (account.usual_seconds, account.worst_seconds)
    return [*astuple(account.statement), *(None if seconds is None else round(seconds, 3) for seconds in lengths)]


def _print_exceptions(view: Overview, rows: Iterable[Row], zone: str) -> None:
    shown = list(islice(rows, _ON_A_TERMINAL + 1 if on_terminal() else None))
    if not shown:
        return
    say()
    say(("Exceptions", "bold"))
    cut_short = on_terminal() and len(shown) > _ON_A_TERMINAL
    print_table(_EXCEPTION_COLUMNS, (_exception_line(view, row, zone) for row in (shown[:-1] if cut_short else shown)))
    if cut_short:
        hint(f"These are the newest {_ON_A_TERMINAL}. Add `--exceptions` to get them all.")


def _exception_line(view: Overview, row: Row, zone: str) -> list[Styled]:
    name = view.label_of(row)
    reason = remark(row, zone, with_source=False)
    if row.status in RAN:
        reason = ", ".join(filter(None, (f"{span(row.attempts[-1].started_at - row.slot)} late", reason)))
    return [moment(row.slot, zone), name, outcome(row.status), (row.id, "dim"), reason]
