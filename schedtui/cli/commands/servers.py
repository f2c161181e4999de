"""`servers`: which machines and schedules tick."""

import click

from schedtui.cli.arguments import say_none
from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json_list, report_done
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import print_table
from schedtui.cli.terminal import Styled, TableColumn, on_terminal, say
from schedtui.cli.wording import marked
from schedtui.presentation import marks
from schedtui.presentation.formats import relative
from schedtui.presentation.results import ServerInfo
from schedtui_engine.model.schedules import KnownSchedule
from schedtui_engine.operations.actions.servers import forget
from schedtui_engine.operations.queries.overview import Overview, ServerState, overview


@command(
    "servers",
    ("servers", "See which are ticking, and whether they have the same schedule"),
    ("servers --forget web-3 --forget web-4", "After you have shut them down for good"),
    ("servers --forget reports.py", "Retire the tasks of a schedule that no server runs any more"),
)
@click.option(
    "--forget",
    "gone",
    multiple=True,
    metavar="NAME",
    help="Remove a server, or retire a schedule, that will not come back.",
)
def servers(invocation: Invocation, gone: tuple[str, ...]) -> None:
    """Show each server, with a line for each schedule that it runs."""
    if gone:
        hosts = list(dict.fromkeys(gone))
        forget(invocation.writer(), *hosts)
        report_done(invocation, {"forgotten": ", ".join(hosts), "hosts": hosts}, f"Forgot {', '.join(hosts)}.")
        return
    operator = invocation.reader()
    view = overview(operator, only=())
    found = [each for server in view.servers for each in ServerInfo.of(view, server)]
    if invocation.json:
        print_json_list(found)
        return
    columns = [
        TableColumn("host", least=16),
        TableColumn("state"),
        TableColumn("last tick"),
        TableColumn("skew", right=True),
        TableColumn("version", spare=1),
        TableColumn("schedule", least=12),
        TableColumn("release"),
        TableColumn("path", least=24, spare=2),
        TableColumn("note", note=True),
    ]
    if not print_table(columns, (_server_row(view, server) for server in found)):
        say_none(operator, "No server has ticked yet.")
    if (
        on_terminal()
        and len(schedules := [each for each in view.schedules if each.stranded_count or not each.down]) > 1
    ):
        say()
        columns = [TableColumn("schedule", least=16), TableColumn("state"), TableColumn("last tick")]
        print_table(columns, (_schedule_row(view, each) for each in schedules))


def _schedule_row(view: Overview, schedule: KnownSchedule) -> list[Styled]:
    state = marks.PROBLEM.saying("down") if schedule.down else marks.ALIVE.saying("live")
    return [(schedule.name, "bold"), marked(state), relative(min(schedule.last_tick, view.now), view.now)]


def _server_row(view: Overview, server: ServerInfo) -> list[Styled]:
    return [
        (server.host, "bold"),
        marked(marks.of_server(ServerState(server.state))),
        relative(min(server.last_tick.timestamp(), view.now) if server.last_tick else None, view.now),
        (f"{server.skew_seconds:+.0f}s", "warn") if abs(server.skew_seconds) >= 1 else "",
        server.version,
        server.schedule_name,
        server.schedule_digest[:8],
        (server.schedule, "dim"),
        (server.problem or "", "bad"),
    ]
