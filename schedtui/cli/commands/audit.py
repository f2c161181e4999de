"""`audit`: who changed what."""

from collections.abc import Iterable

from schedtui.cli.arguments import say_none
from schedtui.cli.declaring import command, limit_option
from schedtui.cli.documents import print_json_list
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import print_table
from schedtui.cli.terminal import Styled, TableColumn
from schedtui.cli.wording import moment
from schedtui.presentation.results import AuditInfo
from schedtui_engine.operations.queries.audit import audit_trail
from schedtui_engine.operations.queries.overview import overview


@command("audit", ("audit --limit 10", "The last ten actions"))
@limit_option
def audit(invocation: Invocation, limit: int) -> None:
    """Show who changed what, newest first."""
    operator = invocation.reader()
    trail, zone = audit_trail(operator, limit or None), overview(operator, only=()).zone
    if invocation.json:
        print_json_list(map(AuditInfo.of, trail))
        return
    columns = [
        TableColumn("time"),
        TableColumn("who", least=14),
        TableColumn("via", spare=1),
        TableColumn("action"),
        TableColumn("target", least=14),
        TableColumn("detail", note=True),
    ]
    rows: Iterable[list[Styled]] = (
        [
            moment(line.at, zone),
            f"{line.user}@{line.host}",
            (line.via, "dim"),
            (line.action, "bold"),
            line.target,
            line.detail,
        ]
        for line in trail
    )
    if not print_table(columns, rows):
        say_none(operator, "Nobody has changed anything.")
