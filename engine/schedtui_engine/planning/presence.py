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
from schedtui_engine.planning.alerts import LOAD_ERROR, REFUSAL, SILENCE
from schedtui_engine.planning.draft import Draft
from schedtui_engine.timing.moments import iso, span

_NAMES_LISTED = 20


def record_tick(draft: Draft) -> None:
    server, snapshot = draft.server, draft.snapshot
    if server.refusal or server.silence_announced:
        draft.alert((REFUSAL if server.refusal else SILENCE).all_clear(draft.now, host=server.host))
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
    if (lost := draft.control.lost_keys) and not lost.new_tasks_from:
        # By then every server and dynamic source has published the tasks that the backup lacked.
        draft.set_control(lost_keys=replace(lost, new_tasks_from=draft.now + draft.settings.outage_after))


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
        draft.alert(LOAD_ERROR.all_clear(draft.now, host=server.host))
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
    _clear_replaced_servers(draft)


def _clear_replaced_servers(draft: Draft) -> None:
    """A broken deploy is often mended on new hosts. Those that failed to load it are gone, and cannot say so."""
    gone = [server for server in draft.snapshot.servers if _left_after_a_load_error(draft, server)]
    replaced = [draft.changes.put(server, load_error="", load_failure=None).host for server in gone]
    if replaced:
        detail = f"It had failed to load on {', '.join(replaced)}, where it no longer runs."
        draft.alert(LOAD_ERROR.all_clear(draft.now, detail, host=draft.server.host))


def _left_after_a_load_error(draft: Draft, server: Server) -> bool:
    file, failed_at = server.load_failure or (None, 0)
    is_gone = server.stopped or draft.now - failed_at >= draft.settings.outage_after
    return file == draft.deployment.file and is_gone and server.id != draft.server.id and not draft.server.load_error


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
    lines += _missed_in_words(draft, outage) if draft.missed else []
    headline = f"no server ticked for {span(outage.end - outage.start)}"
    draft.alerts.insert(0, draft.changes.put(new_alert(draft.now, Topic.OUTAGE, headline, "\n".join(lines))))


def _missed_in_words(draft: Draft, outage: Outage) -> list[str]:
    owed: Counter[str] = Counter()
    for row in draft.open_rows():
        if row.owed and row.through > outage.start and (row.timing or row.is_replay):
            owed[row.task] += row.count
    rarest = sorted(draft.missed.items(), key=lambda each: each[1])  # Such a task loses most by each slot.
    return [
        f"{draft.missed.total()} slots were missed, and {owed.total()} of them are owed.",
        *(f"{name}: {count} missed, {owed[name]} owed" for name, count in rarest[:_NAMES_LISTED]),
    ]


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
        if _left_after_a_load_error(draft, server):  # This tick has written its record already.
            continue
        if names := waiting_for(server, servers, tasks, rows, draft.now):
            draft.changes.put(server, silence_announced=True)
            detail = f"Its last tick was at {iso(int(server.last_tick or 0))}. Waiting for it: "
            draft.alert(SILENCE.alert(draft.now, detail + ", ".join(names[:_NAMES_LISTED]), host=server.host))
