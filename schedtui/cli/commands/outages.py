"""`outages`: when no server ticked."""

from collections.abc import Iterable

from schedtui.cli.arguments import say_none
from schedtui.cli.declaring import command, range_options
from schedtui.cli.documents import print_json_list
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import print_table
from schedtui.cli.terminal import Styled, TableColumn, hint
from schedtui.cli.wording import moment
from schedtui.presentation.formats import relative
from schedtui.presentation.results import OutageInfo
from schedtui_engine.operations.queries.lookup import time_range
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.state.scans import outages as find_outages
from schedtui_engine.timing.moments import span


@command("outages", ("outages --since 7d", "The outages of the last week"))
@range_options("outages")
def outages(invocation: Invocation, since: str | None, until: str | None) -> None:
    """Show when the scheduler was not running on any server."""
    operator = invocation.reader()
    view = overview(operator, only=())
    now, zone = view.now, view.zone
    found = find_outages(operator.store, *time_range(since, until, now, zone))
    if invocation.json:
        print_json_list(map(OutageInfo.of, found))
        return
    rows: Iterable[list[Styled]] = (
        [moment(o.start, zone), moment(o.end, zone), (span(o.end - o.start), "warn"), relative(o.end, now)]
        for o in found
    )
    if not print_table(
        [TableColumn("from"), TableColumn("to"), TableColumn("length", right=True), TableColumn("ended", spare=1)], rows
    ):
        say_none(operator, "No outages on record.")
    if view.last_tick and now - view.last_tick >= view.settings.outage_after:
        hint(f"An outage is in progress: no server has ticked for {span(now - view.last_tick)}.")
