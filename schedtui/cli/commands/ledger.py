"""`ledger`: what became of each slot."""

import csv
import re
import sys
from collections.abc import Iterable
from itertools import islice

import click

from schedtui.cli.arguments import complete_task, operator_knowing, say_none
from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json_list, run_document
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import TableColumn, print_table
from schedtui.cli.terminal import Styled, hint
from schedtui.cli.wording import moment, outcome, remark, took
from schedtui.presentation.results import RowInfo
from schedtui_engine.model.ledger import Row, Source, Status
from schedtui_engine.operations.queries.ledger import Selection, rows
from schedtui_engine.operations.queries.lookup import tasks_called
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.text.sanitising import one_line
from schedtui_engine.timing.moments import parse_time

# Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[-=+@＝＋－＠])")
_USERS_TEXT = ("task", "key", "reason", "error", "warning", "host")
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
    ("ledger --status failed --since 1d", "What failed in the last day"),
    ("ledger --task backup --limit 0 --csv > backups.csv", "One task's whole history, for a spreadsheet"),
)
@click.option("--task", metavar="TASK", shell_complete=complete_task, help="Only this task, by name or key.")
@click.option(
    "--status",
    "statuses",
    multiple=True,
    metavar="S",
    type=click.Choice([status.value for status in Status], case_sensitive=False),
    help=f"Only this status; may be repeated. One of {', '.join(Status)}.",
)
@click.option("--since", metavar="TIME", help="Only slots from this time on: ISO 8601, or an age such as 2h.")
@click.option(
    "--limit", type=click.IntRange(0, 10**12), default=50, metavar="N", help="0 is everything.  [default: 50]"
)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def ledger(
    invocation: Invocation, task: str | None, statuses: tuple[str, ...], since: str | None, limit: int, as_csv: bool
) -> None:
    """Show what became of each slot, newest first."""
    if as_csv and invocation.json:
        raise click.UsageError("give --csv or --json, not both.")
    if task is None:
        operator = invocation.reader()
        view = overview(operator)
    else:
        operator, view = operator_knowing(invocation, task)
    tasks = [] if task is None else tasks_called(view, task)
    selection = Selection(
        task_ids=frozenset(each.id for each in tasks) or None,
        statuses=frozenset(map(Status, statuses)) or None,
        since=None if since is None else parse_time(since, view.now, tasks[0].timing.zone if tasks else "UTC"),
    )
    found = islice(rows(operator, selection, 500 if statuses else min(limit or 500, 500)), limit or None)
    if invocation.json:
        print_json_list(map(RowInfo.of, found))
    elif as_csv:
        _print_csv(found)
    elif not (count := print_table(_COLUMNS, (_row(view, row) for row in found))):
        say_none(operator, "No row matches." if task or statuses or since else "The ledger is empty.")
    elif count == limit and sys.stdout.isatty():
        hint(f"The newest {limit:,}. `--limit 0` shows everything.")


def _row(view: Overview, row: Row) -> list[Styled]:
    task = view.by_id.get(row.task_id)
    host = row.last.host if row.last and (len(view.servers) > 1 or not sys.stdout.isatty()) else ""
    slot = moment(row.slot, task.timing.zone if task else "UTC", now=view.now)
    source = row.source.value if row.source is not Source.SCHEDULED or not sys.stdout.isatty() else ""
    note = remark(row, with_source=False)
    return [slot, row.task, outcome(row.status), took(row, view.now), source, host, (row.id, "dim"), note]


def _print_csv(rows: Iterable[Row]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(run_document(Row(id="", task_id="", task="", key="", slot=0, through=0, status=Status.WAITING)))
    for document in map(run_document, rows):
        document |= {name: _inert(document[name]) for name in _USERS_TEXT if document[name]}
        writer.writerow([str(value).lower() if isinstance(value, bool) else value for value in document.values()])


def _inert(text: str) -> str:
    """A leading apostrophe makes a spreadsheet take a formula for text."""
    return _FORMULA.sub(lambda found: f"{found[1]}'", one_line(text))
