"""`ledger`: what became of each slot."""

from collections.abc import Iterator

import click
from msgspec.structs import astuple

from schedtui.cli.arguments import complete_task, operator_and_view, say_none
from schedtui.cli.declaring import command, limit_option, range_options, tag_option
from schedtui.cli.documents import print_csv, print_json_list
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import print_table
from schedtui.cli.terminal import Styled, TableColumn, hint, on_terminal
from schedtui.cli.wording import moment, outcome, remark, took
from schedtui.presentation.results import RowInfo
from schedtui.presentation.rows import source_of
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.operations.queries.ledger import Selection, pruned_through, selected_rows
from schedtui_engine.operations.queries.lookup import OWED, ledger_selection, zone_for
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.text.counting import counted

_COLUMNS = (
    TableColumn("slot"),
    TableColumn("task", least=10, is_name=True),
    TableColumn("status"),
    TableColumn("took", right=True, spare=1),
    TableColumn("source", spare=2),
    TableColumn("host", least=12, spare=3),
    TableColumn("run"),
    TableColumn("note", note=True),
)


@command(
    "ledger",
    ("ledger --status failed --since yesterday", "What has failed since yesterday began"),
    ("ledger --status owed", "What is still to be run, or run again"),
    ("ledger --since 2026-01-01 --until 2026-03-31 --limit 0 --csv", "A quarter, for a spreadsheet"),
)
@click.option("--task", metavar="TASK", shell_complete=complete_task, help="Only this task.")
@tag_option
@click.option(
    "--status",
    "statuses",
    multiple=True,
    metavar="STATUS",
    type=click.Choice([*(status.value for status in Status), OWED], case_sensitive=False),
    help=f"Only rows with this status. Repeat it for several. One of {', '.join(Status)}, or {OWED}.",
)
@range_options("slots")
@limit_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def ledger(
    invocation: Invocation,
    task: str | None,
    tag: str | None,
    statuses: tuple[str, ...],
    since: str | None,
    until: str | None,
    limit: int,
    as_csv: bool,
) -> None:
    """Show the history of runs, newest first.

    A slot is a time at which a task was due. Every slot is in the ledger, whether it ran or not. Times are in
    the zone of --task, and otherwise in the schedule's.
    """
    if as_csv and invocation.json:
        raise click.UsageError("give --csv or --json, not both.")
    operator, view = operator_and_view(invocation, task)
    selection = ledger_selection(view, task, tag, statuses, since, until)
    zone, count, oldest = zone_for(view, task), 0, None

    def found() -> Iterator[Row]:
        nonlocal count, oldest
        for row in selected_rows(operator, view, selection, limit):
            count, oldest = count + 1, row.through
            yield row

    if invocation.json:
        print_json_list(map(RowInfo.of, found()))
    elif as_csv:
        print_csv(RowInfo.__struct_fields__, (astuple(RowInfo.of(row)) for row in found()))
    elif not print_table(_COLUMNS, (_row(view, row, zone) for row in found())):
        say_none(operator, "The ledger is empty." if selection == Selection() else "No row matches.")
    cut_short = count == limit > 0
    if cut_short and not invocation.json and (on_terminal() or as_csv or since):
        hint(f"These are the newest {counted(limit, 'row')}. Add `--limit 0` to get them all.")
    if pruned := pruned_through(view, selection, oldest if cut_short else None):
        hint(f"Rows up to {moment(pruned, zone)} may be missing, because old history has been pruned.")


def _row(view: Overview, row: Row, zone: str) -> list[Styled]:
    """A terminal leaves out the source and the host where they say nothing new."""
    piped = not on_terminal()
    return [
        moment(row.slot, zone),
        row.task,
        outcome(row.status),
        took(row, view.now),
        row.trigger.value if piped else source_of(row),
        view.host_of(row) if piped or len(view.servers) > 1 else "",
        (row.id, "dim"),
        remark(row, zone, with_source=False),
    ]
