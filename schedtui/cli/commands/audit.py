"""`audit`: what has changed, and who changed it."""

from schedtui.cli.declaring import command, limit_option, range_options
from schedtui.cli.invocation import Invocation
from schedtui.cli.states import Listing, all_option
from schedtui.cli.terminal import Styled, TableColumn
from schedtui.cli.wording import moment
from schedtui.presentation.results import AuditInfo
from schedtui_engine.model.control import Audit
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.audit import audit_trail
from schedtui_engine.operations.queries.lookup import time_range
from schedtui_engine.operations.queries.overview import Overview

_COLUMNS = (
    TableColumn("time"),
    TableColumn("who", least=14),
    TableColumn("via", spare=1),
    TableColumn("action"),
    TableColumn("target", least=14),
    TableColumn("detail", note=True),
)


@command(
    "audit",
    ("audit --since yesterday", "At the start of a shift"),
    ("audit --since 12h --all", "In every state"),
)
@range_options("changes")
@limit_option
@all_option
def audit(invocation: Invocation, since: str | None, until: str | None, limit: int, everywhere: bool) -> None:
    """Show deploys and operators' actions, newest first.

    A deploy lists the tasks that it added, removed, renamed, retimed or changed. A change inside a function or a
    script is not seen.
    """

    def find(operator: Operator, view: Overview) -> list[Audit]:
        return audit_trail(operator, limit or None, *time_range(since, until, view.now, view.zone))

    listing = Listing(find, lambda line: -line.at, AuditInfo.of, _cells, "No change is on record.", _COLUMNS)
    listing.show(invocation, limit, everywhere)


def _cells(line: Audit, view: Overview) -> list[Styled]:
    return [moment(line.at, view.zone), line.who, (line.via, "dim"), (line.action, "bold"), line.target, line.detail]
