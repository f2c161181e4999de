"""`deadlines`: whether each `done_by` that is coming will hold."""

from functools import partial

import click

from schedtui.cli.declaring import command, limit_option
from schedtui.cli.invocation import Invocation
from schedtui.cli.states import Listing, all_option
from schedtui.cli.terminal import Styled, TableColumn, on_terminal
from schedtui.cli.wording import marked, moment
from schedtui.presentation import marks
from schedtui.presentation.results import OutlookInfo
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.activity import lookahead
from schedtui_engine.operations.queries.forecast import check_ahead
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.state.risks import Outlook, Prospect
from schedtui_engine.timing.moments import parse_time
from schedtui_engine.timing.slots import END_OF_TIME

_COLUMNS = (
    TableColumn("deadline"),
    TableColumn("task", least=16, is_name=True),
    TableColumn("verdict"),
    TableColumn("expected", spare=1),
    TableColumn("why", note=True),
)


@command(
    "deadlines",
    ("deadlines", "Will tonight's deadlines hold?"),
    ("deadlines --until monday --all", "Over the weekend, in every state"),
)
@click.option("--until", "--to", "until", metavar="TIME", default="in 24h", help="Look this far.  [default: in 24h]")
@limit_option
@all_option
def deadlines(invocation: Invocation, until: str, limit: int, everywhere: bool) -> int:
    """Show whether each coming done_by() will hold.

    It takes each run, and the runs that it waits for, to take their usual time. It exits with 1 if one is at risk.
    """
    at_risk: list[Outlook] = []

    def find(operator: Operator, view: Overview) -> list[Outlook]:
        end = parse_time(until, view.now, view.zone, end=True, ahead=True)
        check_ahead("--until", end, view.now, view.zone)
        found = lookahead(operator, view).until(end)
        at_risk.extend(each for each in found if each.verdict is Prospect.AT_RISK)
        return sorted(found, key=_rank)

    listing = Listing(
        find, _rank, OutlookInfo.of, _cells, "No deadline comes in that time.", _COLUMNS, reads_tasks=True
    )
    listing.show(invocation, limit, everywhere)
    return int(bool(at_risk))


def _rank(outlook: Outlook) -> float:
    """Those at risk come first, so that `--limit` does not cut them off."""
    return outlook.deadline - (END_OF_TIME if outlook.verdict is Prospect.AT_RISK else 0)


def _cells(outlook: Outlook, view: Overview) -> list[Styled]:
    when, verdict = partial(moment, zone=view.zone), outlook.verdict
    return [
        when(outlook.deadline),
        outlook.task.name,
        marked(marks.VERDICTS[verdict], "" if on_terminal() else verdict.value),
        when(outlook.expected_at),
        "" if verdict is Prospect.DONE else (outlook.words(when), "warn" if verdict is Prospect.AT_RISK else "dim"),
    ]
