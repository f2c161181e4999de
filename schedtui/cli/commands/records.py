"""The short lists: `outages`, `locks`, `servers` and `audit`."""

from collections.abc import Iterable

import click

from schedtui.cli.declaring import command
from schedtui.cli.documents import Document, print_json_list, report_done, time_of
from schedtui.cli.invocation import Invocation
from schedtui.cli.naming import say_none
from schedtui.cli.table import Column, print_table
from schedtui.cli.terminal import Styled, hint
from schedtui.cli.wording import marked, moment, relative
from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.fleet import Server
from schedtui_engine.operations.actions.servers import forget
from schedtui_engine.operations.queries.audit import audit_trail
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.state.scans import outages as find_outages
from schedtui_engine.timing.moments import iso, parse_time, span


@command("outages", ("outages --from 7d", "Those of the last week"))
@click.option("--from", "start", metavar="TIME", help="Only those that ended at or after this time.")
@click.option("--to", "end", metavar="TIME", help="Only those that began at or before this time.")
def outages(invocation: Invocation, start: str | None, end: str | None) -> None:
    """Show the times in which no server ticked."""
    now = invocation.clock.now()
    first, last = (None if text is None else parse_time(text, now) for text in (start, end))
    if first is not None and last is not None and last < first:
        raise BadInput(f"the range ends at {iso(last)}, before its start at {iso(first)}")
    operator = invocation.reader()
    found = find_outages(operator.store, first, last)
    if invocation.json:
        print_json_list({"started_at": iso(o.start), "ended_at": iso(o.end), "minutes": o.minutes} for o in found)
        return
    rows: Iterable[list[Styled]] = (
        [moment(o.start, now=now), moment(o.end, now=now), (span(o.end - o.start), "warn"), relative(o.end, now)]
        for o in found
    )
    if not print_table([Column("from"), Column("to"), Column("length", right=True), Column("ended", spare=1)], rows):
        say_none(operator, "No outages on record.")
    view = overview(operator)
    if view.last_tick and now - view.last_tick >= view.settings.outage_after:
        hint(f"One is under way: no server has ticked for {span(now - view.last_tick)}.")


@command("locks", ("locks", "Find what keeps a task from starting"))
def locks(invocation: Invocation) -> None:
    """Show the overlap locks that are held."""
    operator = invocation.reader()
    view = overview(operator)
    if invocation.json:
        print_json_list(
            {
                "task": lock.task,
                "run_id": lock.run_id,
                "host": lock.host,
                "acquired_at": iso(lock.acquired_at),
                "expires_at": iso(lock.expires_at),
                "holder_alive": view.holder_alive(lock),
            }
            for lock in view.locks
        )
        return
    columns = [
        Column("task", least=12, is_name=True),
        Column("holder"),
        Column("host", least=10),
        Column("held for", right=True),
        Column("expires", spare=1),
        Column("run"),
    ]
    rows = (
        [
            lock.task,
            marked("●", "alive", "good") if view.holder_alive(lock) else marked("✗", "gone", "bad"),
            lock.host,
            span(view.store_now - lock.acquired_at),
            relative(lock.expires_at, view.store_now),
            (lock.run_id, "dim"),
        ]
        for lock in view.locks
    )
    if not print_table(columns, rows):
        say_none(operator, "No lock is held.")


@command("servers", ("servers --forget web-3", "Stop hearing that a server which is gone for good is silent"))
@click.option("--forget", "gone", metavar="HOST", help="Remove a server that will not come back.")
def servers(invocation: Invocation, gone: str | None) -> None:
    """Show the hosts that tick."""
    if gone is not None:
        forget(invocation.writer(), gone)
        report_done(invocation, {"forgotten": gone}, f"Forgot {gone}.")
        return
    operator = invocation.reader()
    view = overview(operator)
    if invocation.json:
        print_json_list(_server_document(view, server) for server in view.servers)
        return
    columns = [
        Column("host", least=16),
        Column("state"),
        Column("last tick"),
        Column("skew", right=True),
        Column("version", spare=1),
        Column("schedule"),
        Column("path", least=24, spare=2),
        Column("note", note=True),
    ]
    if not print_table(columns, (_server_row(view, server) for server in view.servers)):
        say_none(operator, "No server has ticked yet.")


@command("audit", ("audit --limit 10", "The last ten actions"))
@click.option("--limit", type=click.IntRange(0, 10**9), default=50, metavar="N", help="0 is everything.  [default: 50]")
def audit(invocation: Invocation, limit: int) -> None:
    """Show who changed what, newest first."""
    operator = invocation.reader()
    trail, now = audit_trail(operator, limit or None), invocation.clock.now()
    if invocation.json:
        fields = ("user", "host", "via", "action", "target", "detail")
        print_json_list({"at": iso(line.at)} | {name: getattr(line, name) for name in fields} for line in trail)
        return
    columns = [
        Column("time"),
        Column("who", least=14),
        Column("via", spare=1),
        Column("action"),
        Column("target", least=14),
        Column("detail", note=True),
    ]
    rows: Iterable[list[Styled]] = (
        [moment(e.at, now=now), f"{e.user}@{e.host}", (e.via, "dim"), (e.action, "bold"), e.target, e.detail]
        for e in trail
    )
    if not print_table(columns, rows):
        say_none(operator, "Nobody has changed anything.")


def _state(view: Overview, server: Server) -> str:
    return "ticking" if server in view.ticking else "stopped" if server.stopped else "silent"


def _server_document(view: Overview, server: Server) -> Document:
    return {
        "host": server.host,
        "state": _state(view, server),
        "last_tick": time_of(server.last_tick),
        "skew_seconds": server.skew,
        "version": server.version,
        "schedule": server.schedule_path,
        "schedule_digest": server.schedule_digest,
        "problem": server.load_error or server.refusal or None,
    }


def _server_row(view: Overview, server: Server) -> list[Styled]:
    state = _state(view, server)
    return [
        (server.host, "bold"),
        marked("●", state, {"ticking": "good", "stopped": "dim", "silent": "bad"}[state]),
        relative(server.last_tick and min(server.last_tick, view.now), view.now),
        (f"{server.skew:+.0f}s", "warn") if abs(server.skew) >= 1 else "",
        server.version,
        server.schedule_digest[:8],
        (server.schedule_path, "dim"),
        (server.load_error or server.refusal, "bad"),
    ]
