"""The short lists: `outages`, `locks`, `servers` and `audit`."""

from collections.abc import Iterable

import click

from schedtui.cli.arguments import say_none
from schedtui.cli.declaring import command, limit_option
from schedtui.cli.documents import print_json_list, report_done
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import TableColumn, print_table
from schedtui.cli.terminal import Styled, hint, on_terminal, say
from schedtui.cli.wording import marked, moment
from schedtui.presentation import marks
from schedtui.presentation.formats import relative
from schedtui.presentation.results import AuditInfo, LockInfo, OutageInfo, ServerInfo
from schedtui_engine.model.fleet import Server
from schedtui_engine.model.schedules import KnownSchedule
from schedtui_engine.operations.actions.servers import forget
from schedtui_engine.operations.queries.audit import audit_trail
from schedtui_engine.operations.queries.lookup import time_range
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.state.scans import outages as find_outages
from schedtui_engine.timing.moments import span


@command("outages", ("outages --from 7d", "The outages of the last week"))
@click.option("--from", "start", metavar="TIME", help="Only outages that ended at or after this time.")
@click.option(
    "--to", "end", metavar="TIME", help="Only outages that began by this time. A date includes its whole day."
)
def outages(invocation: Invocation, start: str | None, end: str | None) -> None:
    """Show when the scheduler was not running on any server."""
    now = invocation.clock.now()
    first, last = time_range(start, end, now)
    operator = invocation.reader()
    found = find_outages(operator.store, first, last)
    if invocation.json:
        print_json_list(map(OutageInfo.of, found))
        return
    rows: Iterable[list[Styled]] = (
        [moment(o.start, now=now), moment(o.end, now=now), (span(o.end - o.start), "warn"), relative(o.end, now)]
        for o in found
    )
    if not print_table(
        [TableColumn("from"), TableColumn("to"), TableColumn("length", right=True), TableColumn("ended", spare=1)], rows
    ):
        say_none(operator, "No outages on record.")
    view = overview(operator, only=())
    if view.last_tick and now - view.last_tick >= view.settings.outage_after:
        hint(f"An outage is in progress: no server has ticked for {span(now - view.last_tick)}.")


@command("locks", ("locks", "Find what keeps a task from starting"))
def locks(invocation: Invocation) -> None:
    """Show which runs hold a without_overlapping() lock."""
    operator = invocation.reader()
    view = overview(operator, only=())
    if invocation.json:
        print_json_list(LockInfo.of(view, lock) for lock in view.locks)
        return
    columns = [
        TableColumn("task", least=12, is_name=True),
        TableColumn("holder"),
        TableColumn("host", least=10),
        TableColumn("held for", right=True),
        TableColumn("expires", spare=1),
        TableColumn("run"),
    ]
    rows = (
        [
            lock.task,
            marked(marks.of_holder(view, lock)),
            lock.host,
            span(view.store_now - lock.acquired_at),
            relative(lock.expires_at, view.store_now),
            (lock.run_id, "dim"),
        ]
        for lock in view.locks
    )
    if not print_table(columns, rows):
        say_none(operator, "No lock is held.")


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
    """Show the servers that run the schedule."""
    if gone:
        hosts = list(dict.fromkeys(gone))
        forget(invocation.writer(), *hosts)
        report_done(invocation, {"forgotten": ", ".join(hosts), "hosts": hosts}, f"Forgot {', '.join(hosts)}.")
        return
    operator = invocation.reader()
    view = overview(operator, only=())
    if invocation.json:
        print_json_list(ServerInfo.of(view, server) for server in view.servers)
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
    if not print_table(columns, (_server_row(view, server) for server in view.servers)):
        say_none(operator, "No server has ticked yet.")
    if (
        on_terminal()
        and len(schedules := [each for each in view.schedules if each.stranded_count or not each.down]) > 1
    ):
        say()
        columns = [TableColumn("schedule", least=16), TableColumn("state"), TableColumn("last tick")]
        print_table(columns, (_schedule_row(view, each) for each in schedules))


@command("audit", ("audit --limit 10", "The last ten actions"))
@limit_option
def audit(invocation: Invocation, limit: int) -> None:
    """Show who changed what, newest first."""
    operator = invocation.reader()
    trail, now = audit_trail(operator, limit or None), invocation.clock.now()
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
            moment(line.at, now=now),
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


def _schedule_row(view: Overview, schedule: KnownSchedule) -> list[Styled]:
    state = marks.PROBLEM.saying("down") if schedule.down else marks.ALIVE.saying("live")
    return [(schedule.name, "bold"), marked(state), relative(min(schedule.last_tick, view.now), view.now)]


def _server_row(view: Overview, server: Server) -> list[Styled]:
    return [
        (server.host, "bold"),
        marked(marks.of_server(view.state_of_server(server))),
        relative(server.last_tick and min(server.last_tick, view.now), view.now),
        (f"{server.skew:+.0f}s", "warn") if abs(server.skew) >= 1 else "",
        server.version,
        server.schedule_name,
        server.schedule_digest[:8],
        (server.schedule_path, "dim"),
        (server.load_error or server.refusal, "bad"),
    ]
