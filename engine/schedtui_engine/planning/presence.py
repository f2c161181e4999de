"""The record of ticks: who ticked when, the gaps between, and which silent server is waited for."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from schedtui_engine import VERSION
from schedtui_engine.model.alert import Topic, new_alert
from schedtui_engine.model.fleet import FileTick, Outage, Server
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.notice import OutageFound
from schedtui_engine.model.record import sortable
from schedtui_engine.model.task import Task
from schedtui_engine.planning.draft import Draft
from schedtui_engine.timing.moments import iso, span

_NAMES_LISTED = 20


def record_tick(draft: Draft) -> None:
    server, snapshot = draft.server, draft.snapshot
    draft.set_server(
        ticks=server.ticks + 1,
        first_tick=server.first_tick or draft.now,
        last_tick=max(draft.now, server.last_tick or 0),
        skew=round(draft.now - snapshot.store_now, 1) or 0 if snapshot.shared else 0,
        version=VERSION,
        refusal="",
        stopped=False,
        silence_announced=False,
    )


def record_schedule(draft: Draft) -> None:
    deployment, server = draft.deployment, draft.server
    file, failed_at = server.load_failure or ("", 0)
    if deployment.load_error:
        load_error, load_failure = deployment.load_error, (deployment.file, draft.now)
    elif file and file != deployment.file and draft.now - failed_at < draft.settings.outage_after:
        load_error, load_failure = server.load_error, (file, failed_at)  # Another schedule's, on this state.
    else:
        load_error, load_failure = "", None
    if server.load_error and not load_error:
        draft.alert(new_alert(draft.now, Topic.ALL_CLEAR, f"the schedule on {server.host} loads again"))
    ticked = replace(server.files.get(deployment.file) or FileTick(0), at=draft.now)
    draft.set_server(
        files=server.files | {deployment.file: ticked},
        schedule_path=draft.settings.schedule,
        schedule_digest=deployment.release.schedule_digest,
        tasks=len(deployment.release.tasks),
        rules=draft.settings.rules,
        sends_alerts=bool(draft.settings.alerts),
        uid=draft.snapshot.uid,
        load_error=load_error,
        load_failure=load_failure,
    )


def record_outage(draft: Draft) -> None:
    """One that `catch-up` saw first grows until a tick ends it. The time that a restore took back is no outage."""
    restore = draft.control.restore
    if draft.last_tick is None:
        return
    start = max(draft.last_tick, restore.until if restore else 0)
    if draft.now - start < draft.settings.outage_after:
        return
    id, known = sortable(start), draft.snapshot.last_outage
    if known and known.id == id:
        draft.changes.put(known, end=max(known.end, draft.now))
    else:
        draft.outage = draft.changes.put(Outage(id=id, start=start, end=draft.now))
        draft.notices.append(OutageFound(start, draft.now))


def alert_on_outage(draft: Draft) -> None:
    if not (outage := draft.outage):
        return
    lines = [f"From {iso(int(outage.start))} to {iso(int(outage.end))}."]
    owed: Counter[str] = Counter()
    for row in draft.open_rows():
        if row.owed and row.through > outage.start and (row.timing or row.is_replay):
            owed[row.task] += row.count
    if draft.missed:
        lines.append(f"{draft.missed.total()} slots were missed, and {owed.total()} of them are owed.")
    # A task that is seldom due loses most by each slot.
    for name, count in sorted(draft.missed.items(), key=lambda each: each[1])[:_NAMES_LISTED]:
        lines.append(f"{name}: {count} missed, {owed[name]} owed")
    headline = f"no server ticked for {span(outage.end - outage.start)}"
    draft.alerts.insert(0, draft.changes.put(new_alert(draft.now, Topic.OUTAGE, headline, "\n".join(lines))))


def waiting_for(server: Server, servers: list[Server], tasks: Iterable[Task], rows: list[Row], now: float) -> list[str]:
    """The names of the tasks that have a slot which only this silent server could run. `tasks` are those `on_host`."""
    last_tick = server.last_tick or 0
    ticked_since = {each.host for each in servers if (each.last_tick or 0) > last_tick}
    owed = [row for row in rows if row.owed]
    names = [row.task for row in owed if row.key.endswith(f"@{server.host}")]
    for task in tasks:
        if server.host in task.hosts and ticked_since.isdisjoint(task.hosts):
            came = task.timing.first(int(last_tick) + 1, int(now) + 1) is not None
            names += [task.name] if came or any(row.task_id == task.id for row in owed) else []
    return list(dict.fromkeys(names))


def alert_on_silent_servers(draft: Draft) -> None:
    """A server that nothing waits for has most likely been replaced, and goes quietly."""
    servers, tasks = [*draft.snapshot.servers, draft.server], draft.deployment.host_bound
    rows = [row for row in draft.snapshot.open if "@" in row.key or tasks]
    for server in draft.snapshot.servers if tasks or rows else ():
        # Judged by the tick before this one, so that the first server back from an outage accuses nobody.
        silent = server.is_silent(draft.last_tick or 0, draft.settings.outage_after)
        if server.id == draft.server.id or server.silence_announced or not silent:
            continue
        if names := waiting_for(server, servers, tasks, rows, draft.now):
            draft.changes.put(server, silence_announced=True)
            detail = f"Its last tick was at {iso(int(server.last_tick or 0))}. Waiting for it: "
            headline = f"server {server.host} has gone silent"
            draft.alert(new_alert(draft.now, Topic.SERVER, headline, detail + ", ".join(names[:_NAMES_LISTED])))
